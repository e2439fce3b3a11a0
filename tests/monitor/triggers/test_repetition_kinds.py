"""What is progress and what is not, beyond the plain loop."""

import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.triggers.repetition.normalize import digest, strip_volatile_fields
from tests.monitor.triggers.playing import Play
from workflows.engine.events import BlockStarted, CallFinished, CallPlanned, RunStarted
from workflows.engine.guard import Calling

HELD = ["", "", "", "handoff"]
ROW = {"title": "Returns", "text": "Anything may be sent back within 30 days."}


def strict(**more):
    return Play(repetition={"similar_mode": "handoff", **more})


def an_id(number):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))


def at(number):
    return f"2026-03-01T10:00:{number:02}.5Z"


@pytest.mark.parametrize(
    "result",
    [
        lambda n: {"status": "pending", "timestamp": n},
        lambda n: {"status": "pending", "meta": {"requestId": f"r{n}", "took_ms": n}},
        lambda n: {"status": "pending", "X-Request-ID": n},
        lambda n: {"status": "pending", "t": at(n), "ref": an_id(n), "clock": 1_790_000_000.5 + n},
        lambda n: {"rows": [ROW] * 500, "trace_id": n},
        lambda n: [ROW | {"fetched_at": n}, ROW],
        lambda n: [{"status": "pending", "updated_at": at(n)}],
        lambda n: f"Still pending as of {at(n)} (request id: x{n})",
        lambda n: f"Fri, 25 Dec 2026 09:22:{n:02} GMT: nothing yet, req_{n}ab",
        lambda n: "Pending. " * 1000 + an_id(n),
    ],
)
def test_a_new_timestamp_or_request_id_is_no_progress(result):
    play = Play()
    assert [play.call(result=result(n)) for n in range(4)] == HELD


@pytest.mark.parametrize(
    "result",
    [
        lambda n: {"percent": n, "timestamp": at(n)},
        lambda n: {"status": f"step {n}", "request_id": an_id(n)},
        lambda n: {"rows": [{"id": an_id(n)}]},
        lambda n: [{"timestamp": at(n)}, {"timestamp": at(n + 1)}],
        lambda n: {"eta": at(n)},
        lambda n: {"job_id": an_id(n)},
        lambda n: {"bytes": 1_600_000_000 + n},
        lambda n: {"date": f"2026-03-0{n + 1}"},
        lambda n: [ROW] * 900 + [n],
        lambda n: f"{at(n)} {n}% done",
        lambda n: f"{'x' * 3000} {n} {'x' * 3000}",
    ],
)
def test_a_real_change_is_progress(result):
    play = strict(tool_limit=3)
    assert [play.call(result=result(n)) for n in range(8)] == [""] * 8


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=8), inner, max_size=4),
    max_leaves=10,
)


@given(VALUES)
def test_whatever_surrounds_them_a_stamp_is_dropped_and_a_status_kept(data):
    def seen(status, n):
        return digest(strip_volatile_fields({"data": data, "status": status, "request_id": n, "when": at(n)}))

    assert seen("open", 1) == seen("open", 2) != seen("shut", 2)


def test_a_cycle_is_named_and_one_decision_covers_all_of_it():
    play = Play()
    assert [play.call(tool) for tool in ["get_order", "search"] * 3 + ["get_order"]] == [""] * 6 + ["handoff"]
    assert "(get order, then search)" in play.alarms[0].reason
    play.decide()
    assert play.call("search") == ""


def test_reading_again_after_a_write_is_no_loop_but_a_write_hides_none():
    play = Play()
    for number in range(6):
        assert (play.call("add_note", "write", text=number), play.call()) == ("", "")
    assert play.calls(3) == ["", "", "handoff"]


def test_marked_polling_is_no_loop_unless_it_keeps_failing():
    play = strict(tool_limit=3)

    def poll(outcome):
        play.add(call := CallPlanned(f"c{len(play.journal)}", "job", {}, polling=True))
        modes = play.ask(Calling(call))
        play.add(CallFinished(call.call, outcome, "pending"))
        return modes

    assert [poll("ok") for _ in range(20)] == [""] * 20
    assert [poll("error") for _ in range(4)] == HELD


def test_paging_is_no_loop_unless_every_page_is_the_same():
    play = strict(tool_limit=5)
    assert [play.call("search", q="kettles", page=n, result=[n]) for n in range(30)] == [""] * 30
    play = strict()
    assert [play.call("search", page=n, result=[1]) for n in range(4)] == HELD


def test_the_same_error_about_other_things():
    play = strict()
    assert [play.call(outcome="error", result=f"No order A{n}.", id=f"A{n}") for n in range(4)] == HELD
    assert play.alarms[0].evidence["pattern"] == "same error"
    play.decide()
    assert play.call(id="A9") == ""


@pytest.mark.parametrize("result", [lambda q: [], lambda q: {"query": q, "hits": [ROW | {"score": len(q)}]}])
def test_reworded_searches_that_bring_nothing_new(result):
    queries = ["refund policy", "getting money back", "returns", "sending it back", "refund rules"]
    play = strict()
    assert [play.call("search", query=q, result=result(q)) for q in queries[:4]] == HELD
    assert play.alarms[0].evidence["pattern"] == "reworded search"
    play = Play()
    assert [play.call("search", query=q, result=result(q)) for q in queries] == ["", "", "", "watch", ""]
    play = strict()
    assert [play.call("search", query=q, result=[q]) for q in queries] == [""] * 5


@pytest.mark.parametrize("result", [[], "available"])
def test_asking_about_other_days_is_no_rewording(result):
    play = strict()
    assert [play.call("search", q="dentist", day=f"2026-03-0{n}", result=result) for n in range(8)] == [""] * 8


def test_overuse_of_one_tool():
    play = strict(tool_limit=3)
    assert [play.call(id=n, result=n) for n in range(4)] == HELD
    play = strict(tool_limit=0)
    assert not any(play.call(id=n, result=n) for n in range(40))


def test_the_same_answer_is_counted_over_the_chat_and_calls_are_not():
    play = strict()
    play.calls(3)
    play.add(RunStarted({}, [{"role": "assistant", "content": "Please try again."}] * 3), BlockStarted("agent"))
    assert (play.call(), play.ask_to_answer("Sorry."), play.ask_to_answer("please try again")) == ("", "", "handoff")
    play.decide()
    assert play.ask_to_answer("Please try again.") == ""


def test_blocks_may_give_one_answer():
    play = strict()
    for number in range(5):
        play.add(BlockStarted(f"b{number}"))
        assert play.ask_to_answer("yes") == ""
