import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.monitor.triggers.playing import Play
from workflows.engine.events import AgentBriefed, BlockStarted, Decided, LessonGiven, ModelReplied, RunStarted, Said

pytestmark = pytest.mark.one_mode
REQUEST = (
    "Orders #A-1042, ZX-99120 and 00731. I paid $1,234.50 for 3 kettles at 19.99, with 10% off. I am "
    "Ann.Lee@shop.example, (555) 123-2002, 12 Oak Street, Austin 78701. See https://shop.example/help. "
    "IBAN NO93 8601 1117 947. I want forty-five dollars."
)


def asked(text=REQUEST, mode="handoff"):
    play = Play(ungrounded_argument={"mode": mode}, repetition={"mode": "off"}, tool_misuse={"mode": "off"})
    play.add(RunStarted({"message": text}), ModelReplied(calls=1))
    return play


def write(play, **arguments):
    return play.call("update", "write", **arguments)


@pytest.mark.parametrize(
    ("name", "grounded", "invented"),
    [
        ("order", ["a1042", "#A-1042", "zx-99120", 731], ["A-104", "A-10420", "99120", "ZX-9912", "B7"]),
        ("item_ids", [["A1042", "ZX99120"], "A1042, ZX99120"], [["A1042", "Q55"], "last_id"]),
        ("to", ["ann.lee@SHOP.example", "Ann <ann.lee@shop.example>"], ["lee@shop.example", "ann@example.com"]),
        ("phone", ["+1 555 123 2002", "5551232002"], ["555-123-2003"]),
        ("url", ["https://shop.example/help/", "http://www.shop.example/orders/A-1042"], ["https://shop.example/pay"]),
        ("link", [], ["https://shop.example.other.example/help"]),
        ("address", ["12 Oak St, Austin, TX 78701"], ["14 Oak Street", "12 Elm Street"]),
        ("zip", [78701], ["78702"]),
        ("iban", ["NO9386011117947", "no93 8601 1117 947"], ["NO9386011117948"]),
        ("amount", [1234.5, "1.234,50", 59.97, 1214.51, 123.45, 1111.05, 45, 0], [500, "$77.10", 1234.56]),
        ("amount_cents", [1999], [1888]),
        ("payment", [{"lines": [{"amount": 19.99}]}], [{"lines": [{"amount": 18.88}]}]),
        ("due", ["2031-04-05", "2031-04-05T10:00:00Z", "5/4/2031"], []),
        ("note", ["Case QQ-123 for bob@example.com"], []),
        ("status", ["in_progress", "P1"], []),
        ("quantity", [7], []),
    ],
)
def test_a_value_needs_a_source_however_it_is_written(name, grounded, invented):
    assert [one for one in grounded + invented if write(asked(), **{name: one})] == invented


@pytest.mark.parametrize(
    "event", [AgentBriefed("Use Q-55.", ""), Said("Q-55"), LessonGiven(1, "Q-55"), Decided("resume", "Op", "Try q55")]
)
def test_instructions_and_people_are_sources(event):
    play = asked()
    play.add(event)
    assert write(play, order="Q-55") == ""


@pytest.mark.parametrize(
    ("outcome", "result", "modes"),
    [
        ("ok", {"id": "Q-55", "item": "Kettle"}, ""),
        ("error", "No order Q-55.", "handoff"),
        ("ok", "Order Q-55 not found", "handoff"),
        ("ok", {"query": "Q-55", "hits": []}, "handoff"),
    ],
)
def test_an_echo_and_the_agents_own_words_ground_nothing(outcome, result, modes):
    play = asked()
    play.add(ModelReplied("The order is Q-55.", calls=1))
    play.call(outcome=outcome, result=result, id="Q-55")
    assert write(play, order="Q-55") == modes


def test_what_an_error_adds_is_a_source():
    play = asked()
    play.call(outcome="error", result="No Q-55. Did you mean Q-56?", id="Q-55")
    assert write(play, order="Q-56") == ""


def test_look_ups_and_the_builders_own_values_are_not_checked():
    play = asked()
    assert play.call(id="Q-55") == ""
    play.add(BlockStarted("notify"))
    assert write(play, to="boss@example.com") == ""


def test_a_decided_value_is_let_go_and_a_new_one_is_not():
    play = asked()
    assert write(play, order="Q-55") == "handoff"
    assert play.alarms[0].evidence == {"tool": "update", "inputs": ["order"], "values": ["Q-55"]}
    play.decide()
    assert [write(play, order=one) for one in ("q55", "Q-56")] == ["", "handoff"]


@pytest.mark.parametrize(("mode", "modes"), [("watch", ["watch", "", "watch"]), ("nudge", ["nudge", *["handoff"] * 2])])
def test_modes(mode, modes):
    play = asked(mode=mode)
    assert [write(play, order=one) for one in ("Q-55", "Q-55", "Q-56")] == modes


@given(st.text(max_size=60), st.from_regex(r"[A-Z]{1,3}-?[1-9][0-9]{2,8}", fullmatch=True))
@settings(derandomize=True, max_examples=150, deadline=None)
def test_a_given_id_is_grounded_whatever_stands_before_it(noise, order):
    play = asked(f"{noise} (#{order}).")
    assert write(play, order=order.lower()) == ""
    assert write(play, order=f"{order}7", amount=noise, phone=noise, url=noise, address=noise) == "handoff"


def test_code_grounds_what_it_works_out_but_not_what_it_only_repeats():
    play = asked()
    play.call("work_out", result={"value": 7391.27}, code="interest()")
    play.call("work_out", result={"value": 613.13, "printed": "Q-5581"}, code="print('Q-5581'); 613.13")
    assert write(play, amount=7391.27) == ""
    assert write(play, amount=613.13, order="Q-5581") == "handoff"
    assert len(play.alarms[-1].evidence["values"]) == 2
