"""Installs Python packages, at the versions in constraints.txt.

uv is several times faster than pip, but does not read pip's settings. It is used when all of those can be passed on to
it, so that whoever has pointed pip at a mirror gets every package from that mirror. Otherwise pip does the work.
"""

import ast
import os
from collections.abc import Mapping
from pathlib import Path

from .commands import ROOT, Failed, quietly, say

CONSTRAINTS = ROOT / "constraints.txt"
# From the weakest to the strongest, as pip ranks them.
_PIP_SECTIONS = ("global", "install", ":env:")
_UV_VARIABLES = {
    "index-url": ("UV_INDEX_URL",),
    "extra-index-url": ("UV_EXTRA_INDEX_URL",),
    "find-links": ("UV_FIND_LINKS",),
    "trusted-host": ("UV_INSECURE_HOST",),
    "constraint": ("UV_CONSTRAINT",),
    "cert": ("SSL_CERT_FILE",),
    "proxy": ("HTTP_PROXY", "HTTPS_PROXY"),
    "timeout": ("UV_HTTP_TIMEOUT",),
    "default-timeout": ("UV_HTTP_TIMEOUT",),
}
# These change neither what is installed nor where it comes from.
_IRRELEVANT_SETTINGS = {
    "break-system-packages",
    "cache-dir",
    "disable-pip-version-check",
    "no-cache-dir",
    "no-color",
    "no-input",
    "progress-bar",
    "quiet",
    "require-virtualenv",
    "retries",
    "root-user-action",
    "verbose",
}


def install(venv: Path, *arguments: str | Path, environment: Mapping[str, str] = os.environ) -> None:
    """uv compiles no bytecode: Python does that at first import, for the few modules that are used."""
    variables = uv_variables(quietly([*_pip(venv), "config", "list"], env=environment))
    if variables is not None:
        try:
            _uv_install(venv, arguments, {**environment, **variables})
            return
        except Failed:
            say("uv could not install them. Trying pip, which takes a minute or two...")
    pip_install(venv, *arguments, environment=environment)


def pip_install(venv: Path, *arguments: str | Path, environment: Mapping[str, str] = os.environ) -> None:
    quietly([*_pip(venv), "install", "--constraint", CONSTRAINTS, *arguments], cwd=venv, env=environment)


def uv_variables(pip_config: str) -> dict[str, str] | None:
    """What `pip config list` printed, as environment variables for uv. None if uv cannot follow a setting."""
    listed = dict(line.split("=", 1) for line in pip_config.splitlines() if "=" in line)
    variables = {"UV_INDEX_STRATEGY": "unsafe-best-match"}  # pip's way with several indexes
    for section in _PIP_SECTIONS:
        for key, quoted in listed.items():
            if (name := key.removeprefix(f"{section}.")) == key or name in _IRRELEVANT_SETTINGS:
                continue
            if name not in _UV_VARIABLES:
                return None
            value = str(ast.literal_eval(quoted))
            if name != "cert":
                value = ("," if name == "find-links" else " ").join(value.split())
            variables |= dict.fromkeys(_UV_VARIABLES[name], value)
    return variables


def _uv_install(venv: Path, arguments: tuple[str | Path, ...], environment: Mapping[str, str]) -> None:
    uv = venv / "bin" / "uv"
    if not uv.exists():
        pip_install(venv, "--only-binary", "uv", "uv", environment=environment)
    # A constraint on the command line would replace those in the variable. A relative path has no space to split at.
    constraints = f"{environment.get('UV_CONSTRAINT', '')} {CONSTRAINTS.name}".strip()
    quietly(
        [uv, "pip", "install", "--no-config", "--python", venv / "bin" / "python", *arguments],
        cwd=CONSTRAINTS.parent,
        env={**environment, "UV_CONSTRAINT": constraints},
    )


def _pip(venv: Path) -> list[str | Path]:
    return [venv / "bin" / "python", "-m", "pip", "--disable-pip-version-check"]
