import os
import shutil
import sys
import zipfile

import pytest

from scripts.tooling.commands import ROOT, quietly, with_path
from scripts.tooling.environment import BIN

pytestmark = pytest.mark.one_mode

PACKAGES = {"accounts", "config", "console", "handoffs", "monitor", "workflows"}


def files(folder):
    return {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }


def test_the_docker_context_builds_a_wheel_with_the_whole_product_and_nothing_else(tmp_path):
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            source = ROOT / line[1:]
            (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / source.name)
    shutil.rmtree(tmp_path / "static/dist", ignore_errors=True)
    shutil.copytree(ROOT / "node_modules", tmp_path / "node_modules", symlinks=True)

    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    quietly(build, cwd=tmp_path, env=with_path(BIN, os.environ))

    (wheel,) = (tmp_path / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert {name.split("/")[0] for name in shipped} == PACKAGES
    assert {name for package in PACKAGES for name in files(package)} <= shipped
    assert {f"config/{name}" for name in files("templates") | files("static")} <= shipped
    assert "config/static/dist/canvas.js" in shipped
