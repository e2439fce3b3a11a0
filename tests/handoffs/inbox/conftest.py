import pytest

from handoffs.models import Handoff
from tests.support.files import block, chain
from workflows.engine.events import BlockStarted, Paused, RunStarted
from workflows.engine.journal import Journal
from workflows.models import Run, Version, Workflow


@pytest.fixture
def open_case(db):
    """Opens a case as the engine does, by committing a pause, and then gives it these fields."""
    versions = {}

    def open_one(question="May I?", request="Order A17", file=None, events=None, **fields):
        file = file or chain(block("ask", question="May I?"), block("end", output="Done"))
        if file["name"] not in versions:
            workflow = Workflow.objects.create(name=file["name"], draft=file)
            versions[file["name"]] = Version.objects.create(workflow=workflow, number=1, content=file)
        version = versions[file["name"]]
        run = Run.objects.create(workflow=version.workflow, version=version, request=request)
        journal = Journal(run, [])
        asks = [BlockStarted("ask"), Paused("asked", question, ["approve", "reject", "cancel"])]
        for event in (RunStarted({"message": request}), *(events or asks)):
            journal.add(event)
        journal.commit()
        run.handoffs.update(**{"due_at": None} | fields)
        return Handoff.objects.get(run=run)

    return open_one
