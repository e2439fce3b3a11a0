import pytest

from accounts.models import AuditEntry
from accounts.refusal import Conflict, Refused
from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.builder.trials import cases, reruns
from workflows.builder.trials.draft_runs import start_test
from workflows.builder.trials.results import case_results, publish_if_passed
from workflows.engine import journal
from workflows.graph.file import read_workflow
from workflows.models import usage
from workflows.resources.tables.changes import create_table
from workflows.runner.advance import advance
from workflows.starts.chats import continue_conversation

ECHO = chain(block("end", output="{{start.message}}"))


@pytest.fixture
def user(signed_in):
    return signed_in("builder").user


@pytest.mark.django_db(transaction=True)
def test_a_case_keeps_its_chat_and_counts_only_for_the_draft_that_it_passed_on(user):
    workflow = drafts.publish(drafts.create_workflow(read_workflow(ECHO), by=user).pk, by=user).workflow
    history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    turn = {"conversation": "a", "verified": {"id": "C-1"}, "key": "", "by": user}
    advance((first := continue_conversation(workflow, {"message": "Hello"}, **turn)).pk)
    first.refresh_from_db()
    history[1]["content"] = first.output
    run = continue_conversation(workflow, {"message": "Again"}, **turn)
    with pytest.raises(Conflict, match="still going"):
        cases.save_case(run, by=user)
    advance(run.pk)
    run.refresh_from_db()
    case = cases.save_case(run, by=user)
    reruns.run_cases(workflow.pk, by=user)
    case.refresh_from_db()
    advance(case.rerun_id)
    assert journal.read(case.rerun_id)[0].event.history == history
    assert journal.read(case.rerun_id)[0].event.requester == {"id": "C-1"}
    assert [result.status for result in case_results(workflow)] == ["passed"]
    assert [result.status for result in case_results(drafts.duplicate_workflow(workflow, by=user))] == ["untried"]

    drafts.save_draft(workflow.pk, read_workflow(chain(block("end", output="Other"))))
    with pytest.raises(Refused, match="no result for this draft"):
        publish_if_passed(workflow.pk, by=user)
    assert publish_if_passed(workflow.pk, by=user, anyway=True).number == 2
    assert AuditEntry.objects.get(action="workflow.published_anyway").actor == user.name


def test_tests_share_a_version_while_the_draft_stands_and_hold_on_to_no_table(user):
    create_table("Orders", ["order"], by=None)
    finder = {"kind": "table_find", "name": "find", "table": "Orders", "match": ["order"]}
    workflow = drafts.create_workflow(read_workflow(ECHO | {"actions": [finder]}), by=user)

    def version_tested():
        return start_test(workflow.pk, {"message": "Hi"}, by=user, simulate=True).version

    first = version_tested()
    assert version_tested() == first and first.number is None
    assert usage.workflows_using("table", "Orders") == []
    drafts.save_draft(workflow.pk, read_workflow(ECHO))
    assert version_tested() != first
