import pytest

from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.graph.file import read_workflow


@pytest.fixture
def builder(signed_in):
    return signed_in("builder")


@pytest.fixture
def publish(builder):
    """Start, with these fields, then End. Given a `workflow`, it publishes a new version of that one."""

    def published(*fields, workflow=None):
        file = read_workflow(chain(block("start", fields=list(fields)), block("end", output="Thanks.")))
        workflow = drafts.save_draft(workflow.pk, file) if workflow else drafts.create_workflow(file, by=builder.user)
        drafts.publish(workflow.pk, by=builder.user)
        workflow.refresh_from_db()
        return workflow

    return published


@pytest.fixture
def act(builder):
    """Presses a button on the page "Share and start", and gives the page that follows."""

    def press(workflow, action, **more):
        return builder.post(f"/workflows/{workflow.pk}/starts/", {"action": action, **more}, follow=True)

    return press
