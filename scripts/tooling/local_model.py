"""SmolLM2-360M behind llama.cpp's server: a real model that needs no key, and a poor agent."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import environment, packages, programs
from .commands import Failed, free_port, quietly, say, server
from .serving import answers

NAME = "HuggingFaceTB/SmolLM2-360M-Instruct"


@contextmanager
def local_model(recipe: Path, weights: Path, log: Path) -> Iterator[str]:
    """Serves the model and gives its address. `recipe` is a folder with to_gguf.py and tools.jinja."""
    converter, template = recipe / "to_gguf.py", recipe / "tools.jinja"
    if not converter.is_file() or not template.is_file():
        raise Failed(f"{recipe} is neither an http(s) address nor a folder with to_gguf.py and tools.jinja.")
    llama = programs.provide(programs.LLAMA)
    if not weights.exists():
        _convert(converter, weights)
    port = free_port()
    options = ["--host", "127.0.0.1", "--port", str(port), "-c", "4096", "-np", "1", "--jinja"]
    url = f"http://127.0.0.1:{port}"
    with server(
        [llama, "-m", weights, *options, "--chat-template-file", template], log, lambda: answers(f"{url}/health")
    ):
        yield f"{url}/v1"


def _convert(converter: Path, weights: Path) -> None:
    say(f"Downloading {NAME} (700 MB) and converting it to {weights}...")
    weights.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=weights.parent) as name:
        folder = Path(name).resolve()
        environment.create(folder)
        packages.install(folder, "huggingface_hub", "gguf")
        quietly([folder / "bin" / "python", converter, NAME, folder / "draft.gguf"])
        (folder / "draft.gguf").replace(weights)
