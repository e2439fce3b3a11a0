from datetime import UTC, datetime, timedelta

import pytest
from django.template.loader import render_to_string
from django.utils.html import strip_tags
from hypothesis import given
from hypothesis import strategies as st

from monitor.run_page.timeline import Timeline, build_steps
from tests.support.files import block, chain
from workflows.engine import events as e
from workflows.engine.journal import JournalLine
from workflows.graph.file import read_workflow

FILE = read_workflow(
    chain(
        block("agent") | {"name": "Order desk"},
        block("condition"),
        block("end"),
        actions=[{"name": "track", "kind": "simulated"}],
    )
)
OPENING = [
    e.RunStarted({"message": "Hello"}),
    e.BlockStarted("start"),
    e.BlockFinished("start", {}),
    e.BlockStarted("agent"),
    e.AgentBriefed("Help.", "Hello"),
]
READ = e.CallPlanned("a", "get_order", {"id": "A1"})
WRITE = e.CallPlanned("a", "refund", {"amount": 90}, "high_stakes")
SENT, GAVE_UP = e.WriteStarted("a"), e.CallAbandoned("a", "No answer came within 2 s.", 2)
HELD = [e.Alarm("complexity", "handoff", "Risky.", call="a"), e.Paused("complexity", "Risky.", ["approve"], "a")]
STORIES = [
    ([READ], "In progress"),
    ([READ, e.Alarm("latency", "watch", "Slow.", call="a")], "In progress"),
    ([READ, e.CallFinished("a", "ok", 1)], "Done"),
    ([READ, e.CallFinished("a", "error", "Not found")], "Failed"),
    ([READ, e.CallFinished("a", "skipped"), e.RunEnded("cancelled")], "Stopped"),
    ([READ, e.Alarm("repetition", "nudge", "Again.", call="a"), e.CallFinished("a", "skipped")], "Never made"),
    ([READ, GAVE_UP, *HELD], "No answer"),
    ([READ, GAVE_UP, *HELD, e.Decided("approve", "Ann")], "In progress"),
    ([READ, GAVE_UP, *HELD, e.Decided("resume", "Ann"), e.CallFinished("a", "error")], "No answer"),
    ([WRITE, *HELD], "Held"),
    ([WRITE, *HELD, e.Decided("resume", "Ann"), e.CallFinished("a", "skipped")], "Never made"),
    ([WRITE, *HELD, e.Decided("reject", "Ann"), e.CallFinished("a", "rejected")], "Rejected, never made"),
    ([WRITE, *HELD, e.Decided("supply", "Ann"), e.CallFinished("a", "supplied", 1)], "Result given by a person"),
    ([WRITE, *HELD, e.Decided("approve", "Ann"), e.CallFinished("a", "skipped")], "Never made"),
    ([WRITE, SENT, GAVE_UP, *HELD], "Outcome unknown"),
    ([WRITE, SENT, e.RunRecovered(), GAVE_UP, *HELD, e.Decided("approve", "Ann"), SENT], "In progress"),
    ([WRITE, SENT, e.RunEnded("failed")], "Outcome unknown"),
]


def lines_of(*events):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    return [JournalLine(seq, start + timedelta(seconds=seq), one) for seq, one in enumerate([*OPENING, *events], 1)]


def standings(*events):
    return [step.call.standing.word for step in build_steps(lines_of(*events), FILE) if step.call]


def page(*events):
    html = render_to_string("monitor/run_page/timeline.html", {"steps": build_steps(lines_of(*events), FILE)})
    return " ".join(strip_tags(html.replace("<", " <")).split())


@pytest.mark.parametrize(("events", "word"), STORIES)
def test_a_call_is_told_as_the_journal_knows_it(events, word):
    assert standings(*events) == [word]
    assert word in page(*events)


def test_calls_of_one_turn_begin_one_at_a_time():
    turn = [READ, e.CallPlanned("b", "search", {})]
    assert standings(*turn) == ["In progress", "Waiting its turn"]
    assert standings(*turn, e.CallFinished("a", "ok")) == ["Done", "In progress"]
    assert standings(*turn, e.CallFinished("a", "skipped"), e.CallFinished("b", "skipped")) == ["Stopped", "Never made"]
    dropped = [e.Decided("resume", "Ann"), e.CallFinished("a", "skipped"), e.CallFinished("b", "skipped")]
    assert standings(*turn, *HELD, *dropped) == ["Never made", "Never made"]


def test_an_edited_call_shows_what_was_sent_and_who_changed_it():
    text = page(WRITE, *HELD, e.Decided("approve", "Ann", arguments={"amount": 40}), SENT, e.CallFinished("a", "ok"))
    assert "Refund amount: 40 High-stakes change Done Approved by Ann. With Ann’s edits. Planned with Amount 90" in text
    assert text.count("Risky.") == 1


def test_a_tools_own_words_are_shown_without_opening_the_step():
    assert "Done It answered: “not found”" in page(READ, e.CallFinished("a", "ok", "not found"))


def test_the_practice_model_and_simulations_are_labelled():
    assert "Practice model (scripted)" in page(e.ModelReplied("Hi", practice=True))
    silent = page(e.ModelReplied(calls=1, practice=True), e.CallPlanned("a", "track", {}))
    assert "Simulation Practice model (scripted)" in silent
    real = page(e.ModelReplied("Hi", calls=1), READ)
    assert "Practice" not in real and "Simulation" not in real


def test_a_whole_run_reads_as_a_story():
    lines = lines_of(
        e.ModelFailed("Busy."),
        e.ModelFailed("Busy."),
        e.ModelReplied("Hi"),
        e.BlockFinished("agent", {}),
        e.BlockStarted("condition"),
        e.Paused("errors", "Not a number.", ["approve", "reject"]),
        e.Decided("reject", "Ann"),
        e.BlockFinished("condition", {}, "no"),
        e.BlockStarted("end"),
        e.RunEnded("succeeded", "Hi"),
    )
    assert [step.title for step in build_steps(lines, FILE)] == [
        "Request received",
        "Order desk",
        "The agent was briefed",
        "The model failed",
        "The model failed again (try 2)",
        "The agent answered",
        "Condition",
        "Handed to a person",
        "Ann rejected",
        "Went the “No” way",
        "Finished",
    ]


@given(st.lists(st.sampled_from(STORIES), max_size=4), st.lists(st.integers(0, 40)))
def test_new_and_changed_steps_add_up_to_a_fresh_fold_however_lines_are_batched(stories, cuts):
    lines = lines_of(*(event for events, _ in stories for event in events))
    timeline, shown, cuts = Timeline(FILE), {}, sorted(cuts)
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        new, changed = timeline.feed(lines[start:end])
        assert all(step.seq not in shown for step in new)
        assert all(step.call and step.details[0] == shown[step.seq].details[0] for step in changed)
        shown |= {step.seq: step for step in new + changed}
    assert list(shown.values()) == build_steps(lines, FILE)
