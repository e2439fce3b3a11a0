from pathlib import Path

import pytest

from tests.support.chatting import SiteChat
from tests.support.files import action, agent_file
from tests.support.mock import Http, at_once, call, say
from workflows.agent.skills.knowing_when_to_ask import WHOM_TO_ASK, DoubtFinder
from workflows.engine.call import Call
from workflows.engine.events import CallFinished, CallPlanned, RunStarted
from workflows.engine.state import RunState

pytestmark = pytest.mark.one_mode
ORDERS = [{"id": "A17", "item": "Steel kettle", "state": "open"}, {"id": "B22", "item": "Steel pan", "state": "paid"}]
PICKS = (call("search", name="Kim"), call("cancel", id="A17"), say("Done."))


def publish(site, mock, *turns, on=True, **settings):
    mock.tools |= {"search": lambda _: {"orders": ORDERS}, "get_order": lambda _: Http(404, "no such order")}
    mock.script(*turns)
    actions = [action(mock, "search"), action(mock, "get_order"), action(mock, "cancel", "write")]
    actions += [action(mock, "flag", "write", can_be_undone=True), action(mock, "refund", "high_stakes")]
    return site.publish(agent_file(mock, actions, knowing_when_to_ask=on, **settings))


def ask(**more):
    return call("ask_person", question="Which order?", best_guess="The kettle", **more)


def acts(run):
    return [one["act"] for one in run.events("skill_used") if one["skill"] == "knowing_when_to_ask"]


def test_a_model_that_never_asks_is_stopped_and_the_requester_confirms_its_pick(site, mock):
    note, cancel = (lambda _: call("flag", why="upset")), (lambda _: call("cancel", id="A17"))
    both = at_once(call("cancel", id="A17"), call("flag", why="cancelled"))
    turns = (note, call("search"), both, note, call("search"), cancel, say("Done. [likely]"))
    chat = SiteChat(site, publish(site, mock, *turns, calibration=True))
    assert chat.say("Cancel my order.").output().endswith("Do you mean A17?")
    assert not mock.calls("cancel") and 'name="opener" value="Yes, A17"' in chat.page()
    assert chat.say("Yes, A17").output() == "Done."
    assert mock.calls("cancel") == [{"id": "A17"}] and mock.calls("flag") == [{"why": "upset"}]
    assert 'name="opener"' not in chat.page()


def test_with_no_requester_an_operator_is_asked_and_only_once(site, mock):
    run = site.start(publish(site, mock, *PICKS[:2], call("cancel", id="A17"), say("Done.")), "Cancel my order.")
    summary = run.case("asked")["summary"]
    assert "is not sure enough to go ahead with" in summary and "found 2 matches" in summary
    assert not mock.calls("cancel")
    run.decide("resume", guidance="That one is right.")
    assert run.output() == "Done." and len(mock.calls("cancel")) == 1


def test_a_change_after_a_failed_look_up_goes_to_an_operator_even_in_a_chat(site, mock):
    turns = (call("get_order", id="A17"), call("flag", id="A17"), call("cancel", id="A17"), say("Done."))
    run = SiteChat(site, publish(site, mock, *turns)).say("Cancel A17.")
    assert "“get order” (call 1) failed" in run.case("asked")["summary"]
    assert acts(run) == ["went_on", "asked_operator"] and mock.calls("flag") and not mock.calls("cancel")
    run.decide("approve")
    assert run.output() == "Done." and len(mock.calls("cancel")) == 1


def test_a_needless_question_is_not_put_but_no_lasting_change_rests_on_the_guess(site, mock):
    run = site.start(publish(site, mock, ask(), call("cancel", item="kettle"), say("Done.")), "Cancel my order.")
    assert "“kettle” is the agent's own guess" in run.case("asked")["summary"]
    assert mock.told("Go on with your best guess") and not mock.calls("cancel")


def test_a_model_that_only_asks_reaches_a_person(site, mock):
    run = site.start(publish(site, mock, *(call("ask_person", question=f"{n}?", best_guess="Yes") for n in "ABCD")))
    assert "asks: “D?”" in run.case("asked")["summary"]


def test_what_hangs_on_a_question_decides_who_gets_it(site, mock):
    workflow = publish(site, mock, ask(next_tool="cancel"), ask(next_tool="refund"), ask(for_operator=True))
    assert SiteChat(site, workflow).say("Cancel it.").output() == "Which order?"
    assert "stakes are high" in SiteChat(site, workflow).say("Refund it.").case("asked")["summary"]
    assert SiteChat(site, workflow).say("A person, please.").case("asked")


def test_a_question_with_no_guess_is_sent_back_once(site, mock):
    run = site.start(publish(site, mock, *(call("ask_person", question="Which?") for _ in range(2))))
    run.case("asked")
    assert acts(run) == ["asked_for_guess", "asked_operator"]


def test_switched_off_it_goes_ahead(site, mock):
    run = site.start(publish(site, mock, *PICKS, on=False), "Cancel my order.")
    assert run.output() == "Done." and mock.calls("cancel") and not acts(run)
    assert "best_guess" not in str(mock.requests[0]["tools"])


@pytest.mark.parametrize(
    ("message", "last_reply", "is_doubted"),
    [
        ("Cancel a17", "", False),
        ("Cancel the kettles", "", False),
        ("Cancel both", "", False),
        ("yes", "Do you mean A17?", False),
        ("yes", "You have A17 and B22. Cancel one?", True),
        ("Cancel the steel one", "", True),
        ("Cancel the pan", "", True),
        ("No, not A17", "Do you mean A17?", True),
    ],
)
def test_when_a_match_counts_as_named(message, last_reply, is_doubted):
    state = RunState(RunStarted({}, [{"role": "assistant", "content": last_reply}]))
    search = Call(CallPlanned("1", "search", {}), 1, end=CallFinished("1", "ok", ORDERS))
    write = Call(CallPlanned("2", "cancel", {"id": "A17", "state": "paid"}, "write"), 2)
    assert [sign.pick for sign in DoubtFinder(state, [search, write]).signs_for(write, message, "")] == [
        "A17"
    ] * is_doubted


def test_the_docs_show_the_table_that_is_applied():
    page = (Path(__file__).parents[4] / "docs/skills.md").read_text()
    for (is_high, can_be_undone), courses in WHOM_TO_ASK.items():
        cells = ["High" if is_high else "Low", "Yes" if can_be_undone else "No", *map(str.capitalize, courses)]
        assert f"| {' | '.join(cells)} |" in page
