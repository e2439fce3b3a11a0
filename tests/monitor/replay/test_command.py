import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.replay import recordings
from monitor.replay.command import replay
from monitor.replay.recordings import BadRecording, read_recording
from monitor.replay.steps import conversation_steps
from monitor.replay.verdict import replay_policy
from monitor.watcher.policy import BUILT_IN_POLICY

ASK = {"role": "user", "content": "Where is Zoë's parcel?"}
ANSWER = {"role": "assistant", "content": "On its way."}


def step(tool="get_parcel", result="nothing", arguments='{"id": 1}', **ids):
    return [
        {"role": "assistant", "content": None, "tool_calls": [{**ids, "function": function(tool, arguments)}]},
        {"role": "tool", "content": result, "tool_call_id": ids.get("id")},
    ]


def function(tool, arguments):
    return {"name": tool, "arguments": arguments}


def failures(count, first=0):
    return [one for n in range(first, first + count) for one in step(result="Error: no", arguments={"page": n})]


def line(messages, id="a", **more):
    return json.dumps({"id": id, "messages": messages, **more}, ensure_ascii=False) + "\n"


LOOP = [ASK, *step(id="c") * 4, ANSWER]
TWO_RUNS = line(LOOP) + line([ASK, ANSWER], 2)
THEIR_VERDICTS = [
    {"id": "a", "at": 7, "trigger": "repetition", "risk": None, "broken": []},
    {"id": 2, "at": None, "trigger": None, "risk": None, "broken": []},
]


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, policy=None, as_json=True):
        Path("log").write_bytes(content.encode() if isinstance(content, str) else content)
        Path("policy").write_text(policy or "")
        code = replay([Path("log")], policy and Path("policy"), as_json)
        out, err = capsys.readouterr()
        return code, [json.loads(one) if as_json else " ".join(one.split()) for one in out.splitlines()], err

    return run


@pytest.fixture
def stop(run):
    def stop(messages, **policy):
        code, (verdict,), _ = run(line(messages), json.dumps(policy))
        assert code == 0
        return verdict["at"], verdict["trigger"]

    return stop


@pytest.mark.parametrize(
    "content",
    [
        TWO_RUNS.encode(),
        gzip.compress(TWO_RUNS.encode()),
        gzip.compress(TWO_RUNS.encode("utf-16")),
        TWO_RUNS.encode("utf-8-sig"),
        TWO_RUNS.encode("utf-16-be"),
        TWO_RUNS.replace("\n", "\r\n \r\n").encode(),
        TWO_RUNS.replace("\n", "\n\ufeff").encode(),
        TWO_RUNS.replace("Zoë", "\u2028").rstrip().encode(),
    ],
    ids=["plain", "gzip", "gzip of UTF-16", "BOM", "UTF-16 without BOM", "CRLF and blanks", "joined", "separator"],
)
def test_a_file_is_judged_the_same_however_it_was_saved(run, content):
    assert run(content) == (0, THEIR_VERDICTS, "")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"id": "x", ', "not valid JSON"),
        (b"[1]", "should be one run"),
        (b'{"messages": []}', '"id"'),
        (b'{"id": "x"}', '"messages"'),
        (line([ASK]).encode("latin-1").strip(), "not UTF-8"),
        (line([ASK, {"role": "robot"}]).encode().strip(), "'robot' at messages[1]"),
        (line([{"role": "assistant", "content": [{"type": "tool_use"}]}]).encode().strip(), "Chat Completions"),
        (b"[" * 2000, "nested"),
        (b"x" * 9000, "longer than 3,000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_the_others_are_judged(run, monkeypatch, bad, cause):
    monkeypatch.setattr(recordings, "MAX_LINE_CHARS", 3000)
    first, second = TWO_RUNS.encode().splitlines()
    code, verdicts, err = run(b"\n".join([first, b"", bad, second]))
    assert (code, verdicts) == (1, THEIR_VERDICTS)
    assert err.startswith("log:3: ") and cause in err and err.count("\n") == 1


def test_a_gzip_that_was_cut_short_gives_what_it_holds(run):
    code, verdicts, err = run(gzip.compress((TWO_RUNS + line(LOOP)).encode(), compresslevel=0)[:-50])
    assert (code, verdicts) == (1, THEIR_VERDICTS)
    assert err.startswith("log:3: ") and "cut short" in err


@pytest.mark.parametrize(("content", "cause"), [("\n", "holds no runs"), (json.dumps([ASK], indent=1), "on one line")])
def test_a_file_that_is_no_log_is_explained_once(run, content, cause):
    code, verdicts, err = run(content)
    assert (code, verdicts, err.count("\n")) == (1, [], 1) and cause in err


def test_a_missing_file_is_named(tmp_path, capsys):
    assert replay([tmp_path / "gone"], None, False) == 1
    assert "gone: the file cannot be read" in capsys.readouterr().err


@pytest.mark.parametrize(("policy", "cause"), [("{", "not valid JSON"), ('{"budget": {"turns": 0}}', "budget.turns")])
def test_a_bad_policy_judges_nothing(run, policy, cause):
    code, verdicts, err = run(TWO_RUNS, policy)
    assert (code, verdicts) == (2, []) and cause in err


def test_the_forms_of_one_call_are_the_same_call(stop):
    older = [{"role": "assistant", "function_call": function("get_parcel", '{"id":1}')}]
    older += [{"role": "function", "content": "nothing"}]
    parts = [{"type": "text", "text": "noth"}, {"type": "text", "text": "ing"}]
    assert stop([ASK, *step(arguments={"id": 1}), *older, *step(result=parts), *step(id=7)]) == (7, "repetition")


def test_results_are_matched_to_calls_by_id(stop):
    def turn(number):
        calls = [{"id": "a", "function": function("poll", "")}, {"id": "b", "function": function("get", {"n": number})}]
        results = [("b", "same"), ("a", f"{number}% done")]
        return [
            {"role": "assistant", "tool_calls": calls},
            *({"role": "tool", "tool_call_id": call, "content": text} for call, text in results),
        ]

    assert stop([ASK, *(one for number in range(6) for one in turn(number))]) == (None, None)


@pytest.mark.parametrize(("tool", "verdict"), [("get_parcel", (None, None)), ("send_parcel", (5, "repetition"))])
def test_changing_results_are_progress_only_for_a_read(stop, tool, verdict):
    assert stop([ASK, *(one for number in range(5) for one in step(tool, str(number)))]) == verdict


def test_a_nudge_is_no_handoff_unless_the_recording_goes_on_failing(stop):
    assert stop([ASK, *failures(3), ANSWER]) == (None, None)
    assert stop([ASK, *failures(4), ANSWER]) == (9, "errors")
    assert stop([ASK, *failures(4)]) == (8, "errors")


def test_unreadable_arguments_count_as_errors(stop):
    assert stop([ASK, *step(arguments='{"id":') * 4, ANSWER]) == (9, "errors")


def test_each_user_message_brings_new_turns_and_new_counts_as_in_a_live_chat(stop):
    assert stop([ASK, *failures(2), ANSWER, ASK, *failures(2, 2), ANSWER], budget={"turns": 3}) == (None, None)
    assert stop([ASK, *failures(2), ANSWER], budget={"turns": 2}) == (5, "budget")
    assert stop([ASK, *step(), ANSWER] * 4) == (None, None)
    assert stop([ASK, *step(), ANSWER] * 4, repetition={"similar_mode": "handoff"}) == (15, "repetition")


def test_the_table_scores_each_source_and_weighs_them_equally(run):
    calm = [ASK, ANSWER]
    runs = [("a", False, LOOP), ("a", False, calm), ("a", False, calm), ("a", False, calm), ("a", True, calm)]
    runs += [("b\x1b", False, LOOP), ("b\x1b", True, LOOP)]
    log = "".join(line(messages, source=source, success=success) for source, success, messages in runs)
    assert run(log, as_json=False)[1] == [
        "source runs handed off failed failures caught false alarms",
        "a 5 20.0% (1) 4 25.0% (1) 0.0% (0)",
        "b? 2 100.0% (2) 1 100.0% (1) 100.0% (1)",
        "mean of sources 60.0% 62.5% 50.0%",
        "",
        "Handoffs by trigger: repetition 3.",
    ]


def test_without_labels_the_table_still_counts_handoffs(run):
    table = run(TWO_RUNS, as_json=False)[1]
    assert table[:2] == ["source runs handed off", "(no source) 2 50.0% (1)"]
    assert '"success"' in table[-1]


def test_replay_loads_no_django():
    check = "import sys, monitor.replay.command; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=Path(recordings.__file__).parents[2]).returncode == 0


KEYS = st.sampled_from(
    ["content", "tool_calls", "function_call", "function", "name", "arguments", "id", "type", "text"]
)
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "text", "{}", "[", "\ud800", "Error"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)
ROLES = st.sampled_from(["user", "assistant", "tool"])


@given(st.lists(st.builds(lambda role, rest: {"role": role, **rest}, ROLES, st.dictionaries(KEYS, ANYTHING))))
def test_any_messages_before_a_loop_are_either_refused_by_place_or_judged(messages):
    try:
        recording = read_recording(json.dumps({"id": 1, "messages": [*messages, *LOOP]}))
    except BadRecording as error:
        assert "messages[" in str(error)
    else:
        assert replay_policy(conversation_steps(recording.messages), BUILT_IN_POLICY).stop[0] <= len(messages) + 7
