"""scripts/check-install: installs Handrail outside the checkout, in both ways that people will, and uses it."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from . import environment, packages, programs
from .commands import ROOT, Failed, clean_environment, quietly, say, until
from .environment import BIN
from .serving import serving


def main(arguments: list[str]) -> int:
    if arguments:
        raise Failed("Usage: scripts/check-install")
    environment.prepare(dev=True)
    chromium = programs.chromium()
    with tempfile.TemporaryDirectory(prefix="handrail-install-") as name:
        folder = Path(name)
        without_node = clean_environment() | {"PATH": str(_path_without_node(folder / "path"))}
        say("Building an sdist from the checkout, and a wheel from that sdist...")
        # pip runs the build hook for the git URL, as the docs have it. A wheel is the same to any installer.
        ways = {
            "wheel": (str(_wheel(folder / "built")), packages.install),
            "git": (f"git+{ROOT.as_uri()}", _pip_install_uncompiled),
        }
        for kind, (source, install) in ways.items():
            say(f"Installing {source} with no Node on PATH...")
            venv = folder / kind / "venv"
            environment.create(venv)
            install(venv, source, environment=without_node)
            with serving(venv / "bin" / "handrail", folder / kind, PATH=without_node["PATH"]) as handrail:
                try:
                    _visit(handrail.log, chromium)
                except Failed as failure:
                    raise Failed(f"{handrail.log.read_text()}\n{failure}") from None
            say("It shows the sample on the canvas, and runs it.")
    return 0


def _pip_install_uncompiled(venv: Path, *arguments: str | Path, environment: Mapping[str, str] = os.environ) -> None:
    """Compiling every module of every library is most of pip's time."""
    packages.pip_install(venv, "--no-compile", *arguments, environment=environment)


def _wheel(folder: Path) -> Path:
    quietly([BIN / "python", "-m", "hatchling", "build", "--target", "sdist", "--directory", folder], cwd=ROOT)
    (sdist,) = folder.glob("*.tar.gz")
    quietly([BIN / "python", "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", sdist], cwd=folder)
    (wheel,) = folder.glob("*.whl")
    return wheel


def _path_without_node(folder: Path) -> Path:
    """Node often shares a folder with the shell and git, so those few get a folder of their own."""
    folder.mkdir()
    for name in ("sh", "env", "git"):
        if not (found := shutil.which(name)):
            raise Failed(f"{name} is needed and is not on PATH.")
        (folder / name).symlink_to(found)
    return folder


def _visit(log: Path, chromium: Path) -> None:
    link = until(lambda: re.search(r"http://\S+/join/\S+", log.read_text()), "the first admin's link", seconds=20)
    # Playwright is in .venv, and this script may have been started by any Python.
    quietly([BIN / "python", "-m", "tooling.first_visit", link[0], chromium], cwd=ROOT / "scripts")
