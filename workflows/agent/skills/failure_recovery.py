"""Each failure is diagnosed, and then retried, met with advice or a fallback, or taken to a person."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.utils import timezone

from workflows.agent.skills.aside import read_aside
from workflows.agent.skills.diagnosis import PASSING, Diagnosis, diagnose, diagnosis_of
from workflows.agent.skills.fallbacks import Fallback, account_of, fallback_problems, stand_in_for
from workflows.agent.skills.insisting import refuse
from workflows.agent.skills.skill import AgentAtWork, Skill
from workflows.engine.active import Failure
from workflows.engine.state import Call
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.values import as_text, in_words, shorten
from workflows.models import ModelServer

MOST_RETRIES = 2
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 30
_ON = {"failure_recovery": [True]}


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
        [], "Fallback tools", "When a tool’s service is out, another is called with the same inputs.", when=_ON, most=20
    )
    fallback_model: str = setting(
        "",
        "Fallback model",
        "Takes over if the model stays unusable.",
        source="model",
        placeholder="None",
        when=_ON,
        most=80,
    )


class FailureRecovery(Skill[FailureRecoverySettings]):
    name = "failure_recovery"
    label = "Failure recovery"
    icon = "life-buoy"
    section = "Staying on track"
    declares = FailureRecoverySettings

    def __init__(self, settings: FailureRecoverySettings, agent: AgentAtWork) -> None:
        super().__init__(settings, agent)
        calls = self.active.state.calls
        self._has_changed_model = False  # the usual model gets another chance after each pause
        self._advised = {act.told for act in self.acts if act.act == "diagnosed"}
        self._asked_to_wait = {act.facts["tool"]: act.facts for act in self.acts if act.act == "put_off" and act.facts}
        stand_ins = [one for one in self.visit.calls if one.plan.within and not calls[one.plan.within].plan.skill]
        reported = sum(act.act == "fallback_ended" for act in self.acts)
        self._stand_ins, self._unreported = stand_ins, stand_ins[reported:]
        self._lasting: dict[str, Diagnosis] = {}  # by signature
        for call in self.visit.calls[self.visit.calls_before_guidance :] if settings.strict_recovery else ():
            if call.end and (call.end.seconds or call.started or call.changed_something):
                self._remember(call, diagnosis_of(call))

    @classmethod
    def problems(
        cls, settings: FailureRecoverySettings, file: WorkflowFile, tools: list[str], instructions: str
    ) -> Iterator[Problem]:
        yield from fallback_problems(settings.fallback_tools, file, tools)
        if (model := settings.fallback_model) and not ModelServer.objects.filter(name=model).exists():
            yield Problem(f"There is no model called “{model}”. Choose another.", setting="fallback_model")

    def before_turn(self) -> None:
        while self._unreported:
            second = self._unreported.pop(0)
            told = account_of(second, self.active.state.calls[second.plan.within])
            self.note("fallback_ended", f"told the agent how {_named(second)} went", told=told)

    def choose_model(self, model: str) -> str:
        return self.settings.fallback_model if self._has_changed_model else model

    def recovers_from(self, failure: Failure) -> bool:
        other = self.settings.fallback_model
        if other in ("", self.agent.model) or self._has_changed_model or self.active.state.last_failed != "model":
            return False
        self._has_changed_model = True
        self.note("changed_model", f"went on with the model “{other}”", {"why": str(failure)})
        return True

    def repeats(self, call: Call) -> str:
        second = self._made_instead(call)
        return f"this change was already sent through {_named(second)}" if second else ""

    def objection(self, call: Call) -> str:
        if (left := self._left_to_wait(call.plan.tool)) > 0:
            return refuse(self, call, f"its service asked to be left alone for another {left:,.0f} s")
        if lasting := self._lasting.get(call.signature):
            return refuse(self, call, f"the very same call {lasting.words}, and nothing has changed since")
        return ""

    def improve(self, call: Call, result: Result) -> Result:
        """Only a read is ever sent again."""
        made = sum(
            act.act == "retried" and (act.facts or {})["call_number"] == call.number
            for act in self.acts[-MOST_RETRIES:]
        )
        while result.outcome != "ok" and (diagnosis := diagnose(result.value)).may_pass:
            pause = max(result.retry_after or 0, FIRST_PAUSE * 2**made)
            if made >= MOST_RETRIES or pause > LONGEST_PAUSE:
                self._put_off(call, result.retry_after or 0)
                break
            if not (self.settings.strict_recovery or diagnosis is PASSING or result.retry_after is not None):
                break
            facts = {"call_number": call.number, "kind": diagnosis.kind, "error": shorten(as_text(result.value), 300)}
            self.note("retried", f"{_named(call)} {diagnosis.words}, and is tried again in {pause:.3g} s", facts)
            self.active.sleep(pause)
            result, made = read_aside(self.agent, self.agent.tools[call.plan.tool], call.plan.arguments), made + 1
        return result

    def after_call(self, call: Call) -> None:
        diagnosis = diagnosis_of(call)
        if self.settings.strict_recovery:
            self._remember(call, diagnosis)
        if diagnosis is None:
            return
        title, facts = f"{_named(call)} {diagnosis.words}", {"kind": diagnosis.kind}
        if diagnosis.is_outage and (second := stand_in_for(call, self.settings.fallback_tools, self.agent)):
            self.note("fell_back", f"{title}, so “{in_words(second.tool)}” stands in", facts)
            self.active.add(second)
            self._stand_ins.append(self.visit.calls[-1])
            self._unreported.append(self.visit.calls[-1])
            return
        # A fault says itself what to correct, and an abandoned call goes to a person.
        advice = f"{call.plan.tool} {diagnosis.words}. {diagnosis.advice}"
        is_needed = call.end and diagnosis.advice and not call.plan.fault and advice not in self._advised
        self._advised.add(told := advice if is_needed else "")
        self.note("diagnosed", title, facts, told=told)

    def _remember(self, call: Call, diagnosis: Diagnosis | None) -> None:
        if call.changed_something:
            self._lasting.clear()  # what was missing may now be there
        elif diagnosis and call.end and not (diagnosis.may_pass or call.plan.fault or call.is_in_doubt):
            self._lasting[call.signature] = diagnosis

    def _put_off(self, call: Call, seconds: float) -> None:
        if seconds:
            until = (timezone.now() + timedelta(seconds=seconds)).isoformat(timespec="seconds")
            facts = self._asked_to_wait[call.plan.tool] = {
                "tool": call.plan.tool,
                "call_number": call.number,
                "until": until,
            }
            self.note("put_off", f"the service of {_named(call)} asked to be left alone for {seconds:,.0f} s", facts)

    def _left_to_wait(self, tool: str) -> float:
        """A person who has sent guidance since knew of the wait."""
        asked, before = self._asked_to_wait.get(tool), self.visit.calls_before_guidance
        if asked is None or (before and asked["call_number"] <= self.visit.calls[before - 1].number):
            return 0
        return (datetime.fromisoformat(asked["until"]) - timezone.now()).total_seconds()

    def _made_instead(self, call: Call) -> Call | None:
        calls = self.active.state.calls
        sent = (one for one in self._stand_ins if one.end and one.end.outcome in ("ok", "supplied", "unknown"))
        return next((one for one in sent if call.signature in (one.signature, calls[one.plan.within].signature)), None)


def _named(call: Call) -> str:
    return f"“{shorten(in_words(call.plan.tool), 64)}”"
