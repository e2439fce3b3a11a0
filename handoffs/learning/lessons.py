"""What is kept of a person's decision: the run's label, a case to find again, and a lesson."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from accounts.access import allow, current_user
from accounts.models import Role, User
from accounts.refusal import Refused
from handoffs.cases.access import visible_case
from handoffs.cases.case import Case, decision_lines, load_case
from handoffs.decisions.decide import Decision
from handoffs.learning.similar import save_situation
from handoffs.models import Handoff
from handoffs.models.handoff import Situation
from handoffs.summary.text import abbreviate
from monitor.learning.labels import record_handoff_opinion
from monitor.policies.tallies import count_opinion
from workflows.agent.ask_person import ASK_PERSON
from workflows.agent.lessons.changes import propose
from workflows.engine.events import CallFinished, Decided
from workflows.lib.values import as_text
from workflows.models.memories import Lesson


def lesson_text(handoff: Handoff, case: Case) -> str:
    """The decision's guidance, or its answer to the agent's question. Empty if there is nothing to teach."""
    if handoff.is_test or not handoff.decided_by_id or not case.block_kind.is_agent:
        return ""
    told = []
    for line in decision_lines(handoff):
        match event := line.event:
            case Decided() if event.guidance:
                told.append(event.guidance)
            case CallFinished(outcome="supplied") if case.held and case.held.plan.tool == ASK_PERSON.name:
                question = as_text(case.held.plan.arguments.get("question"))
                told.append(f"A person was asked “{question}” and answered: {as_text(event.result)}")
    return "\n".join(told)


@transaction.atomic
def save_as_lesson(handoff: Handoff, case: Case, by: User) -> Lesson:
    """Propose the decision's guidance as a lesson. A case gives one lesson, however often it is saved."""
    situation = Situation.objects.select_for_update().filter(pk=handoff.pk).first()
    if situation is None or not (words := lesson_text(handoff, case)):
        raise Refused("Only what a person told an agent can be saved as a lesson, and this decision has none of that.")
    if situation.lesson is None:
        situation.lesson = propose(handoff.run, case.state, words, by)
        situation.save(update_fields=["lesson"])
    return situation.lesson


def learn_from_decision(handoff: Handoff, decision: Decision | None, by: User | None, **_: object) -> None:
    """Record whether a person was needed, keep the case to find again, and propose a lesson if that was asked for."""
    if handoff.is_test or decision is None or by is None:
        return
    if decision.needed is not None:
        count_opinion(handoff.workflow_id, handoff.kind, was_needed=decision.needed)
    case = load_case(handoff)
    given = next((value for value in (decision.guidance.strip(), decision.result, decision.output) if value), "")
    save_situation(handoff, case, given if isinstance(given, str) else abbreviate(given, 300))

    # A step that the builder gave to a person, or a call approved as it stood, is no failing of the agent's.
    if not case.block_kind.asks_a_person:
        is_edited = case.held is not None and decision.arguments not in (None, case.held.plan.arguments)
        helped = decision.action != "approve" or is_edited or bool(decision.guidance.strip())
        record_handoff_opinion(
            handoff.run, needed=None if decision.needed and not helped else decision.needed, helped=helped
        )

    if decision.save_as_lesson and lesson_text(handoff, case):
        save_as_lesson(handoff, case, by)


@allow(Role.OPERATOR)
@require_POST
def save_lesson(request: HttpRequest, handoff_id: int) -> HttpResponse:
    handoff = visible_case(request, handoff_id)
    try:
        save_as_lesson(handoff, load_case(handoff), current_user(request))
        messages.success(request, "Saved as a lesson. The agent gets it once a builder has accepted it.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("case", handoff.pk)
