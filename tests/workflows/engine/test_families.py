"""Parents and children in this process, one step at a time."""

import pytest

from accounts.refusal import Refused
from handoffs.cases.case import load_case
from handoffs.models import Handoff
from handoffs.summary.summary import summarise
from tests.support.files import block, chain
from workflows.blocks import for_each
from workflows.builder import drafts
from workflows.engine import journal
from workflows.engine.events import (
    AgentBriefed,
    BlockStarted,
    CallFinished,
    CallPlanned,
    Decided,
    ModelReplied,
    RunRecovered,
    RunStarted,
    WriteStarted,
)
from workflows.graph.file import read_workflow
from workflows.models import Run
from workflows.runner.advance import MAX_RECOVERIES, advance
from workflows.runner.decisions import apply_decision
from workflows.runner.runs import cancel_locked_run, create_run, start_run

pytestmark = pytest.mark.django_db
END = block("end", output="Done")


def published(*blocks, **more):
    workflow = drafts.create_workflow(read_workflow(chain(*blocks, **more)), by=None)
    return drafts.publish(workflow.pk, by=None).workflow


def at_work():
    return list(Run.objects.filter(status="queued").exclude(due_at=None).order_by("pk"))


def work_to_rest():
    """Returns the most runs that were at work at one time."""
    most = 0
    while runs := at_work():
        most = max(most, len(runs))
        advance(runs[0].pk)
    return most


def state_of(run):
    return journal.fold(journal.read(run.pk))


def write_into(run, *events):
    with journal.locked(run.pk) as opened:
        for event in events:
            opened.add(event)
        opened.commit()


def decide(run, action):
    with journal.locked(run.pk) as opened:
        apply_decision(opened, Decided(action, "Operator"))


def cancel(run):
    with journal.locked(run.pk) as opened:
        cancel_locked_run(opened, "Cancelled.")


def nested(*body):
    return published(
        block("each", "for_each", items="{{start.items}}", at_once=1),
        block("inner", "for_each", items="{{each.item}}", at_once=1),
        *body,
        beside=[block("group", "end", output="Done"), block("all", "end", output="{{each.count}}")],
        links=[("inner", "done", "group"), ("each", "done", "all")],
    )


def test_an_item_keeps_its_place_while_its_own_runs_are_at_work():
    run = start_run(nested(END), {"items": [[1, 2], [3, 4], [5]]}, by=None)
    assert work_to_rest() == 1
    assert state_of(run).ended.output == 3


def test_an_item_whose_own_runs_wait_holds_up_no_other():
    run = start_run(nested(block("wait"), END), {"items": [[1], [2], [3]]}, by=None)
    work_to_rest()
    assert Run.objects.filter(waits_for="time").count() == 3
    for item in run.children.all():
        cancel(item)
    work_to_rest()
    assert state_of(run).ended.output == 3


def test_cancelling_an_item_whose_own_run_is_at_work_frees_its_place():
    run = start_run(nested(END), {"items": [[1], [2]]}, by=None)
    advance(run.pk)
    (first,) = at_work()
    advance(first.pk)
    cancel(first)
    work_to_rest()
    assert state_of(run).ended.output == 2


def test_a_workflow_marked_as_reading_that_wrote_and_stopped_is_not_run_again_unasked():
    inner = published(block("http", url="https://shop.example/"), END, name="Inner")
    tool = {"kind": "workflow", "name": "check", "workflow": str(inner.key), "effect": "read"}
    file = chain(block("agent", task="Go", tools=["check"]), END, actions=[tool])
    workflow = drafts.create_workflow(read_workflow(file), by=None)
    workflow.published = workflow.versions.create(number=1, content=workflow.draft)
    run = start_run(workflow, {"message": "Hi"}, by=None)
    calls = [CallPlanned(name, "check", {"message": "Hi"}) for name in ("first", "again")]
    write_into(run, BlockStarted("agent"), AgentBriefed("", "Go"), ModelReplied(calls=2), *calls)
    advance(run.pk)
    child = run.children.get()
    write_into(child, BlockStarted("http"), CallPlanned("http.1", "HTTP action", {}, "write"), WriteStarted("http.1"))
    cancel(child)
    advance(run.pk)
    assert run.children.count() == 1
    assert state_of(run).pause.kind == "unknown_outcome"
    assert state_of(run).calls["first"].end.result == f"Run {child.pk} did not finish."


def test_items_that_would_each_copy_too_much_go_to_a_person(monkeypatch):
    monkeypatch.setattr(for_each, "MAX_COPIED_LENGTH", 1000)
    workflow = published(
        block("each", "for_each", items="{{start.items}}"),
        block("end", output="{{start.text}}"),
        beside=[block("all", "end", output="Done")],
        links=[("each", "done", "all")],
    )
    run = start_run(workflow, {"items": [1, 2, 3], "text": "x" * 400}, by=None)
    advance(run.pk)
    assert "gets a copy" in state_of(run).pause.reason
    assert not run.children.exists()


def test_a_wait_that_is_tried_again_after_crashes_still_waits():
    run = start_run(published(block("wait"), END), {"message": "Hi"}, by=None)
    write_into(run, BlockStarted("wait"), *[RunRecovered()] * MAX_RECOVERIES)
    advance(run.pk)
    decide(run, "resume")
    advance(run.pk)
    assert Run.objects.get().waits_for == "time"


def test_the_row_of_an_unfinished_item_gives_out_nothing_of_an_inner_list():
    reply = CallFinished("http.1", "ok", [{"customer": "Ann", "margin": "61%"}])
    workflow = published(
        block("http", url="https://shop.example/", effect="read"),
        block("each", "for_each", items="{{http.result}}"),
        END,
        beside=[block("all", "end", output="{{each.results}}")],
        links=[("each", "done", "all")],
    )
    run = start_run(workflow, {"message": "Hi"}, by=None)
    write_into(run, BlockStarted("http"), CallPlanned("http.1", "HTTP action", {}), reply)
    advance(run.pk)
    cancel(item := run.children.get())
    work_to_rest()
    assert state_of(run).ended.output == [{"Item": "Number 1", "Did not finish": f"Run {item.pk} was cancelled."}]


def test_a_workflow_that_changes_things_cannot_be_published_as_a_tool_that_only_reads():
    inner = published(block("http", url="https://shop.example/"), END, name="Inner")
    tool = {"kind": "workflow", "name": "check", "workflow": str(inner.key), "effect": "read"}
    with pytest.raises(Refused, match="runs a workflow that changes things"):
        published(block("agent", task="Go", tools=["check"]), END, actions=[tool])


def test_a_case_in_a_chat_does_not_speak_for_its_earlier_turns():
    history = [{"role": "user", "content": "Refund it."}, {"role": "assistant", "content": "Done."}]
    workflow = published(block("ask", question="Fine?", answer="text"), END)
    advance(create_run(workflow.published, RunStarted({"message": "Thanks"}, history)).pk)
    assert (
        summarise(load_case(Handoff.objects.get()), "").none_done == "Nothing has been changed since this chat message."
    )
