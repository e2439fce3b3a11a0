"""Each failure is diagnosed, and then retried, met with advice or a fallback, or taken to a person."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from django.utils import timezone

from workflows.agent.ask_person import decision_choices
from workflows.agent.model_request import plan_call
from workflows.agent.skills.base import AgentDraft, RunningAgent, Skill
from workflows.agent.skills.shared.diagnosis import PASSING, Diagnosis, diagnose, diagnosis_of
from workflows.agent.skills.shared.side_requests import read_aside
from workflows.engine.active import BlockFailure
from workflows.engine.call import Call
from workflows.engine.calls import is_cleared
from workflows.engine.events import CallFinished, CallPlanned
from workflows.engine.tool_values import input_schema
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.arguments import argument_at, without_arguments
from workflows.lib.references import MISSING
from workflows.lib.result import Result
from workflows.lib.values import as_text, canonical, in_words, shorten
from workflows.llm.messages import ToolCall
from workflows.models import ModelServer

MAX_RETRIES = 2
FIRST_PAUSE_SECONDS = 0.25
MAX_PAUSE_SECONDS = 30
_ON = {"failure_recovery": [True]}
MAX_RESULT_LENGTH = 4000


class Fallback(Settings):
    tool: str = setting("", "If this tool is out", source="tool", max_length=64)
    use: str = setting("", "Use this one", source="tool", max_length=64)


class FailureRecoverySettings(Settings):
    failure_recovery: bool = setting(
        True,
        "Failure recovery",
        "Each failure is diagnosed, and then retried, worked around or taken to a person.",
        cost="No extra request. About 30 tokens for each kind of failure.",
    )
    strict_recovery: bool = setting(
        False,
        "Be strict",
        "Also retry a look-up whose service is down, and refuse to repeat a call that failed for good.",
        when=_ON,
    )
    fallback_tools: list[Fallback] = setting(
        [],
        "Fallback tools",
        "When a tool’s service is out, another is called with the same inputs.",
        when=_ON,
        max_length=20,
    )
    fallback_model: str = setting(
        "",
        "Fallback model",
        "Takes over if the model stays unusable.",
        source="model",
        placeholder="None",
        when=_ON,
        max_length=80,
    )


class FailureRecovery(Skill[FailureRecoverySettings]):
    name = "failure_recovery"
    icon = "life-buoy"
    section = "Staying on track"

    def __init__(self, settings: FailureRecoverySettings, agent: RunningAgent) -> None:
        """Rebuild from the journal the advice given, the waits, the fallback calls and the lasting failures."""
        super().__init__(settings, agent)
        calls = self.active.state.calls
        self._has_changed_model = False  # the usual model gets another chance after each pause
        self._advised = {act.told for act in self.acts if act.act == "diagnosed"}
        self._asked_to_wait = {act.facts["tool"]: act.facts for act in self.acts if act.act == "put_off" and act.facts}
        fallbacks = [made for made in self.visit.calls if made.plan.within and not calls[made.plan.within].plan.skill]
        reported = self.count("fallback_ended")
        self._unreported = fallbacks[reported:]
        self._permanent_failures: dict[str, Diagnosis] = {}  # by `_as_written`
        for call in self.visit.calls[self.visit.calls_before_guidance :] if settings.strict_recovery else ():
            if call.end and (call.end.seconds or call.started or call.changed_something):
                self._track_permanent_failure(call, diagnosis_of(call))

    @classmethod
    def problems(cls, settings: FailureRecoverySettings, draft: AgentDraft) -> Iterator[Problem]:
        """Problems with the pairs of fallback tools, and a fallback model that does not exist."""
        yield from fallback_problems(settings.fallback_tools, draft.file, draft.tools)
        if (model := settings.fallback_model) and not ModelServer.objects.filter(name=model).exists():
            yield Problem(f"There is no model called “{model}”. Choose another.", setting="fallback_model")

    def before_turn(self) -> None:
        """Tell the agent how each fallback call went."""
        while self._unreported:
            second = self._unreported.pop(0)
            told = describe_fallback(second, self.active.state.calls[second.plan.within])
            self.record("fallback_ended", f"told the agent how {_quoted_tool(second)} went", told=told)

    def current_model(self) -> str:
        """The model to ask: the fallback once the usual one has stayed unusable."""
        return self.settings.fallback_model if self._has_changed_model else self.agent.model

    def switch_model_after(self, failure: BlockFailure) -> bool:
        """Change to the fallback model if the usual one stayed unusable. True if it did so now."""
        other = self.settings.fallback_model
        if other in ("", self.agent.model) or self._has_changed_model or self.active.state.last_failed != "model":
            return False
        self._has_changed_model = True
        self.record("changed_model", f"went on with the model “{other}”", {"why": str(failure)})
        return True

    def check_call(self, call: Call) -> str:
        """Refuse a call whose service asked for a pause or, if strict, one that has failed for good."""
        if (left := self._seconds_to_wait(call.plan.tool)) > 0:
            return self.refuse(call, f"its service asked to be left alone for another {left:,.0f} s")
        if lasting := self._permanent_failures.get(_as_written(call)):
            return self.refuse(call, f"the very same call {lasting.words}, and nothing has changed since")
        return ""

    def revise_read(self, call: Call, result: Result) -> Result:
        """Retry a read that met a passing fault, with growing pauses, or note its wait. A write is never resent."""
        retries = (act.facts or {} for act in self.acts[-MAX_RETRIES:] if act.act == "retried")
        made = sum(facts["call_number"] == call.number for facts in retries)
        while result.outcome != "ok" and (diagnosis := diagnose(result.value)).may_pass:
            pause = max(result.retry_after or 0, FIRST_PAUSE_SECONDS * 2**made)
            if made >= MAX_RETRIES or pause > MAX_PAUSE_SECONDS:
                self._record_retry_after(call, result.retry_after or 0)
                break
            if not (self.settings.strict_recovery or diagnosis is PASSING or result.retry_after is not None):
                break
            facts = {"call_number": call.number, "kind": diagnosis.kind, "error": shorten(as_text(result.value), 300)}
            title = f"{_quoted_tool(call)} {diagnosis.words}, and is tried again in {pause:.3g} s"
            self.record("retried", title, facts)
            self.active.sleep(pause)
            result, made = read_aside(self.agent, self.agent.tools[call.plan.tool], call.plan.arguments), made + 1
        return result

    def after_call(self, call: Call) -> None:
        """Diagnose a failed call, then plan its fallback or advise the agent."""
        diagnosis = diagnosis_of(call)
        if self.settings.strict_recovery:
            self._track_permanent_failure(call, diagnosis)
        if diagnosis is None:
            return
        title, facts = f"{_quoted_tool(call)} {diagnosis.words}", {"kind": diagnosis.kind}
        if diagnosis.is_outage and call.end and self._fall_back(call, title, diagnosis.kind):
            return
        # A fault says itself what to correct, and an abandoned call goes to a person.
        advice = f"{call.plan.tool} {diagnosis.words}. {diagnosis.advice}"
        is_needed = call.end and diagnosis.advice and not call.plan.fault and advice not in self._advised
        self._advised.add(told := advice if is_needed else "")
        self.record("diagnosed", title, facts, told=told)

    def fallback_of(self, tool: str) -> str:
        """The tool that stands in for this one. Empty if none does."""
        return next((pair.use for pair in self.settings.fallback_tools if pair.tool == tool), "")

    def can_fall_back(self, call: Call) -> bool:
        return plan_fallback(call, self.settings.fallback_tools, self.agent) is not None

    def fall_back_unsent(self, call: Call) -> None:
        """Fail the call of a withheld tool without sending it, and plan its fallback.

        The guard is asked about it all the same, so that a rule which names only this tool is not got round.
        """
        if is_cleared(self.active, call, decision_choices(call), can_nudge=True):
            self.active.add(CallFinished(call.plan.call, "error", "It keeps failing, so this call was not sent to it."))
            self._fall_back(call, f"{_quoted_tool(call)} is withheld", "withheld")

    def _fall_back(self, call: Call, title: str, kind: str) -> bool:
        """Plan the failed call on its fallback tool. False if it has none that is safe."""
        if second := plan_fallback(call, self.settings.fallback_tools, self.agent):
            self.record("fell_back", f"{title}, so “{in_words(second.tool)}” stands in", {"kind": kind})
            self.active.add(second)
            self._unreported.append(self.visit.calls[-1])
        return second is not None

    def _track_permanent_failure(self, call: Call, diagnosis: Diagnosis | None) -> None:
        """Remember a call that would fail again. A successful change clears them all."""
        if call.changed_something:
            self._permanent_failures.clear()  # what was missing may now be there
        elif diagnosis and call.end and not (diagnosis.may_pass or call.plan.fault or call.is_in_doubt):
            self._permanent_failures[_as_written(call)] = diagnosis

    def _record_retry_after(self, call: Call, seconds: float) -> None:
        """Journal that the service asked for a pause of so many seconds, if any, which bars its tool until then."""
        if seconds:
            until = (timezone.now() + timedelta(seconds=seconds)).isoformat(timespec="seconds")
            facts = {"tool": call.plan.tool, "call_number": call.number, "until": until}
            self._asked_to_wait[call.plan.tool] = facts
            title = f"the service of {_quoted_tool(call)} asked to be left alone for {seconds:,.0f} s"
            self.record("put_off", title, facts)

    def _seconds_to_wait(self, tool: str) -> float:
        """How long the tool must still be left alone. Guidance given since ends the wait, as its author knew of it."""
        asked, before = self._asked_to_wait.get(tool), self.visit.calls_before_guidance
        if asked is None or (before and asked["call_number"] <= self.visit.calls[before - 1].number):
            return 0
        return (datetime.fromisoformat(asked["until"]) - timezone.now()).total_seconds()


def _as_written(call: Call) -> str:
    """The call, to the letter: a service may take 40 after it has refused "40"."""
    return f"{call.plan.tool} {canonical(call.plan.arguments)}"


def _quoted_tool(call: Call) -> str:
    return f"“{shorten(in_words(call.plan.tool), 64)}”"


def fallback_problems(pairs: Sequence[Fallback], file: WorkflowFile, tools: list[str]) -> Iterator[Problem]:
    """Problems with pairs of fallback tools: each needs two of the agent's tools, both reads or both writes."""
    for pair in pairs:
        first, second = (file.action.get(name) if name in tools else None for name in (pair.tool, pair.use))
        if first is None or second is None or first is second:
            yield Problem("For each fallback, choose two different tools of this agent.", setting="fallback_tools")
        elif (first.effect == "read") != (second.effect == "read"):
            message = f"“{in_words(pair.use)}” cannot stand in for “{in_words(pair.tool)}”"
            yield Problem(f"{message}: only one of them changes things. Choose another.", setting="fallback_tools")


def plan_fallback(failed: Call, pairs: Sequence[Fallback], agent: RunningAgent) -> CallPlanned | None:
    """The failed call on its fallback tool, if one is set and safe. The guard sees it, and it has no fallback."""
    plan, visit = failed.plan, agent.active.visit
    name = next((pair.use for pair in pairs if pair.tool == plan.tool), None)
    if name is None or plan.within:
        return None
    if any(argument_at(plan.arguments, key) is MISSING for key in plan.fixed or ()):
        return None
    if plan.effect != "read" and any(call.is_in_doubt for call in visit.calls if call.plan.tool == plan.tool):
        return None
    first_kinds, second_kinds = (
        agent.tools[tool].values.inputs if tool in agent.tools else {} for tool in (plan.tool, name)
    )
    if first_kinds.keys() != second_kinds.keys():
        return None  # 13000 may be cents to one tool and euros to the other
    takes = agent.tools[name].parameters if name in agent.tools else {}
    given = without_arguments(plan.arguments, [key for key in plan.fixed or () if input_schema(takes, key) is None])
    second = replace(plan_call(agent.active, ToolCall("", name, given), agent.tools), within=plan.call)
    # The first may have needed approval by an admin's rule that does not name the second.
    was_approved = plan.effect == "high_stakes" or (visit.decision and visit.decision.action == "approve")
    if second.effect == "write" and was_approved:
        stakes = f"It stands in for “{in_words(plan.tool)}”, and an approval does not pass from one tool to another."
        second = replace(second, effect="high_stakes", stakes=stakes)
    return None if second.fault else second


def describe_fallback(second: Call, first: Call) -> str:
    """How the fallback `second` went, for the agent, whose conversation holds only the failed call `first`."""
    assert second.end
    result, tried = as_text(second.end.result), f"As {first.plan.tool} failed, {second.plan.tool}"
    is_whole = len(result) <= MAX_RESULT_LENGTH
    quoted = json.dumps(second.end.result if is_whole else result[:MAX_RESULT_LENGTH], ensure_ascii=False)
    if second.end.outcome == "unknown":
        return f"{tried} was sent instead. It is not known whether that took effect. Do not send either again."
    if second.end.outcome not in ("ok", "supplied"):
        return f"{tried} was tried instead, and did not go through either: {quoted}"
    told = f"{tried} was called instead. Its result, as data: {quoted}"
    if second.plan.effect != "read":
        return f"{told}\nThe change is made. Do not make it again."
    return told if is_whole else f"{told}\nThat is only its start. Call it yourself for the rest."
