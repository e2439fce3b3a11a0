from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.triggers.complexity import Complexity, ComplexitySettings
from monitor.watcher.policy import BadPolicy, build_policy, override_settings
from tests.monitor.triggers.playing import Play
from workflows.engine.events import ModelReplied, RunStarted, Said
from workflows.engine.guard import Answering

REFUND = {"tool": "refund", "effect": "high_stakes"}

DINARS = {"amount": "1.500", "currency": "KWD"}


def test_each_high_stakes_call_is_held_even_after_an_approval():
    play = Play()
    assert play.call(effect="write") == ""
    for _ in range(2):
        assert play.call(**REFUND) == "handoff"
        play.decide("approve")
    assert play.alarms[0].evidence == {"tool": "refund"}


def test_after_one_nudge_every_high_stakes_call_goes_to_a_person():
    play = Play(complexity={"mode": "nudge"})
    assert play.calls(2, **REFUND) == ["nudge", "handoff"]
    play.decide("approve")
    assert play.call(**REFUND, amount=1) == "handoff"


def test_watch_records_each_high_stakes_call():
    assert Play(complexity={"mode": "watch"}).calls(2, **REFUND) == ["watch", "watch"]


def test_high_stakes_name_the_case_when_triggers_fire_together():
    play = Play(latency={"run_seconds": 1})
    play.think(seconds=1)
    play.call(**REFUND)
    assert [alarm.kind for alarm in play.alarms] == ["complexity", "latency"]


def held_by(rule, tool="refund", effect="write", **arguments):
    return Play(complexity={"rules": [rule]}).call(tool, effect, **arguments) == "handoff"


@pytest.mark.parametrize(
    ("rule", "held", "passed"),
    [
        ("amount over 200", [200.01, "200.0000000000000000001", "$1,200", "250 USD", -900], [200, "200.00", "$20"]),
        ("amount over 200", ["lots", "1,5", "1e3", "NaN", "", None, True, {"value": 1}, [], [1, 300]], [[1, 2]]),
        ("amount over 200", ["€1.500", "1.500", {"amount": "200.01", "currency": "EUR"}], [1.5, "€1.50", DINARS]),
        ("amount over $200", ["£199", "199 CAD", DINARS, "$201"], [199, "$199", {"amount": "9.00", "currency": "USD"}]),
        ("amount over €200 eur", ["¥5", "201 EUR"], ["200 EUR"]),
        ("amount over 200 inr", ["$5"], ["₹200"]),
        ("amount is 1.5", [DINARS], [{"amount": "15.00", "currency": "EUR"}]),
        ("Refund: amount is at least 0.3", [0.3, "0.30"], [0.29]),
        ("amount<=5", [5, -9], [6]),
        ("amount under 5", [4.99], [5]),
        ("amount is NO", ["NO", " no "], ["NOR", "SE"]),
        ("amount is 5", [5.0, "5.00"], [50]),
        ("amount is not NO or SE", ["DK", None], ["no", "SE"]),
        ("amount is Trinidad and Tobago", ["trinidad and tobago"], ["Trinidad"]),
        ('amount is "this is it"', ["This is it"], ["it"]),
        ("amount contains https://rival", ["see https://rival.example"], ["rival"]),
        ("amount over 5 and amount under 9", [7], [5, 9]),
    ],
)
def test_a_rule_holds_what_meets_it_and_what_it_cannot_read(rule, held, passed):
    assert [value for value in held + passed if held_by(rule, amount=value)] == held


@pytest.mark.parametrize(
    "arguments", [{"lines": [{"amount": 1}, {"Amount": 300}]}, {"refundAmount": 300}, {"body": '{"amount": 300}'}]
)
def test_a_rule_finds_a_nested_argument(arguments):
    assert held_by("amount over 200", **arguments)


def test_a_rule_reads_money_under_any_name_and_a_currency_beside_an_amount():
    assert held_by("amount over 200", betrag={"amount": "201.00", "currency": "EUR"})
    assert held_by("amount over $200", amount=199, currency="gbp")
    assert held_by("amount over 200", amount="1.500", currency="EUR")
    assert not held_by("amount over $200", amount=199, currency="usd")


def test_a_rule_is_about_changes_or_else_about_its_tool():
    assert not held_by("amount over 200", "search", "read", amount=300)
    assert not held_by("amount over 200", order="A17")
    assert not held_by("refund: amount over 200", "add_note", amount=300)
    assert held_by("search: amount over 200", "shop.search", "read", amount=300)
    assert held_by("refund: amount over 200", order="A17")


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ("big refunds", "is not a rule"),
        ("over 200", "is not a rule"),
        ("amount over lots", "needs a plain number"),
        ("amount over", "needs a plain number"),
        ("country is", "needs a value"),
        (": amount over 2", "names no tool"),
        ("country is NO or amount over 2", "two tests"),
    ],
)
def test_a_bad_rule_is_refused_by_its_words(rule, complaint):
    with pytest.raises(BadPolicy, match=f"{rule}.*{complaint}"):
        Play(complexity={"rules": [rule]})


@given(st.lists(st.sampled_from(["a", "is", "not", "over", "and", "or", ":", ">", '"', "2", "-", "İS", "ſ", ""])))
@settings(derandomize=True, max_examples=300)
def test_any_line_is_refused_or_can_be_applied(words):
    try:
        play = Play(complexity={"rules": [" ".join(words)[:200]]})
    except BadPolicy as error:
        assert " ".join(" ".join(words).split())[:20] in str(error)
    else:
        assert play.call("a", "write", a=2) in ("", "handoff")


@given(st.lists(st.sampled_from(["approve", "resume", "reject", "supply", "say", "think"]), max_size=12))
@settings(derandomize=True, max_examples=60, deadline=None)
def test_nothing_that_came_before_lets_a_high_stakes_call_through(actions):
    play = Play(complexity={"rules": ["amount over 2"], "tools": ["Wipe all"], "topics": ["x"], "plan_mode": "nudge"})
    for number, action in enumerate(actions):
        if action == "say":
            play.add(Said("x"))
        elif action == "think":
            play.add(ModelReplied(reasoning="hm " * 5000, calls=1))
        else:
            play.call(*(("refund", "write") if number % 2 else ("wipe_all", "read")), amount=3)
            assert ("handoff", play.held.call) in [(a.mode, a.call) for a in play.alarms if "tool" in a.evidence]
            play.decide(action)


def asked(text, **complexity):
    play = Play(complexity=complexity)
    play.add(RunStarted({"message": text}))
    return play


@pytest.mark.parametrize(
    ("topic", "fires", "quiet"),
    [
        ("sue", "I will SUE!", "An issue, I pursue it"),
        ("legal action", "Legal\n action, or legal-action", "legal advice, no action"),
        ("Straße", "STRASSE 1", "Hauptstraße"),
        ("суд", "Подам в СУД.", "посуда"),
        ("弁護士", "私は弁護士に相談します", "弁当"),
        ("कम", "यह कम है", "कमी"),
        ("c++", "About C++.", "About C."),
    ],
)
def test_a_topic_is_a_whole_word_in_any_script(topic, fires, quiet):
    assert [asked(text, topics=[topic]).think() for text in (fires, quiet)] == ["handoff", ""]


@pytest.mark.parametrize(
    ("topic", "fires", "quiet"),
    [
        ("lawyer", "My lawyers will call.", "Is it against the law?"),
        ("lawyers", "lawyer", "layers"),
        ("sue", "He sues everyone.", "I have issues with it."),
        ("police", "I call the police.", "What is your return policy?"),
        ("speak to a manager", "I am speaking to a manager!", "Speak to me. A manager is not needed."),
        ("legal action", "We take legal actions.", "Is it legal? Actions speak."),
        ("Anwalt", "Meine Anwälte melden sich.", "Die Anwendung hält an."),
        ("abogado", "mis abogados", "mi abono"),
        ("суд", "Встретимся в суде.", "Где моя посуда?"),
        ("lawyer, court; fraud", "See you in court", "A courtesy call"),
        ("弁護士、裁判", "裁判にします", "弁当"),
        ("1,000 euros", "You owe me 1,000 euros", "Order 1 is late"),
    ],
)
def test_a_topic_is_found_in_any_form_of_its_words_and_a_line_may_hold_several(topic, fires, quiet):
    assert [asked(text, topics=[topic]).think() for text in (fires, quiet)] == ["handoff", ""]


def test_commas_part_tools_and_values_too():
    play = Play(complexity={"tools": ["wipe, close_account"]})
    assert [play.call(tool, "write") for tool in ("note", "close_account")] == ["", "handoff"]
    assert [held_by("country is NO, SE", country=code) for code in ("NO", "se", "DK")] == [True, True, False]
    assert held_by("city is Washington, DC", city="Washington, DC")
    assert not held_by("amount is 1,000", amount=1)


@pytest.mark.parametrize("name", ["tools", "rules", "topics"])
def test_a_workflows_list_adds_to_the_defaults_unless_it_says_otherwise(name):
    many, own = [f"a{number} over 1" for number in range(100)], ["a0 over 1", "b over 2"]

    def in_force(**changes):
        policy = build_policy({"complexity": {name: many}}, {"complexity": changes})
        return getattr(override_settings(policy["complexity"], {"mode": "off"}), name)

    assert in_force(**{name: own}) == [*many, "b over 2"]
    assert in_force(parts=2) == many
    assert in_force(**{name: own}, replaces=[name]) == own
    assert in_force(**{name: []}) == in_force(replaces=[name]) == []


def test_a_topic_stops_the_first_call_of_a_workflow_with_no_agent_and_only_a_new_mention_fires_again():
    play = asked("word " * 50_000 + "lawyer", topics=["lawyer"])
    assert play.call() == "handoff"
    play.decide("approve")
    play.add(Said("No lawyer is needed.", by="Operator"))
    assert play.think() == ""
    play.add(Said("My lawyer disagrees."))
    assert play.think() == "handoff"


@pytest.mark.parametrize(("mode", "again"), [("watch", "watch"), ("nudge", "handoff")])
def test_one_mention_is_raised_once(mode, again):
    play = asked("lawyer", topics=["lawyer"], mode=mode)
    assert [play.think(), play.think()] == [mode, ""]
    play.add(Said("lawyer"))
    assert play.think() == again


def test_a_topic_that_comes_up_while_a_call_is_held_stops_the_next_turn():
    play = asked("Refund it all.", topics=["lawyer"])
    play.think()
    play.call(**REFUND)
    play.add(Said("Or I call my lawyer."))
    play.decide("approve")
    assert play.think() == "handoff"


MANY = "Cancel A1, refund A2 and change my address. Then send a receipt and close my account. Where is A3?"


@pytest.mark.parametrize("text", [MANY, "Fix it.", "I'm not sure which one, the red or maybe the blue."])
def test_an_unclear_or_many_part_request_is_only_recorded_until_the_admin_says_more(text):
    play = asked(text)
    assert [play.think(), play.think()] == ["watch", ""]
    play = asked(text, request_mode="handoff")
    assert play.think() == "handoff"
    play.decide()
    assert play.think() == ""


def test_a_plain_request_and_a_follow_up_are_clear():
    play = asked("Where is order A17? Cancel it if it is late.")
    assert play.think() == ""
    play.add(Said("Cancel it."))
    assert play.think() == ""
    assert asked(MANY, parts=0).think() == ""


def test_a_plan_is_measured_against_what_is_usual():
    rule, policy = Complexity(), ComplexitySettings()
    rule.observe(ModelReplied("Done.", reasoning="x" * 4000))
    assert rule.check(Answering("Done."), policy) == []
    rule.usual = replace(rule.usual, plan=1000)
    assert [one.evidence for one in rule.check(Answering("Done."), policy)] == [{"characters": 4000, "limit": 3000}]
    rule.observe(ModelReplied("x" * 20_000))
    assert rule.check(Answering("x"), policy) == []


def test_a_turn_with_very_many_calls_is_raised_once():
    play = Play()
    play.add(ModelReplied(calls=30))
    assert [play.call(id=n, result=n) for n in range(2)] == ["watch", ""]
