"""A virtual environment for each peer, made once and kept in the user's cache folder."""

import subprocess
import sys
import venv
from pathlib import Path

from platformdirs import user_cache_path

CACHE = user_cache_path("handrail", appauthor=False) / "peers"
_CLIENTS = ("httpx2==2.18.2", "openai==3.76.1")
PINS = {
    "floor": _CLIENTS,
    "dbos": ("dbos==3.9.0", *_CLIENTS),
    "langgraph": ("langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2", "langchain-openai==1.8.11", *_CLIENTS),
}


def python_for(name: str) -> Path:
    folder = CACHE / name
    python, stamp, wanted = folder / "bin" / "python", folder / "installed", f"{sys.version} {PINS[name]}"
    if not (stamp.exists() and stamp.read_text() == wanted):
        print(f"Installing {', '.join(PINS[name])} into {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True)
        subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", *PINS[name]], check=True)
        stamp.write_text(wanted)
    return python
