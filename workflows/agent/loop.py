"""The plan-and-act loop. It keeps no state of its own: each pass reads what to do next from the journal."""

from workflows.agent.asking import ASK_PERSON, choices
from workflows.agent.lessons.giving import Shelf
from workflows.agent.skills.pipeline import Skills
from workflows.agent.turn import take_turn
from workflows.engine.active import ActiveRun, Failure
from workflows.engine.calls import is_cleared, make_call
from workflows.engine.events import CallFinished
from workflows.engine.guard import Answering
from workflows.engine.state import Call


def work(active: ActiveRun, skills: Skills) -> str:
    """Returns the agent's answer."""
    visit = active.visit
    if visit.answer is not None and visit.is_answer_approved:
        return visit.answer
    lessons = Shelf(active)
    while True:
        if visit.open_calls:
            _act(active, visit.open_calls[0], skills)
        elif visit.answer is None:
            _think(active, skills, lessons)
        elif _may_answer(active, skills):
            return visit.answer


def _think(active: ActiveRun, skills: Skills, lessons: Shelf) -> None:
    def prepare() -> None:
        lessons.give_what_is_due()
        skills.prepare_turn()

    try:
        take_turn(
            active,
            skills.model(),
            skills.tools,
            choices(None),
            prepare=prepare,
            tidy=skills.tidy,
            answered=skills.after_answer,
        )
    except Failure as failure:
        if not skills.recover_from(failure):
            raise


def _may_answer(active: ActiveRun, skills: Skills) -> bool:
    active.listen()  # the requester may have said more
    skills.check_answer()
    if active.visit.answer is None:
        return False
    alarm = active.consult(Answering(active.visit.answer), can_nudge=True)
    if alarm and alarm.mode == "handoff":
        active.pause(alarm, ("approve", *choices(None)))
    return alarm is None


def _act(active: ActiveRun, call: Call, skills: Skills) -> None:
    plan = call.plan
    if fault := plan.fault or skills.objection(call):
        is_put_off = active.visit.answer is not None  # for a question to the requester
        active.add(CallFinished(plan.call, "skipped" if is_put_off else "error", fault))
        if plan.fault and not plan.skill:
            skills.after_call(call)
    elif plan.tool == ASK_PERSON.name and not plan.skill:
        active.hand_off("asked", "The agent asked for a person.", choices(call), plan.call)
    elif not plan.skill:
        tool, after = skills.equip(call), skills.after_call
        make_call(active, call, tool, choices(call), can_nudge=True, improve=skills.improve, abandoned=after)
        if call.end and call.end.outcome != "skipped":
            after(call)
    else:
        may_go_on = bool(call.inner) or is_cleared(active, call, choices(call), can_nudge=True)
        if may_go_on and (result := skills.carry_out(call)):
            active.add(CallFinished(plan.call, result.outcome, result.value))
