"""Saving what an operator told an agent as a lesson."""

from django.db import transaction

from accounts.models import User
from accounts.refusal import Refused
from handoffs.case import Case, decision_lines
from handoffs.models import Handoff
from handoffs.models.situation import Situation
from workflows.agent.asking import ASK_PERSON
from workflows.agent.lessons.changes import propose
from workflows.engine.events import CallFinished, Decided
from workflows.lib.values import as_text
from workflows.models.lesson import Lesson


def teaching_in(handoff: Handoff, case: Case) -> str:
    """The decision's guidance, or its answer to the agent's question. Empty if there is nothing to teach."""
    if handoff.is_test or not handoff.decided_by_id or case.block.type != "agent":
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
