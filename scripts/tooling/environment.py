"""The checkout's own environment: .venv, node_modules and the built browser code."""

import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from . import browser_code, packages
from .commands import ROOT, Failed, quietly, say, with_path
from .stamps import if_changed

VENV = ROOT / ".venv"
BIN = VENV / "bin"


def prepare(*, dev: bool) -> None:
    """Brings it up to date, and does only what has changed since last time."""
    if not (BIN / "python").exists() or not (BIN / "pip").exists():
        say(f"Making Handrail's own Python environment in {VENV}...")
        # Cleared only when its Python has been uninstalled, which leaves nothing in it usable.
        create(VENV, clear=not (BIN / "python").exists())
    stamp = VENV / "browser-code.stamp"
    if not any((ROOT / "static" / "dist").glob("*.js")) or (dev and not browser_code.packages_are_current(ROOT)):
        stamp.unlink(missing_ok=True)
    with ThreadPoolExecutor(1) as meanwhile:
        installed = meanwhile.submit(_install_packages, dev=dev)
        if_changed(stamp, browser_code.sources(ROOT), lambda: _build_browser_code(installed, dev=dev))
        installed.result()


def create(folder: Path, *, clear: bool = False) -> None:
    try:
        quietly([sys.executable, "-m", "venv", *(["--clear"] if clear else []), folder])
    except Failed as failure:
        raise Failed(f"{failure}\nOn Debian and Ubuntu, first run: sudo apt-get install python3-venv") from None


def _install_packages(*, dev: bool) -> None:
    def install() -> None:
        say("Installing Python packages...")
        packages.install(VENV, "--editable", f"{ROOT}[dev]" if dev else ROOT)

    sources = [ROOT / "pyproject.toml", packages.CONSTRAINTS]
    if_changed(VENV / ("dev-packages.stamp" if dev else "packages.stamp"), sources, install)
    if dev:  # which include the others
        if_changed(VENV / "packages.stamp", sources, lambda: None)


def _build_browser_code(installed: Future[None], *, dev: bool) -> None:
    environment = with_path(BIN, os.environ)
    if not browser_code.has_npm(environment):
        installed.result()  # two installs must not write to the environment at once
        say("Installing Node into that environment...")
        packages.install(VENV, browser_code.NODE_FROM_PYPI)
    browser_code.build(ROOT, environment, dev=dev)
