"""Measures which lines and branches the tests reach, in every Python process that they start."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .commands import ROOT, aloud, quietly, say
from .environment import BIN


@contextmanager
def measured() -> Iterator[dict[str, str]]:
    """Yields the environment variables that switch measuring on, and prints the report afterwards."""
    with tempfile.TemporaryDirectory(prefix="handrail-coverage-") as folder:
        data, summary = {"COVERAGE_FILE": f"{folder}/data"}, Path(folder, "summary.json")
        yield data | {"COVERAGE_PROCESS_START": str(ROOT / "pyproject.toml")}
        quietly([BIN / "coverage", "combine"], cwd=ROOT, env=os.environ | data)
        aloud([BIN / "coverage", "report", "--show-missing"], cwd=ROOT, env=os.environ | data)
        quietly([BIN / "coverage", "json", "-o", summary], cwd=ROOT, env=os.environ | data)
        totals = json.loads(summary.read_text())["totals"]
        covered, branches = totals["covered_branches"], totals["num_branches"]
        say(f"Branches: {covered:,} of {branches:,} ({covered / branches:.1%}).")
