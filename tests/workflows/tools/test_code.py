import asyncio

import pytest

from workflows.graph.file import CodeAction
from workflows.lib import event_loop
from workflows.tools import code
from workflows.tools.kinds import build_tool

pytestmark = pytest.mark.one_mode
TOOL = build_tool(CodeAction(kind="code", name="work_out", effect="high_stakes"))


def run(text, **inputs):
    return event_loop.submit(TOOL.send({"code": text, "inputs": inputs}, "key")).result(60)


def error_of(text, **inputs):
    result = run(text, **inputs)
    assert result.outcome == "error", result.value
    return result.value


def test_it_gives_what_is_printed_and_the_last_value_and_keeps_nothing():
    text = "from decimal import Decimal\nprint(len(prices), 'prices')\ntotal = sum(map(Decimal, prices))\ntotal"
    assert run(text, prices=["0.10", "0.20"]).value == {"value": "0.30", "printed": "2 prices\n"}
    assert "name 'total' is not defined" in error_of("total")
    assert (run("0").value, TOOL.effect) == ({"value": 0}, "read")
    assert "End it with an expression" in run("x = 1").value["note"]


def test_every_module_that_the_model_is_told_of_is_there():
    modules = TOOL.description.split("subset of Python, with ")[1].split(".")[0].replace(" and", ",")
    assert run(f"import {modules}\nmath.floor(2.5)").value == {"value": 2}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("{(1, 2): {3}, None: b'a', 4: (float('nan'), 2**70)}", {"[1, 2]": [3], "": "b'a'", "4": ["nan", str(2**70)]}),
        ("import datetime as d\n[d.date(2030, 1, 31), d.timedelta(hours=1)]", ["2030-01-31", "1:00:00"]),
        ("class Stay:\n    def __init__(self):\n        self.nights = 2\nStay()", {"nights": 2}),
        ("[len, 'a\\0']", ["<len>", "a\ufffd"]),
    ],
)
def test_values_that_are_not_json_become_json(text, value):
    assert run(text).value == {"value": value}


def test_files_cannot_be_read_or_written(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    for text in ("open(at).read()", "open(at, 'w').write('x')", "Path(at).unlink()", "Path(at + '2').write_text('x')"):
        told = error_of(f"from pathlib import Path\n{text}", at=str(secret))
        assert told.startswith("The code was stopped at line 2. Code has no files")
    assert [one.read_text() for one in tmp_path.iterdir()] == ["hidden"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("import os\nos.environ", "no files, environment"),
        ("import os\nos.getenv('HANDRAIL_DATA')", "no files, environment"),
        *[(f"import {name}", "pass it in inputs") for name in ("socket", "urllib.request", "subprocess", "sqlite3")],
        ("from workflows.models import Table", "network or database"),
        ("import time\ntime.sleep(99)", "cannot sleep or wait"),
        ("def f():\n    f()\nf()", "more than 200 calls deep"),
        ("'x' * 10**9", "more than 64 MB of memory"),
        ("len([str(n) * 10_000 for n in range(10**5)])", "more than 64 MB of memory"),
        ("a = [1]\nfor _ in range(15):\n    a = [a] * 100\na", "over 20,000 characters"),
        ("a = []\nfor _ in range(10_000):\n    a = [a]\na", "nested too deeply"),
        ("10**5000", "Give a summary"),
        pytest.param("1" + " " * 20_000, "at most 20,000 characters", id="long"),
        ("1 +", "at line 1. SyntaxError"),
        ("print('so far')\n1 / 0", "line 2. ZeroDivisionError: division by zero. Correct it and try again. Before"),
    ],
)
def test_each_refusal_says_what_to_do(text, words):
    assert words in error_of(text)


def test_inputs_must_be_named_as_variables_and_not_too_large():
    assert "'a b' not a valid identifier" in error_of("1", **{"a b": 1})
    assert "at most 200,000 characters" in error_of("1", rows="x" * 200_000)


def test_a_flood_of_printing_is_cut():
    result = run("for n in range(50_000):\n    print(n)\n'done'").value
    assert (result["value"], len(result["printed"])) == ("done", 10_000)
    assert "first 10,000 characters" in result["note"]


def test_code_without_end_is_stopped_even_if_it_catches_that(monkeypatch):
    monkeypatch.setattr(code, "MAX_CPU_SECONDS", 0.2)
    text = "while True:\n    try:\n        while True: pass\n    except BaseException:\n        pass"
    assert error_of(text) == "The code was stopped after 0.2 seconds. Give each loop an end, or do less."


def test_other_calls_go_on_beside_endless_code_and_cancelling_frees_its_place(monkeypatch):
    monkeypatch.setattr(code, "MAX_CPU_SECONDS", 600)
    monkeypatch.setattr(code, "_sandbox_slots", asyncio.Semaphore(2))
    for _ in range(3):
        endless = event_loop.submit(TOOL.send({"code": "while True: pass"}, "key"))
        assert (run("1 + 1").value, endless.done()) == ({"value": 2}, False)
        endless.cancel()


def test_a_sandbox_that_cannot_start_is_an_error_of_the_call(monkeypatch, tmp_path):
    monkeypatch.setenv("MONTY_BIN", str(tmp_path / "missing"))
    assert "could not be started" in error_of("1")
