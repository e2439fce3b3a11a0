"""The admin's own rule. It calls no model: the engine puts its question, and journals the judgement that it reads."""

from hashlib import sha256

from pydantic import Field

from monitor.rules.rule import Finding, MeterReading, ModeSetting, Rule, Settings
from monitor.rules.wording import format_spending, pluralize
from monitor.triggers.own_rule.judge_prompt import JudgePrompt
from workflows.engine.events import Alarm, BlockStarted, CallFinished, CallPlanned, Event, Mode, ModelReplied
from workflows.engine.guard import Answering, Calling, Intent, Question
from workflows.engine.spending import NOTHING, Judged, spending_in
from workflows.lib.values import canonical, shorten


class OwnRuleSettings(Settings):
    mode: ModeSetting = "off"
    rule: str = Field(
        "",
        max_length=2000,
        title="The rule, in plain words",
        description="Such as “Never promise a delivery date.” A model checks each change and each answer against it.",
    )
    model: str = Field("", max_length=80, title="The model that judges")

    @property
    def is_on(self) -> bool:
        return self.mode != "off" and bool(self.rule.strip())

    @property
    def digest(self) -> str:
        return _digest(" ".join(self.rule.split()))


class OwnRule(Rule[OwnRuleSettings]):
    kind = "own_rule"
    label = "Your own rule"
    icon = "scale"
    explanation = "A model that you choose finds that a change or an answer would break a rule that you wrote."
    defaults = OwnRuleSettings()
    rank = 80
    left_to_admin = ("mode",)
    headline = "is held by the admin's rule"
    headline_names_tool = True
    judges = (Calling, Answering)
    judges_reads = False

    def __init__(self) -> None:
        self.prompt = JudgePrompt()
        self.judged: Judged | None = None  # of the step that is about to be taken
        self.judgements = self.broken = 0
        self.spent = NOTHING
        self.raised: frozenset[Mode] = frozenset()
        self.seen: dict[str, str] = {}  # by a person: a step's digest → the rule's

    def observe(self, event: Event) -> None:
        match event:
            case Judged():
                self.judged, self.raised = event, self.raised & {"nudge"}
                self.judgements += 1
                self.broken += bool(event.breaks)
                self.spent += spending_in(event)
            case Alarm():
                self.raised |= {event.mode}
            case ModelReplied() | BlockStarted():
                self.judged = None
            case CallFinished():
                self.judged = None
                if self.seen and event.outcome == "ok" and (call := self.prompt.open_calls.get(event.call)):
                    self.seen.pop(_call_digest(call), None)  # to make the same change twice is a new step
        self.prompt.observe(event)

    def dismiss_alarm(self, alarm: Alarm) -> None:
        """Exempt a handed-off step from judging. One only recorded was not put to a person, so is judged anew."""
        if self.judged and alarm.mode == "handoff":
            self.seen[self.judged.step] = self.judged.rule
            self.judged, self.raised = None, frozenset()

    def question_for_judge(self, intent: Intent, settings: OwnRuleSettings) -> Question | None:
        """What to ask the judging model about this step. None if it needs no judgement, or has had one."""
        if not settings.is_on or not isinstance(intent, Calling | Answering) or not (step := _step_digest(intent)):
            return None
        if self.seen.get(step) == settings.digest or self._current_judgement(step, settings):
            return None
        messages = self.prompt.build_messages(settings.rule.strip(), intent)
        return Question(settings.digest, step, settings.model, messages)

    def check(self, intent: Intent, settings: OwnRuleSettings) -> Finding | None:
        """A finding if the step's judgement is that it breaks the rule, or that it could not be checked."""
        judged = self.judged and self._current_judgement(_step_digest(intent), settings)
        if judged is None or judged.breaks is False:
            return None
        call, what = (intent.call.call, "change") if isinstance(intent, Calling) else ("", "answer")
        evidence = {"rule": shorten(settings.rule, 300), "judged_by": judged.model}
        if judged.breaks is None:
            reason = f"This {what} could not be checked against the admin's rule: {judged.reason}"
            # The agent can do nothing about it, so it is never nudged.
            return Finding(reason, evidence, call=call, raised=self.raised | {"nudge"})
        why = f": {judged.reason}" if judged.reason else "."
        return Finding(
            reason=f"A model judged that this {what} breaks the admin's rule{why}",
            advice=f"This {what} was held, because it breaks a rule that you must keep: {settings.rule.strip()}",
            call=call,
            evidence=evidence,
            raised=self.raised,
        )

    def meter_readings(self, settings: OwnRuleSettings, waiting_seconds: float) -> list[MeterReading]:
        if self.judgements:
            text = f"Broken in {self.broken:,} of {pluralize(self.judgements, 'judgement')}"
            cost = f": {format_spending(self.spent)}" if self.spent.tokens else ""
            return [MeterReading(self.broken, self.judgements, text + cost)]
        if settings.mode == "off":
            return []
        return [MeterReading(0, 1, "Nothing judged yet" if settings.is_on else "No rule has been written")]

    def _current_judgement(self, step: str, settings: OwnRuleSettings) -> Judged | None:
        judged = self.judged
        return judged if judged and (judged.step, judged.rule) == (step, settings.digest) else None


def _step_digest(intent: Intent) -> str:
    """The digest of an answer or a write, which are the steps that are judged; otherwise ""."""
    if isinstance(intent, Answering):
        return _digest(intent.text)
    return _call_digest(intent.call) if isinstance(intent, Calling) and intent.call.effect != "read" else ""


def _call_digest(call: CallPlanned) -> str:
    return _digest(f"{call.tool} {canonical(call.arguments)}")


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:24]


RULE = OwnRule
