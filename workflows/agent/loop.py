"""The plan-and-act loop. It keeps no state of its own: each turn reads from the journal what is left to do."""

from dataclasses import replace
from functools import partial

from workflows.agent.ask_person import ANSWER_CHOICES, ASK_PERSON, decision_choices
from workflows.agent.lessons.provider import LessonProvider
from workflows.agent.model_request import check_before_request, plan_call, record_reply, request_reply
from workflows.agent.skills.attention_filter import AttentionFilter
from workflows.agent.skills.base import RunningAgent
from workflows.agent.skills.calibration import Calibration
from workflows.agent.skills.context_management import ContextManagement
from workflows.agent.skills.failure_recovery import FailureRecovery
from workflows.agent.skills.resource_selection import ResourceSelection
from workflows.engine.active import BlockFailure
from workflows.engine.call import Call
from workflows.engine.calls import is_cleared, make_call, skip_if_repeated
from workflows.engine.events import CallFinished, ToolsOffered
from workflows.engine.fixed_inputs import ask_for_requester
from workflows.engine.guard import Answering
from workflows.lib.result import Result
from workflows.llm.messages import ToolCall
from workflows.tools.kinds import build_tool


def run_agent(agent: RunningAgent) -> str:
    """Take turns until the agent has an answer that may go out, and return it."""
    visit = agent.active.visit
    answer = visit.answer if visit.is_answer_approved else None
    if answer is None:
        lessons = LessonProvider(agent.active)
        while (answer := take_turn(agent, lessons)) is None:
            pass
    return answer


def take_turn(agent: RunningAgent, lessons: LessonProvider) -> str | None:
    """Take one turn: ask the model, make its calls, check its answer. Returns the answer if that may go out.

    Any step may hand the run off, which raises. After a pause or a crash, the steps that are done are skipped.
    The skills are asked in the order of SKILLS, which catalogue.py explains.
    """
    active, visit, skills = agent.active, agent.active.visit, agent.skills
    calibration, recovery = agent.find(Calibration), agent.find(FailureRecovery)
    attention_filter, context_management = agent.find(AttentionFilter), agent.find(ContextManagement)

    if not visit.open_calls and visit.answer is None:
        try:
            # 1. Build the request. The budget comes last, because it counts what all the others have added.
            check_before_request(active, decision_choices(None))
            lessons.give_due_lessons()
            for skill in skills:
                skill.before_turn()
            _offer_tools(agent)
            if attention_filter:
                attention_filter.update_cue()
            if context_management:
                context_management.fit_to_budget()

            # 2. Ask the model, and journal its calls or its answer. A failed request is repeated in the next turn.
            if reply := request_reply(
                active, recovery.current_model() if recovery else agent.model, decision_choices(None)
            ):
                text = calibration.strip_markers(reply.event.text) if calibration else None
                record_reply(active, reply, agent.tools, text)
                if calibration and not reply.calls:
                    calibration.rate_answer(reply.event.text)
        except BlockFailure as failure:
            # The model stayed unusable. A request that was too long is shortened before another model is tried.
            is_shorter = context_management and context_management.shrink_after(failure)
            if not (is_shorter or (recovery and recovery.switch_model_after(failure))):
                raise

    # 3. Make the calls, one at a time. A chain or a fallback adds calls of its own meanwhile.
    while visit.open_calls:
        call = visit.open_calls[0]
        if call.plan.is_unfilled:
            _plan_again_if_verified(agent, call)
        plan, is_new = call.plan, not (call.approved or call.started or call.has_child or call.inner)
        # Repeats come first, or a person could approve one over some other objection, never told that it was made.
        if is_new and not plan.fault and skip_if_repeated(active, call, decision_choices(call)):
            continue
        if refusal := plan.fault or (_check_call(agent, call) if is_new else ""):
            is_put_off = visit.answer is not None  # for a question to the requester
            active.add(CallFinished(plan.call, "skipped" if is_put_off else "error", refusal))
            if plan.fault and not plan.skill:
                _after_call(agent, call)
        elif plan.skill:
            owner = next(skill for skill in skills if skill.name == plan.skill)
            may_go_on = bool(call.inner) or is_cleared(active, call, decision_choices(call), can_nudge=True)
            if may_go_on and (result := owner.run_own_tool(call)):
                active.add(CallFinished(plan.call, result.outcome, result.value))
        elif plan.tool == ASK_PERSON.name:
            active.hand_off("asked", "The agent asked for a person.", decision_choices(call), plan.call)
        elif recovery and (selection := agent.find(ResourceSelection)) and selection.withholds(call):
            recovery.fall_back_unsent(call)
        else:
            tool = agent.tools[plan.tool]
            for skill in skills if plan.effect == "read" else ():
                tool = skill.tool_for_read(call, tool)
            # The engine asks the guard, sends the call and journals it, and runs these two hooks at its safe points.
            revise, after = partial(_revise_read, agent), partial(_after_call, agent)
            choices = decision_choices(call)
            make_call(active, call, tool, choices, build_tool, can_nudge=True, improve=revise, abandoned=after)
            if call.end and call.end.outcome != "skipped":
                _after_call(agent, call)

    # 4. Check the answer, which each skill may send back or replace. Calibration comes last: it asks a person at
    # once, and no skill checks what a person has approved.
    if visit.answer is None:
        return None
    active.listen()  # the requester may have said more
    for skill in skills:
        if visit.answer is not None:
            skill.check_answer(visit.answer)
    if calibration and visit.answer is not None:
        calibration.hold_if_unsure(visit.answer)

    # 5. Put the answer to the guard.
    if visit.answer is None:
        return None
    alarm = active.consult(Answering(visit.answer), can_nudge=True)
    if alarm and alarm.mode == "handoff":
        active.pause(alarm, ANSWER_CHOICES)
    return None if alarm else visit.answer


def _plan_again_if_verified(agent: RunningAgent, call: Call) -> None:
    """Ask for the requester that the call's fixed inputs lack, which may release the run, and then fill them in."""
    ask_for_requester(agent.active, agent.tools[call.plan.tool])
    again = plan_call(agent.active, ToolCall("", call.plan.tool, call.plan.arguments), agent.tools)
    if not again.is_unfilled:
        agent.active.add(replace(again, call=call.plan.call, within=call.plan.within))


def _offer_tools(agent: RunningAgent) -> None:
    """Let the skills choose the tools that the model is shown, and journal them if they have changed."""
    tools, context = list(agent.tools.values()), agent.active.visit.context
    for skill in agent.skills:
        tools = skill.offer_tools(tools)
    if (definitions := [tool.definition() for tool in tools]) != context.tools:
        new = [definition for definition in definitions if context.definitions.get(definition["name"]) != definition]
        agent.active.add(ToolsOffered([tool.name for tool in tools], new or None))


def _check_call(agent: RunningAgent, call: Call) -> str:
    """The first skill's reason to refuse the call, or empty."""
    return next(filter(None, (skill.check_call(call) for skill in agent.skills)), "")


def _revise_read(agent: RunningAgent, call: Call, result: Result) -> Result:
    """Pass the result of a read through every skill, before it is journalled."""
    for skill in agent.skills:
        result = skill.revise_read(call, result)
    return result


def _after_call(agent: RunningAgent, call: Call) -> None:
    """Tell every skill that a call of a builder's tool has ended, or was abandoned."""
    for skill in agent.skills:
        skill.after_call(call)
