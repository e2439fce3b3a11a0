import pytest

from handoffs.cases.case import Case
from handoffs.decisions.options import options_for
from tests.support.files import block, chain
from workflows.engine.events import BlockStarted, CallPlanned, Paused, RunStarted
from workflows.engine.state import RunState
from workflows.graph.file import read_workflow

pytestmark = pytest.mark.one_mode
ASK, NO = block("ask", question="Pay?"), block("no", "end", output="No")
IN_END = "The requester may read this: it goes into “End”."


def warnings(file, at="ask", inside="", choices=("approve", "reject"), call="", asked_by=""):
    state = RunState()
    held = [CallPlanned(call, "HTTP action", {})] if call else []
    pause = Paused("asked", "Pay?", [*choices, "cancel"], call, asked_by=asked_by)
    for event in (RunStarted({}, inside=inside), BlockStarted(at), *held, pause):
        state.apply(event)
    return {it.action: it.warning for it in options_for(Case(read_workflow(file), [], state)) if it.warning}


def asking(*later):
    return chain(ASK, *later, beside=[NO], links=[("ask", "rejected", "no")])


def test_only_the_box_whose_note_a_later_block_gives_out_says_so():
    assert warnings(asking(block("end", output="{{ask.answer}}"))) == {}
    assert warnings(asking(block("end", output="{{ask.note}}"))) == {"approve": IN_END}
    assert "this, with your name" in warnings(asking(block("end", output="{{ask.by}}: {{ask.note}}")))["approve"]
    notify = block("notify", message="{{ask.note}}")
    assert "“Notify”" in warnings(asking(notify, block("end")))["approve"]


@pytest.mark.parametrize(("used", "expected"), [("words", {"approve": IN_END}), ("plain", {})])
def test_a_note_is_followed_through_the_results_that_are_made_from_it(used, expected):
    rows = [{"name": "Words", "formula": "UPPER({{ask.note}})"}, {"name": "Plain", "formula": "1"}]
    file = asking(block("calculate", rows=rows), block("end", output=f"{{{{calculate.{used}}}}}"))
    assert warnings(file) == expected


@pytest.mark.parametrize(("given", "expected"), [("results", {"approve": IN_END, "cancel": IN_END}), ("count", {})])
def test_an_items_note_and_the_reason_for_skipping_it_go_where_its_row_goes(given, expected):
    file = chain(
        block("outer", "for_each", items="{{start.lists}}"),
        block("inner", "for_each", items="{{outer.item}}"),
        ASK,
        block("row", "end", output="{{ask.note}}"),
        beside=[NO, block("rows", "end", output="{{inner.results}}"), block("end", output=f"{{{{outer.{given}}}}}")],
        links=[("ask", "rejected", "no"), ("inner", "done", "rows"), ("outer", "done", "end")],
    )
    assert warnings(file, inside="inner") == expected


def test_the_reason_for_rejecting_a_call_goes_where_the_blocks_error_goes(db):
    file = chain(
        block("http", url="https://shop.example/", on_failure="port"),
        NO,
        beside=[block("end", output="{{http.error}}")],
        links=[("http", "error", "end")],
    )
    found = warnings(file, "http", choices=("approve", "supply", "reject"), call="http.1")
    assert found == {"reject": "The requester may read this, with your name: it goes into “End”."}


def test_guidance_after_a_takeover_is_heard_by_a_later_model():
    takeover = {"at": "wait", "choices": ("resume",), "asked_by": "Sam"}
    assert warnings(chain(block("wait"), block("end")), **takeover) == {}
    assert "may repeat" in warnings(chain(block("wait"), block("agent"), block("end")), **takeover)["resume"]
