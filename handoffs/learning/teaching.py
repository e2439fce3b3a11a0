"""What is kept of a person's decision: the run's label, a case to find again, and a lesson."""

from django.db import transaction

from accounts.models import User
from accounts.refusal import Refused
from handoffs.cases.case import Case, case_of, decision_lines
from handoffs.decisions.decide import Decision
from handoffs.learning.similar import remember
from handoffs.models import Handoff
from handoffs.models.situation import Situation
from handoffs.summary.words import brief
from monitor.learning.labels import note_handoff
from monitor.policies.tallies import count_opinion
from workflows.agent.ask_person import ASK_PERSON
from workflows.agent.lessons.changes import propose
from workflows.engine.events import CallFinished, Decided
from workflows.lib.values import as_text
from workflows.models.lesson import Lesson


def teaching_in(handoff: Handoff, case: Case) -> str:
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
    """A case gives one lesson, however often it is saved."""
    situation = Situation.objects.select_for_update().filter(pk=handoff.pk).first()
    if situation is None or not (words := teaching_in(handoff, case)):
        raise Refused("Only what a person told an agent can be saved as a lesson, and this decision has none of that.")
    if situation.lesson is None:
        situation.lesson = propose(handoff.run, case.state, words, by)
        situation.save(update_fields=["lesson"])
    return situation.lesson


def learn_from(handoff: Handoff, decision: Decision | None, by: User | None, **_: object) -> None:
    if handoff.is_test or decision is None or by is None:
        return
    if decision.needed is not None:
        count_opinion(handoff.workflow_id, handoff.kind, was_needed=decision.needed)
    case = case_of(handoff)
    given = next((one for one in (decision.guidance.strip(), decision.result, decision.output) if one), "")
    remember(handoff, case, given if isinstance(given, str) else brief(given, 300))

    # A step that the builder gave to a person, or a call approved as it stood, is no failing of the agent's.
    if not case.block_kind.asks_a_person:
        is_edited = case.held is not None and decision.arguments not in (None, case.held.plan.arguments)
        helped = decision.action != "approve" or is_edited or bool(decision.guidance.strip())
        note_handoff(handoff.run, needed=None if decision.needed and not helped else decision.needed, helped=helped)

    if decision.save_as_lesson and teaching_in(handoff, case):
        save_as_lesson(handoff, case, by)
