"""Who is asking, and how that is known. What someone merely types never counts.

The invariant: a request's verification is in the journal of its top-level run. Its parts copy it from there.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from workflows.engine import journal
from workflows.engine.active import ActiveRun
from workflows.engine.channels import requesters_channel
from workflows.engine.events import Event, RequesterAnswered, RequesterAsked, RequesterVerified, RunStarted
from workflows.engine.state import RunState
from workflows.graph.file import REQUESTER_FIELDS, REQUESTER_SOURCE, WorkflowFile
from workflows.lib.references import references_in
from workflows.lib.values import Json
from workflows.models import Connection, Run, requesters

NOT_VERIFIED = "Not verified"
# By `verified_by`. A new way of knowing needs a line here, and ids of its own: see `requesters.verified_id`.
HOW_KNOWN = {
    "api": "Vouched for by the program that sent the request",
    "account": "Signed in to Handrail",
    "email_code": "Verified by a code sent to their email",
    "account_and_email_code": "Signed in to Handrail, and their email verified by a code",
    "trial": "A builder trying the workflow as this person, who is not really verified",
    "test": "Chosen by a builder for this test, and not really verified",
}


@dataclass(frozen=True)
class Identity:
    """A verified requester's id, and any email and name, and how they are known. Both are empty if nobody is."""

    requester: Json | None = None
    verified_by: str = ""

    @classmethod
    def of(cls, state: RunState) -> "Identity":
        return cls(state.requester, state.verified_by)

    @property
    def who(self) -> str:
        """Their name, email and id for an operator. An id that Handrail gave would only repeat the others."""
        known = self.requester or {}
        given_id = "" if not known or known["id"].startswith(requesters.OWN_ID_PREFIX) else f"ID {known['id']}"
        return " · ".join(filter(None, (known.get("name"), known.get("email"), given_id)))

    def as_json(self) -> Json:
        known = {name: (self.requester or {}).get(name) for name in REQUESTER_FIELDS}
        return known | {"verified": bool(self.requester), "verified_by": self.verified_by or None, "how": self.how}

    @property
    def how(self) -> str:
        return HOW_KNOWN[self.verified_by] if self.requester else NOT_VERIFIED


def verified_requester(active: ActiveRun, fields: Collection[str] = ("id",)) -> Json | None:
    """The verified requester, or None if there is none. `fields` are those of id, email and name that are needed.

    If a code sent to their email would supply one of them, and the channel can ask, this releases the run instead.
    Its block runs again after the answer, so call it where nothing is lost by that: before a call is sent. A
    requester who is returned may still lack a field. One who declined is not asked again in this request.
    """
    state = active.state
    lacks_what_a_code_gives = not state.requester or ("email" in fields and not state.requester.get("email"))
    if lacks_what_a_code_gives and can_ask_for_code(active.run):
        follow_request(active)
        if not (state.has_declined_code or (state.requester or {}).get("email")) and mail_server():
            _wait_for_code(active)
    return state.requester


def requester_fields(templates: Iterable[object], file: WorkflowFile) -> set[str]:
    """Which of the requester's id, email and name these templates insert."""
    paths = (path.split(".") for text in templates if isinstance(text, str) for path in references_in(text))
    used = {path[1] for path in paths if path[0] == REQUESTER_SOURCE and len(path) > 1}
    return set() if REQUESTER_SOURCE in file.block else used


def can_ask_for_code(run: Run) -> bool:
    return requesters_channel(run).can_ask_for_code


def mail_server() -> Connection | None:
    """The connection that an admin chose for Handrail's own email. Without one, no code can be sent."""
    found: Connection | None = import_string(settings.HANDRAIL_MAIL_SERVER)()
    return found


def identity_of(run: Run) -> Identity:
    """Who the run's request is from, as far as is known by now."""
    return Identity.of(journal.fold(journal.read(run.family_id, only=(RunStarted, RequesterVerified))))


def follow_request(active: ActiveRun) -> None:
    """Journals in a part of a request that its requester has since been verified, or has declined to be."""
    run, state = active.run, active.state
    if run.parent_id and can_ask_for_code(run) and not (state.has_declined_code or "email" in (state.requester or {})):
        for event in code_outcome(run):
            active.add(event)


def code_outcome(run: Run) -> Sequence[Event]:
    """The event that settled the asking for a code in the run's request, if there is one yet."""
    lines = journal.read(run.family_id, only=(RequesterVerified, RequesterAnswered))
    return [
        event
        for event in (line.event for line in lines)
        if not isinstance(event, RequesterAnswered) or event.answer == "declined_code"
    ][:1]


def _wait_for_code(active: ActiveRun) -> NoReturn:
    def wake_if_settled_meanwhile() -> None:
        """Runs under the family's lock, which an answer takes too. The sweep wakes a run that is due."""
        if active.run.parent_id and code_outcome(active.run):
            Run.objects.filter(pk=active.run.pk).update(due_at=timezone.now())

    active.journal.with_next_commit(wake_if_settled_meanwhile)
    active.ask_requester(RequesterAsked("code"))
