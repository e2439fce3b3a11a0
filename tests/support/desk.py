"""A refund desk, and a requester who writes to it through the API."""

import uuid

from tests.support.files import action, agent_file
from tests.support.mock import call

ANN = {"id": "C-7001", "email": "ann@example.com", "name": "Ann"}
LIMIT = {"input": "amount", "amount": 100}
PARAMETERS = {"type": "object", "properties": {"order": {"type": "string"}, "amount": {"type": "number"}}}


def refund_action(mock, **more):
    return action(mock, "refund", "write", parameters=PARAMETERS, **more)


def desk(mock, settings=None, **of_refund):
    actions = [action(mock, "get_order"), refund_action(mock, **of_refund), action(mock, "set_address", "write")]
    return agent_file(mock, actions, **settings or {})


def refund(amount, order="A17"):
    return call("refund", order=order, amount=amount)


def paid(mock):
    return [sent["amount"] for sent in mock.calls("refund")]


class Conversation:
    def __init__(self, site, workflow, requester=ANN, key=""):
        self.site, self.workflow = site, workflow
        self.names = {"conversation": key or uuid.uuid4().hex, "requester": requester}

    def send(self, message="Please refund order A17."):
        return self.site.start(self.workflow, message, **self.names)
