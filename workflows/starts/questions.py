"""A request's open question as its requester sees it. Handrail writes all of it, and no model does."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from workflows.graph.file import Action
from workflows.lib.region import Region
from workflows.lib.writing import label_of, written
from workflows.models import Run, requesters
from workflows.models.starts import EmailCode
from workflows.models.workspace import current_region
from workflows.runner.questions import OpenQuestion, open_question
from workflows.starts.changes import words_for_change


@dataclass(frozen=True)
class ShownInput:
    name: str
    label: str
    text: str


@dataclass(frozen=True)
class Confirmation:
    """A change that waits for the requester. Show `change` and each input's `label` and `text`, as plain text."""

    key: str
    change: str
    inputs: list[ShownInput]
    can_change: bool
    expires_at: datetime


@dataclass(frozen=True)
class CodeRequest:
    """`sent_to` is empty until the requester has given an address."""

    key: str
    sent_to: str


def question_for_requester(request: Run) -> Confirmation | CodeRequest | None:
    if (question := open_question(request)) is None:
        return None
    if question.asked.what == "confirmation":
        return _confirmation(question, current_region())
    address = EmailCode.objects.filter(run=request).values_list("address", flat=True).first()
    return CodeRequest(question.asked.key, address or "")


def _confirmation(question: OpenQuestion, region: Region) -> Confirmation:
    asked, arguments = question.asked, question.asked.arguments or {}
    action = question.run.version.file.action[asked.tool]
    inputs = [
        ShownInput(name, label_of(name), written(value, region) or "(empty)")
        for name, value in arguments.items()
        if value is not None and not _is_own_id(action, name, value)
    ]
    words = words_for_change(action, arguments, region)
    return Confirmation(asked.key, words, inputs, asked.can_change, datetime.fromisoformat(asked.until))


def _is_own_id(action: Action, name: str, value: Any) -> bool:
    """Whether Handrail filled it in with the id that it gave the requester, which tells them nothing."""
    return name in action.fixed_inputs and str(value).startswith(requesters.OWN_ID_PREFIX)
