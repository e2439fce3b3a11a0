"""Past cases like this one: stopped at the same place for the same cause, with a like request or a like reply."""

import hashlib
from dataclasses import dataclass

from accounts.models import User
from handoffs.cases.case import Case
from handoffs.models import Handoff
from handoffs.models.situation import Situation
from workflows.agent.lessons.similarity import (
    Terms,
    are_similar_replies,
    are_similar_requests,
    reply_terms,
    request_terms,
    similarity,
)
from workflows.agent.lessons.situation import call_behind_pause, reply_text, request_text
from workflows.lib.values import canonical, gist, shorten

SHOWN = 3
COMPARED = 200  # the latest with the same cause, so that the time does not grow with what is stored
LONGEST_WORDS = 300


@dataclass(frozen=True)
class _Marks:
    cause: str
    request: Terms
    reply: Terms


def remember(handoff: Handoff, case: Case, words: str) -> Situation:
    marks = _marks_of(handoff, case)
    return Situation.objects.create(
        handoff=handoff,
        cause=marks.cause,
        request_terms=" ".join(sorted(marks.request)),
        reply_terms=" ".join(sorted(marks.reply)),
        words=shorten(words, LONGEST_WORDS),
    )


def similar_to(handoff: Handoff, case: Case, user: User) -> list[Handoff]:
    """The most alike first and, among equals, the latest. Always three queries."""
    marks = _marks_of(handoff, case)
    # Who may see them is asked afterwards. Asked here, it could have the database read every case.
    latest = Situation.objects.filter(cause=marks.cause).order_by("-handoff_id")
    alike = []
    for pk, request, reply in latest.values_list("pk", "request_terms", "reply_terms")[:COMPARED]:
        asked, said = frozenset(request.split()), frozenset(reply.split())
        is_like = are_similar_replies(marks.reply, said) if marks.reply else are_similar_requests(marks.request, asked)
        if is_like and pk != handoff.pk:
            alike.append((similarity(marks.request, asked), pk))
    ranked = [pk for _, pk in sorted(alike, reverse=True)]
    visible = Handoff.objects.visible_to(user)
    allowed = set(visible.filter(pk__in=[handoff.pk, *ranked]).values_list("pk", flat=True))
    best = [pk for pk in ranked if pk in allowed][:SHOWN]
    cases = visible.select_related("situation", "decided_by", "run").defer("run__output").in_bulk([handoff.pk, *best])
    return [cases[pk] for pk in best if pk in cases]


def _marks_of(handoff: Handoff, case: Case) -> _Marks:
    visit, trouble = case.state.visits[-1], call_behind_pause(case.state)
    call = trouble or case.held
    if trouble:
        reply = reply_text(trouble)
    elif call and call.abandoned:
        reply = call.abandoned
    else:
        reply = case.pause.reason if handoff.kind == "errors" else ""
    cause = canonical([handoff.workflow_id, visit.block, handoff.kind, call.plan.tool if call else "", bool(reply)])
    return _Marks(
        hashlib.sha256(cause.encode()).hexdigest()[:32],
        request_terms(request_text(case.file, visit) or gist(case.state.input)),
        reply_terms(reply),
    )
