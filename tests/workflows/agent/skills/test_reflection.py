import pytest

from tests.support.chatting import SiteChat
from tests.support.files import agent_file
from tests.support.mock import call, say
from workflows.agent.skills.shared.earlier_turn import says_no

pytestmark = pytest.mark.one_mode
STRATEGIES = ["Cheapest first", "Best rated first", "Nearest first"]


def publish(site, mock, strategies=STRATEGIES, reflection=True):
    return site.publish(agent_file(mock, reflection=reflection, strategies=strategies))


def acts(run):
    return [one for one in run.events("skill_used") if one["skill"] == "reflection"]


def test_a_no_in_the_chat_switches_the_strategy_and_the_same_answer_is_refused(site, mock):
    mock.script(say("Take the Lark."), say("take the lark"), say("Take the Heron."), say("It has a pool."))
    workflow = publish(site, mock)
    chat = SiteChat(site, workflow)
    assert chat.say("A hotel, please.").output() == "Take the Lark."
    assert mock.told("Cheapest first")
    second = chat.say("No, not that one.")
    assert second.output() == "Take the Heron."
    assert [one["act"] for one in acts(second)] == ["began", "reflected_on_chat", "refused"]
    chat.say("Does it have a pool?").output()
    assert mock.told("Best rated first") and not mock.told("Cheapest first")

    mock.script(say("Take the Lark."))
    assert SiteChat(site, workflow).say("A hotel, please.").output() == "Take the Lark."
    assert mock.told("Cheapest first")

    stubborn = chat.say("Which one, then?")
    assert "keeps giving an answer that was already rejected" in stubborn.case("repetition")["summary"]
    stubborn.decide("approve")
    assert stubborn.output() == "Take the Lark."


def test_answers_rated_down_use_up_the_strategies_and_a_person_takes_over(site, mock):
    mock.script(say("Take the Lark."), say("Take the Heron."), say("Take the Wren."))
    chat = SiteChat(site, publish(site, mock, STRATEGIES[:2]))
    for _ in range(2):
        chat.say("A hotel, please.").output()
        chat.rate_down()
    run = chat.say("Well?")
    assert "strategies was rejected: “Cheapest first”, “Best rated first”" in run.case("repetition")["summary"]
    run.decide("resume", guidance="Offer the Wren.")
    assert run.output() == "Take the Wren."


def test_an_operator_who_rejects_a_call_or_sends_an_answer_back_switches_it(site, mock):
    mock.script(call("refund", id="A17"), say("I have refunded your order."), say("Take the Heron."))
    file = agent_file(mock, reflection=True, strategies=STRATEGIES)
    run = site.start(site.publish(file, unsupported_claim={"mode": "handoff"}))
    run.decide("reject", guidance="Too dear.")
    run.case("unsupported_claim")
    run.decide("resume")
    assert run.output() == "Take the Heron."
    assert [one["facts"]["strategy"] for one in acts(run)] == STRATEGIES
    assert acts(run)[1]["facts"]["why"] == "Too dear."


def test_switched_off_it_may_repeat_itself(site, mock):
    mock.script(say("Take the Lark."))
    chat = SiteChat(site, publish(site, mock, reflection=False))
    chat.say("A hotel, please.").output()
    run = chat.say("No.")
    assert run.output() == "Take the Lark."
    assert not acts(run) and not mock.told("Cheapest first")


def test_it_cannot_be_published_without_two_strategies(site, mock):
    workflow = site.api("POST", "/workflows", agent_file(mock, reflection=True, strategies=["Cheap", " Cheap", ""]))
    status, answer = site.send("POST", f"/workflows/{workflow['id']}/publish")
    assert status >= 400 and "two or more different strategies" in answer["detail"]


@pytest.mark.parametrize(
    ("message", "answer", "expected"),
    [
        ("No.", "Take the Lark.", True),
        ("no thanks", "The Lark is free. Shall I book it?", True),
        ("That’s too expensive", "Take the Lark.", True),
        ("I don't like the Lark", "Take the Lark.", True),
        ("Show me something else", "Take the Lark.", True),
        ("No", "Do you need parking?", False),
        ("No, thanks", "Booked. Anything else?", False),
        ("No, that's all", "Booked.", False),
        ("No problem", "Take the Lark.", False),
        ("November suits me too I think", "Take the Lark.", False),
    ],
)
def test_what_counts_as_saying_no(message, answer, expected):
    assert says_no(message, answer) is expected
