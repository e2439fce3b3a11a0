"""The admin's own rule. It calls no model: the engine puts its question, and journals the judgement that it reads."""

from hashlib import sha256

from pydantic import Field

from monitor.rules.rule import Finding, ModeSetting, Reading, Rule, Settings
from monitor.rules.wording import counted, tokens_and_money
from monitor.triggers.own_rule.account import Account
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
        self.account = Account()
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
                if self.seen and event.outcome == "ok" and (call := self.account.open_calls.get(event.call)):
                    self.seen.pop(_digest_of_call(call), None)  # to make the same change twice is a new step
        self.account.observe(event)

    def forgive(self, alarm: Alarm) -> None:
        # What was only recorded was not put to the person, and is judged again if it comes again.
        if self.judged and alarm.mode == "handoff":
            self.seen[self.judged.step] = self.judged.rule
            self.judged, self.raised = None, frozenset()

    def question(self, intent: Intent, settings: OwnRuleSettings) -> Question | None:
        if not settings.is_on or not isinstance(intent, Calling | Answering) or not (step := _step(intent)):
            return None
        if self.seen.get(step) == settings.digest or self._judgement(step, settings):
            return None
        return Question(settings.digest, step, settings.model, self.account.messages(settings.rule.strip(), intent))

    def check(self, intent: Intent, settings: OwnRuleSettings) -> Finding | None:
        judged = self.judged and self._judgement(_step(intent), settings)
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

    def readings(self, settings: OwnRuleSettings, waiting_seconds: float) -> list[Reading]:
        if self.judgements:
            text = f"Broken in {self.broken:,} of {counted(self.judgements, 'judgement')}"
            cost = f": {tokens_and_money(self.spent)}" if self.spent.tokens else ""
            return [Reading(self.broken, self.judgements, text + cost)]
        if settings.mode == "off":
            return []
        return [Reading(0, 1, "Nothing judged yet" if settings.is_on else "No rule has been written")]

    def _judgement(self, step: str, settings: OwnRuleSettings) -> Judged | None:
        judged = self.judged
        return judged if judged and (judged.step, judged.rule) == (step, settings.digest) else None


def _step(intent: Intent) -> str:
    """Its digest, if it is a step that is judged."""
    if isinstance(intent, Answering):
        return _digest(intent.text)
    return _digest_of_call(intent.call) if isinstance(intent, Calling) and intent.call.effect != "read" else ""


def _digest_of_call(call: CallPlanned) -> str:
    return _digest(f"{call.tool} {canonical(call.arguments)}")


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:24]


RULE = OwnRule
