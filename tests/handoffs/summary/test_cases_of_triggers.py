import pytest

from handoffs.decisions.options import options_for
from monitor.run_page.timeline import build_steps
from tests.handoffs.journals import FILE, case_from, held, made, told
from tests.support.files import agent_file
from tests.support.mock import call, say
from workflows.engine import events as e
from workflows.engine.spending import Judged

pytestmark = pytest.mark.one_mode


def test_the_summary_has_the_evidence_and_the_alarms_that_did_not_stop_the_run():
    noted = e.Alarm("data_quality", "watch", "It gave a sign-in page.")
    cause = e.Alarm("errors", "handoff", "Too many.", evidence={"last_error": {"code": 7}, "scope": "run"})
    *planned, pause = held("search", "errors", "Too many.")
    summary = told(made("search"), [noted, noted], planned, [cause, pause])
    assert summary["Evidence"] == "last error: code: 7."
    assert summary["Other alarms"] == "Bad data (twice, last: noted only): It gave a sign-in page."


def test_nested_arguments_are_told_as_fields():
    case = case_from(held("refund", lines=[{"sku": "K1", "gift_wrap": True}], to={"city": "Ely"}))
    (step,) = [step for step in build_steps(case.lines, FILE) if step.call]
    assert step.brief == "lines: (sku: K1, gift wrap: yes), to: (city: Ely)"


def test_a_judgement_is_a_step_with_its_cost():
    case = case_from([Judged("rule", "step", False, "It names no day.", "Small", 1200, "0.0042")])
    step = build_steps(case.lines, FILE)[-1]
    assert step.title.endswith("rule: kept")
    assert step.evidence == {"judged_by": "Small", "used": "1,200 tokens, costing 0.0042"}


def test_a_budget_case_says_that_carrying_on_renews_it():
    case = case_from([e.Paused("budget", "The budget allows 500 tokens.", ["resume", "finish", "cancel"])])
    assert "the same budget again" in options_for(case)[0].effect


BROKEN = say('{"reason": "It names a day.", "verdict": "breaks"}')
HANDOFF = {"mode": "handoff"}
CASES = {
    "own_rule": (HANDOFF | {"rule": "Name no day."}, [say("Friday."), BROKEN], "by the admin's rule", "Send it back"),
    "budget": ({"tokens": 10}, [call("get_order", id=1)], "has used up its budget", "Carry on"),
    "unsupported_claim": (HANDOFF, [say("I have refunded your order.")], "that the run does not back", "Send it back"),
    "ungrounded_argument": (HANDOFF, [call("add_note", order_id="ZX-99817")], "may have made up a detail", "Guide it"),
    "data_quality": (HANDOFF, [call("search")], "was given bad data", "Guide it"),
    "tool_misuse": (HANDOFF, [call("get_order"), call("add_note", id=7)], "is misusing a tool", "Guide it"),
    "repetition": ({}, [call("get_order", id=n % 2) for n in range(9)], "goes round the same calls", "Guide it"),
    "complexity": ({"topics": ["lawyer"]}, [say("Hello.")], "The request mentions “lawyer”", "Answer myself"),
}


@pytest.mark.parametrize("kind", CASES)
def test_a_real_case_is_worded_for_its_trigger(site, mock, kind):
    settings, turns, headline, first_choice = CASES[kind]
    mock.tools["search"] = lambda _: ""
    mock.tools["get_order"] = lambda given: {"order": given["id"], "item": "Kettle"} if given else []
    mock.script(*turns, say("Hello."))
    run = site.start(site.publish(agent_file(mock), **{kind: settings}), "Refund me, or I call my lawyer.")
    case = run.case(kind)
    assert headline in case["summary"].splitlines()[0]
    assert "\nEvidence: " in case["summary"]
    cookie = "; ".join(f"{name}={value}" for name, value in site.cookies("admin").items())
    page = site.http.get(f"/inbox/{case['id']}/", headers={"Cookie": cookie}).text
    assert 'aria-label="Evidence"' in page
    places = {label: page.find(label) for label in ("Send it back", "Guide it", "Answer myself", "Approve", "Carry on")}
    assert min((label for label, place in places.items() if place > 0), key=places.get) == first_choice
