"""Runs in this process's database, which no worker will touch."""

from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.graph.file import read_workflow
from workflows.runner.runs import start_run


def queued_run(by):
    workflow = drafts.create_workflow(read_workflow(chain(block("start"), block("end", output="Thanks."))), by=by)
    drafts.publish(workflow.pk, by=by)
    workflow.refresh_from_db()
    return start_run(workflow, {"message": "Hello"}, by=by)
