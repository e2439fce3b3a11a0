"""Operators may read a model's reasoning. Whoever came by a form or a webhook never does."""

import pytest

from tests.support.files import agent_file
from tests.support.mock import KEY, call, say
from tests.support.sharing import share_openly
from workflows.builder import drafts
from workflows.graph.file import read_workflow
from workflows.models import Entry, Run
from workflows.runner.advance import advance
from workflows.runner.runs import cancel_run

pytestmark = [pytest.mark.one_mode, pytest.mark.django_db(transaction=True)]
THOUGHT = "They seem cross"


@pytest.fixture(params=["form", "webhook"])
def ask(request, settings, mock, act, client):
    """Sends a request and advances its run. Gives the address at which its requester follows it."""
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, settings.OPENAI_MODEL = f"{mock.url}/v1", KEY, "mock"
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address]
    workflow = drafts.publish(drafts.create_workflow(read_workflow(agent_file(mock)), by=None).pk, by=None).workflow

    def send(*turns):
        mock.script(*turns)
        if request.param == "form":
            link = f"/form/{share_openly(workflow, 'form', None).key}/"
            address = client.post(link, {"input-message": "Where is A17?"})["Location"]
        else:
            shown = act(workflow, "webhook:secret").context
            sent = client.post(f"{shown['webhook_address']}?secret={shown['secret']}", {"message": "Where is A17?"})
            address = sent.json()["status_url"]
        advance(Run.objects.get().pk)
        assert THOUGHT in Entry.objects.get(type="model_replied").data["reasoning"]
        return address

    return send


def test_an_answer_comes_without_it(ask, client):
    shown = client.get(ask(say(f"<think>{THOUGHT}.</think>It ships.", reasoning_content=f"{THOUGHT}, very."))).text
    assert "It ships." in shown and THOUGHT not in shown


def test_so_does_word_that_a_person_has_the_request_or_has_stopped_it(ask, client, builder):
    address = ask(call("refund", order="A17") | {"reasoning_content": THOUGHT})
    assert Run.objects.get().status == "waiting"
    waiting = client.get(address)
    cancel_run(Run.objects.get(), by=builder.user)
    for page in (waiting, client.get(address)):
        assert page.status_code == 200 and THOUGHT not in page.text
