import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

pytestmark = pytest.mark.one_mode
ROOT = Path(__file__).parents[1]


def test_input_past_each_limit_is_refused_by_name_within_caps_on_memory_and_processor_time():
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    command = [sys.executable, "-m", "tests.support.past_limits"]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    assert (done.stdout, done.returncode) == ("", 0), done.stderr


def test_no_limit_stands_twice_in_the_table():
    rows, section = Counter(), ""
    for line in (ROOT / "docs/limits.md").read_text().splitlines():
        if line.startswith("## "):
            section = line
        elif line.startswith("| "):
            rows[section, line.split("|")[1].strip()] += 1
    assert [row for row, count in rows.items() if count > 1] == []
