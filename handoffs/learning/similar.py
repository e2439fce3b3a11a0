"""Past cases like this one: stopped at the same place for the same cause, with a like request or a like reply."""

import hashlib
from dataclasses import dataclass

from accounts.models import User
from handoffs.cases.case import Case
from handoffs.models import Handoff
from handoffs.models.handoff import Situation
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

MAX_SHOWN = 3
MAX_COMPARED = 200  # the latest with the same cause, so that the time does not grow with what is stored
MAX_WORDS_LENGTH = 300


@dataclass(frozen=True)
class _Features:
    cause: str
    request: Terms
    reply: Terms


def save_situation(handoff: Handoff, case: Case, words: str) -> Situation:
    features = _similarity_features(handoff, case)
    return Situation.objects.create(
        handoff=handoff,
        cause=features.cause,
        request_terms=" ".join(sorted(features.request)),
        reply_terms=" ".join(sorted(features.reply)),
        words=shorten(words, MAX_WORDS_LENGTH),
    )


def find_similar_cases(handoff: Handoff, case: Case, user: User) -> list[Handoff]:
    """Return visible past cases, the most alike first and, among equals, the latest. Always three queries."""
    own = _similarity_features(handoff, case)
    # Who may see them is asked afterwards. Asked here, it could have the database read every case.
    latest = Situation.objects.filter(cause=own.cause).order_by("-handoff_id")
    alike = []
    for pk, request, reply in latest.values_list("pk", "request_terms", "reply_terms")[:MAX_COMPARED]:
        asked, said = frozenset(request.split()), frozenset(reply.split())
        is_like = are_similar_replies(own.reply, said) if own.reply else are_similar_requests(own.request, asked)
        if is_like and pk != handoff.pk:
            alike.append((similarity(own.request, asked), pk))
    ranked = [pk for _, pk in sorted(alike, reverse=True)]
    visible = Handoff.objects.visible_to(user)
    allowed = set(visible.filter(pk__in=[handoff.pk, *ranked]).values_list("pk", flat=True))
    best = [pk for pk in ranked if pk in allowed][:MAX_SHOWN]
    cases = visible.select_related("situation", "decided_by", "run").defer("run__output").in_bulk([handoff.pk, *best])
    return [cases[pk] for pk in best if pk in cases]


def _similarity_features(handoff: Handoff, case: Case) -> _Features:
    """Return a hash of where and why the run stopped, and the terms of its request and of the reply that stopped it."""
    visit, trouble = case.state.visits[-1], call_behind_pause(case.state)
    call = trouble or case.held
    if trouble:
        reply = reply_text(trouble)
    elif call and call.abandoned:
        reply = call.abandoned
    else:
        reply = case.pause.reason if handoff.kind == "errors" else ""
    cause = canonical([handoff.workflow_id, visit.block, handoff.kind, call.plan.tool if call else "", bool(reply)])
    return _Features(
        hashlib.sha256(cause.encode()).hexdigest()[:32],
        request_terms(request_text(case.file, visit) or gist(case.state.input)),
        reply_terms(reply),
    )
