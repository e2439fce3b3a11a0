import random
import re

import pytest

from handoffs.summary.bundle import bundle_of
from monitor.run_page.timeline import build_steps
from tests.handoffs.journals import CHOICES, FILE, case_from, held, made, plan, saying, stopped, summary_from, told
from workflows.engine import events

pytestmark = pytest.mark.one_mode
LONGEST = 6000
NEW_KINDS = ["unsupported_claim", "ungrounded_argument", "tool_misuse", "data_quality", "risk"]


def test_calls_are_told_in_their_order_so_that_the_last_change_is_the_one_that_stands():
    lines = told(*(made("set_seat", "", seat=seat) for seat in ("aisle", "window", "aisle")), stopped())
    assert lines["Tried"] == "set seat (seat: aisle) → set seat (seat: window) → set seat (seat: aisle)."
    assert lines["Already done"] == "set seat (seat: window); set seat (seat: aisle) ×2."


def test_a_cycle_is_folded():
    same = [step for _ in range(40) for step in (made("get_order", id="A1"), made("search", "", "error", q="x"))]
    assert told(*same, stopped())["Tried"] == (
        "40 rounds of get order (id: A1), then search (q: x): 40 failed, the last with “nothing”."
    )
    varied = [step for n in range(250) for step in (made("get_order", id=n), made("add_note", id=n))]
    lines = told(*varied, stopped())
    assert lines["Tried"] == "250 rounds of get order, then add note."
    assert lines["Already done"] == "add note ×250, most recently (id: 249)."


def test_a_run_of_one_tool_names_what_varied_and_what_failed():
    steps = [made("get_order", "gone", "error" if n == 3 else "ok", shop="north", id=f"A{n}") for n in range(7)]
    assert told(*steps, stopped())["Tried"] == "get order ×7 (id: A0, A1, A2, A3 and 3 more): 1 failed with “gone”."


def test_what_is_left_out_is_counted_in_calls_with_its_failures():
    steps = [made(f"step_{n}", "no", "error" if n == 4 else "ok", again=k) for n in range(9) for k in range(2)]
    assert "… 8 more calls (2 failed) …" in told(*steps, stopped())["Tried"]


def test_long_calls_that_look_alike_are_told_by_how_they_differ():
    same = {"title": "Mend the gate by the north field " * 2, "owner": "someone@farm.example", "day": "Monday"}
    lines = told(*(made("add_job", "", **same, board=board) for board in "AB"), held("add_job", **same, board="C"))
    assert lines["Tried"].endswith(
        "add job again, but with board: B → was about to use add job again, but with board: C."
    )
    assert re.findall(r"add job \((board: \w)", lines["Already done"]) == ["board: A", "board: B"]


def test_fields_are_left_out_whole_with_the_empty_ones_first_and_records_go_by_their_first_field(db):
    legs = [{"train": "T1", "day": "Monday"}, {"train": "T2", "day": "Friday"}]
    lines = told(held("refund", note="", legs=legs, why="w" * 300, also="a" * 300, more="m" * 300, amount=12345.67))
    assert lines[""].endswith(f"(legs: T1…, T2…, why: {'w' * 59}…, amount: 12345.67, note: nothing and 2 more).")


def test_a_repeated_write_is_told_as_done_and_not_as_tried():
    lines = told(*(made("add_note", {"id": n}) for n in range(3)), held("add_note", "repetition"))
    assert lines[""] == "Order help is stuck: it has already done “add note” three times, and wants to do it again."
    assert lines["Already done"] == "add note ×3."


@pytest.mark.parametrize(
    ("result", "count", "words"),
    [
        ([], 3, "three times and got nothing back each time."),
        ({"text": "word " * 99}, 3, "three times and got the same answer each time."),
        ("gone", 1, "once and got “gone”."),
    ],
)
def test_a_loop_says_what_came_back(result, count, words):
    assert told(*(made("search", result) for _ in range(count)), held("search", "repetition"))[""].endswith(words)


def test_a_search_that_found_nothing_says_so():
    assert told(made("search", [], q="late"), held("refund"))["Tried"].startswith("search (q: late): nothing came back")


def test_what_was_found_before_a_change_is_not_passed_off_as_current():
    found = made("get_order", {"state": "open", "note": "word " * 30})
    assert told(found, stopped())["Last found"].startswith("state: open")
    assert "before the last change: state: open" in told(found, made("close"), stopped())["Last found"]


def test_a_yes_in_a_chat_is_given_its_question():
    said = ["Please move my delivery.", "Which one?", "The kettle.", "Well. " * 90 + "Shall I move it to **Friday**?"]
    history = [{"role": role, "content": text} for role, text in zip(["user", "assistant"] * 2, said, strict=True)]
    earlier = told(held("refund"), message="Yes", history=history)["Earlier in the chat"]
    assert earlier.startswith("they wrote “Please move my delivery.”; they were last told “…")
    assert earlier.endswith("Shall I move it to Friday?”")


def test_the_plan_and_the_latest_reasons_are_quoted():
    steps = (
        saying(made("search"), "I will find the order, then refund it."),
        saying(made("get_order"), "Looking."),
        saying(held("refund"), "Refunding.", reasoning="Hm. " * 200 + "So it is within 30 days."),
    )
    first, reasoning, last = told(*steps)["The agent's own words"].split("; ")
    assert (first, last) == ("at first: “I will find the order, then refund it.”", "now: “Refunding.”")
    assert re.fullmatch("its reasoning: “….* So it is within 30 days.”", reasoning)
    assert told(steps[0], held("refund"))["The agent's own words"].startswith("earlier: “I will find")


def test_an_answer_that_was_given_twice_is_shown_only_as_the_held_answer():
    twice = [events.ModelReplied("It is shipped.")] * 2
    assert "The agent's own words" not in told([*twice, events.Paused("unsupported_claim", "A guess.", CHOICES)])


def test_any_trigger_gets_a_headline_from_its_reason():
    kind = "one_that_is_added_later"
    reason = "Order B7 appears nowhere earlier."
    assert (
        told(held("refund", kind, reason, id="B7"))[""] == f"Order help was stopped before “refund” (id: B7). {reason}"
    )
    assert told(stopped(kind, reason))[""] == f"Order help cannot go on at “Agent”. {reason}"
    answer = "I have refunded it. " * 40
    summary = summary_from(case_from([events.ModelReplied(answer), events.Paused(kind, reason, CHOICES)]))
    assert summary.headline == f"Order help has an answer that needs checking. {reason}"
    assert summary.answer == answer
    assert summary.as_text().count(reason) == 1


@pytest.mark.parametrize("kind", NEW_KINDS)
def test_a_trigger_with_a_headline_of_its_own_still_gives_its_reason_once(kind):
    reason = "Order B7 appears nowhere earlier."
    answered = [events.ModelReplied("I have refunded it."), events.Paused(kind, reason, CHOICES)]
    for steps in (held("refund", kind, reason, id="B7"), stopped(kind, reason), answered):
        assert summary_from(case_from(steps)).as_text().count(reason) == 1


def test_a_requester_who_asked_for_a_person_is_not_taken_for_the_agent_or_a_block():
    lines = told([events.Said("This is no help.")], stopped("asked", "They asked.", asked_by=events.REQUESTER))
    assert lines == {
        "": "Order help was stopped because the requester asked for a person.",
        "Asked for": "“My kettle broke.”; they later wrote “This is no help.”",
        "Already done": "Nothing has been changed.",
    }


def random_journal(dice, length, tools, padding=""):
    """Returns its steps, and the writes that truly have a result. Each call can be told by its `n`."""
    steps, results = [], []
    for n in range(length):
        tool = dice.choice(tools)
        fields = {f"{padding}field{k}": padding for k in range(dice.randint(0, 9) if padding else 0)}
        planned = plan(tool, n=f"#{n}#", **fields)
        name, writes = planned.call, planned.effect != "read"
        sent = [events.WriteStarted(name)] if writes else []
        pause = events.Paused("complexity", padding or "Held.", CHOICES, name)
        decided = events.Decided(dice.choice(["resume", "reject"]), "op" + padding, padding)
        fates = {
            "ok": [*sent, events.CallFinished(name, "ok", padding)],
            "supplied": [pause, events.Decided("supply", "op"), events.CallFinished(name, "supplied", padding)],
            "error": [*sent, events.CallFinished(name, "error", padding)],
            "simulated": [events.CallFinished(name, "ok", padding, simulated=True)],
            "skipped": [events.CallFinished(name, "skipped")],
            "rejected": [pause, decided, events.CallFinished(name, "rejected")],
            "unknown": [
                *sent,
                events.CallAbandoned(name, "Late."),
                pause,
                decided,
                events.CallFinished(name, "unknown"),
            ],
        }
        if n == length - 1:
            fates = {
                "held": [pause],
                "sent": [*sent, pause],
                "late": [*sent, events.CallAbandoned(name, "Late."), pause],
            }
        fate = dice.choice(list(fates))
        steps.append([events.ModelReplied(f"Done! {padding}", calls=1, reasoning=padding), planned, *fates[fate]])
        results += [planned] * (writes and fate in ("ok", "supplied"))
    return steps, results


def test_no_summary_lists_as_done_a_write_that_has_no_result():
    listed = 0
    for seed in range(400):
        dice = random.Random(seed)
        steps, results = random_journal(dice, dice.choice([1, 2, 4, 8, 30]), ["search", "add_note", "refund", "ship"])
        case = case_from(*steps)
        summary = summary_from(case)
        (done,) = [row.points for row in summary.rows if row.label == "Already done"]
        claimed = 0
        for point in done if results else ():
            assert (planned := case.lines[point.seq - 1].event) in results, seed
            assert re.findall(r"#\d+#", point.text) == [planned.arguments["n"]], seed
            claimed += int(found[1]) if (found := re.search(r"×(\d+)", point.text)) else 1
        assert claimed == len(results), seed
        assert results or [point.text for point in done] == [summary.none_done], seed
        assert [one["arguments"] for one in bundle_of(case)["done"]] == [one.arguments for one in results], seed
        shown = {step.seq for step in build_steps(case.lines, FILE)}
        assert {point.seq for row in summary.rows for point in row.points} - {0} <= shown, "a link leads nowhere"
        listed += claimed
    assert listed > 400


@pytest.mark.parametrize("length", [5, 50, 500])
def test_a_summary_is_bounded_however_long_the_run_and_its_values(length):
    for seed in range(4):
        dice, padding = random.Random(seed), "long words " * 100
        tools = ["search", *(f"{'change_' * 8}{n}" for n in range(dice.choice([1, 4, 40])))]
        history = [{"role": role, "content": padding} for role in ("user", "assistant")]
        case = case_from(*random_journal(dice, length, tools, padding)[0], message=padding, history=history)
        assert len(summary_from(case).as_text()) < LONGEST
        plain = case_from(*random_journal(dice, length, ["search", "get_order", "add_note", "refund"])[0])
        assert len(summary_from(plain).as_text()) < 1200
