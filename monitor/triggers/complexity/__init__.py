"""The complexity trigger: high-stakes calls, topics for a person, unclear requests and oversized plans."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator

from monitor.rules.rule import Finding, MeterReading, ModeSetting, Rule, Settings
from monitor.rules.wording import pluralize
from monitor.triggers.complexity.request import count_request_parts, find_unclear_words
from monitor.triggers.complexity.stakes import is_listed, parse_stakes_rule
from monitor.triggers.complexity.topics import find_topics, fold_text
from workflows.engine import events
from workflows.engine.events import Alarm, CallFinished, CallPlanned, Event, Mode, ModelReplied
from workflows.engine.guard import Answering, Calling, Intent, Passing, Proceeding, Thinking
from workflows.lib.grounding.leaves import leaves, name_words
from workflows.lib.values import Json, in_words, shorten

Line = Annotated[str, Field(max_length=200)]
LISTS = ("tools", "rules", "topics")
MAX_TIMES_USUAL = 3
# A turn's characters and calls: what is never too much, and what is too much while nothing is known to be usual.
SMALL_PLAN, HUGE_PLAN = 1500, 12_000
FEW_CALLS, MANY_CALLS = 6, 25


class ComplexitySettings(Settings):
    mode: ModeSetting = "handoff"
    tools: list[Line] = Field(
        [], max_length=100, title="More tools that are high stakes", description="Every call of these is held."
    )
    rules: list[Line] = Field(
        [],
        max_length=100,
        title="Rules for high stakes",
        description="A call that meets any of these is held.",
    )
    topics: list[Line] = Field(
        [],
        max_length=100,
        title="Topics for a person",
        description="Words or phrases, on separate lines or with commas between them. “lawyer” also finds “lawyers”.",
    )
    replaces: list[Literal["tools", "rules", "topics"]] = Field(
        [], max_length=3, title="Lists that leave out the default's"
    )
    request_mode: ModeSetting = Field("watch", title="When a request is unclear or has many parts")
    parts: int = Field(5, ge=0, le=100, title="Parts allowed in a request", description="0 means no limit.")
    plan_mode: ModeSetting = Field("watch", title="When a plan is far larger than usual")

    def over(self, inherited: Self, changes: Json) -> Self:
        """Each list adds to the inherited one, unless the layer gives it as empty or names it in `replaces`."""
        adding = [name for name in LISTS if changes.get(name) and name not in self.replaces]
        joined = {name: list(dict.fromkeys([*getattr(inherited, name), *changes[name]])) for name in adding}
        return self.model_copy(update={name: changes.get(name, []) for name in self.replaces} | joined)

    @field_validator("rules")
    @classmethod
    def _validate_rules(cls, lines: list[str]) -> list[str]:
        for line in lines:
            parse_stakes_rule(line)
        return lines

    @field_validator("tools", "topics")
    @classmethod
    def _require_letter_or_digit(cls, lines: list[str]) -> list[str]:
        for line in lines:
            if not (name_words(line) and fold_text(line)):
                raise ValueError(f"“{shorten(line, 60)}” has no letter or digit. Write one name or phrase a line")
        return lines


class Complexity(Rule[ComplexitySettings]):
    """Each high-stakes call is evidence of its own. A nudge drops the first; every later one goes to a person."""

    kind = "complexity"
    label = "High stakes"
    icon = "shield-alert"
    explanation = (
        "The run is about to do something of high stakes, such as a refund, or the request is on a topic for a "
        "person, is unclear, or needs an unusually large plan."
    )
    defaults = ComplexitySettings()
    rank = 10
    judges = (Thinking, Calling, Answering, Passing, Proceeding)  # even a run with no model and no call has a request

    def __init__(self) -> None:
        self.stakes_count = 0
        # Each check keeps its own record of what it has raised.
        self.raised: dict[str, frozenset[Mode]] = dict.fromkeys(("tool", "topics", "request", "plan"), frozenset())
        self.texts_heard = 0
        self.new_texts: dict[int, str] = {}  # by number, until a model has been let to read them
        # For each topic, how many texts had been heard when it was last dealt with, or only recorded.
        self.settled: dict[str, int] = {}
        self.recorded: dict[str, int] = {}
        self.request = ""
        self.is_first_request = True
        self.turn: ModelReplied | None = None

    def observe(self, event: Event) -> None:
        """Track the request's new texts, the model's latest turn, high-stakes calls, and what each check has raised."""
        match event:
            case events.RunStarted():
                texts = [value for _, value in leaves(event.input) if isinstance(value, str)]
                self._record_request_text("\n.\n".join(texts))
                self.is_first_request &= not event.history
                if event.inside:  # an item of a list is data, not something that was asked
                    self.request = ""
            case events.Said(by=""):
                self._record_request_text(event.text)
            case ModelReplied():
                self.turn, self.request, self.new_texts = event, "", {}
                self.raised["plan"] &= {"nudge"}
            case events.BlockStarted():
                self.turn = None
            case CallPlanned(effect="high_stakes", fault=""):
                self.stakes_count += 1
            case CallFinished():
                self.raised["tool"] &= {"nudge"}
            case Alarm():
                check = _name_of_check_behind(event)
                self.raised[check] |= {event.mode}
                if event.mode == "nudge":
                    self._mark_handled(event)
                elif event.mode == "watch" and check == "topics":
                    self.recorded |= dict.fromkeys(event.evidence["topics"], self.texts_heard)

    def dismiss_alarm(self, alarm: Alarm) -> None:
        """Mark the alarm as handled. One on high stakes covers only its call, which is not asked about again."""
        if (check := _name_of_check_behind(alarm)) != "tool":
            self._mark_handled(alarm)
            self.raised[check] = frozenset()

    def check(self, intent: Intent, settings: ComplexitySettings) -> list[Finding]:
        """Findings on a call's stakes and on topics, then on clarity before a model's turn, or else on plan size."""
        call = intent.call.call if isinstance(intent, Calling) else ""
        found = [*self._check_high_stakes(intent.call, settings)][:1] if isinstance(intent, Calling) else []
        found += self._check_topics(call, settings)
        if isinstance(intent, Thinking):
            return [*found, *self._check_clarity(settings)]
        return [*found, *self._check_plan_size(call, settings)]

    def meter_readings(self, settings: ComplexitySettings, waiting_seconds: float) -> list[MeterReading]:
        calls = pluralize(self.stakes_count, "high-stakes call") if self.stakes_count else "No high-stakes calls"
        return [MeterReading(int("handoff" in self.raised["tool"]), 1, f"{calls} so far")]

    def _record_request_text(self, text: str) -> None:
        self.is_first_request = not self.texts_heard
        self.texts_heard += 1
        self.request = self.new_texts[self.texts_heard] = text
        self.raised["request"] &= {"nudge"}

    def _mark_handled(self, alarm: Alarm) -> None:
        match _name_of_check_behind(alarm):
            case "topics":
                self.settled |= dict.fromkeys(alarm.evidence["topics"], self.texts_heard)
            case "request":
                self.request = ""
            case "plan":
                self.turn = None

    def _check_high_stakes(self, call: CallPlanned, settings: ComplexitySettings) -> Iterator[Finding]:
        def finding(reason: str, **evidence: str) -> Finding:
            advice = (
                f"{call.tool} is a high-stakes action, so this call was not made. Check that it is needed and that its "
                "arguments are right. If you call it again, a person will be asked to approve it."
            )
            return Finding(reason, {"tool": call.tool, **evidence}, advice, call.call, self.raised["tool"])

        if call.effect == "high_stakes" or any(is_listed(call.tool, line) for line in settings.tools):
            yield finding(call.stakes or f"The action “{in_words(call.tool)}” is marked as high stakes.")
        for line in settings.rules:
            if how := parse_stakes_rule(line).describe_match(call, self.region):
                yield finding(f"The rule “{line}” makes this call high stakes: {how}.", rule=line)

    def _check_topics(self, call: str, settings: ComplexitySettings) -> Iterator[Finding]:
        texts = self.new_texts.items() if settings.topics else ()
        latest = {topic: at for at, text in texts for topic in find_topics(text, tuple(settings.topics))}
        if not (topics := [topic for topic, at in latest.items() if at > self.settled.get(topic, 0)]):
            return
        named = ", ".join(f"“{topic}”" for topic in topics[:5])
        is_recorded = all(self.recorded.get(topic, 0) >= latest[topic] for topic in topics)
        yield Finding(
            reason=f"The request mentions {named}, which is set aside for a person.",
            advice=f"The request mentions {named}, which is a sensitive topic. Promise nothing about it, and ask for "
            "a person if it matters to the answer.",
            call=call,
            evidence={"topics": topics},
            raised=self.raised["topics"] if is_recorded else self.raised["topics"] - {"watch"},
        )

    def _check_clarity(self, settings: ComplexitySettings) -> Iterator[Finding]:
        """Yield a finding if the request is unclear, or else if it asks for more things than the limit."""
        if not self.request or settings.request_mode == "off":
            return
        if words := find_unclear_words(self.request, is_first=self.is_first_request):
            reason = f"The request may not say what is wanted: it says “{words}”."
            advice = "The request is unclear. Do not guess: ask what is meant before you change anything."
            yield Finding(reason, {"unclear_words": words}, advice, "", self.raised["request"], settings.request_mode)
        elif 0 < settings.parts < (parts := count_request_parts(self.request)):
            reason = f"The request asks for about {parts} things, and the limit is {settings.parts}."
            advice = "The request has many parts. Take them one at a time, and say which of them you have not done."
            evidence = {"parts": parts, "limit": settings.parts}
            yield Finding(reason, evidence, advice, "", self.raised["request"], settings.request_mode)

    def _check_plan_size(self, call: str, settings: ComplexitySettings) -> Iterator[Finding]:
        if (turn := self.turn) is None:
            return
        # With no calls, the text is the answer, which may be as long as it likes.
        size = len(turn.reasoning) + (len(turn.text) if turn.calls else 0)
        for noun, found, usual, small, huge in (
            ("character", size, self.usual.plan, SMALL_PLAN, HUGE_PLAN),
            ("call", turn.calls, self.usual.calls, FEW_CALLS, MANY_CALLS),
        ):
            if found > (limit := huge if usual is None else max(small, round(MAX_TIMES_USUAL * usual))):
                beside = f"the limit is {limit:,}" if usual is None else f"this workflow seldom needs over {usual:,.0f}"
                yield Finding(
                    reason=f"The agent's plan for one turn has grown to {pluralize(found, noun)}, and {beside}.",
                    advice="Your plan has grown very large. Take the one next step that matters, or ask for a person.",
                    call=call,
                    evidence={f"{noun}s": found, "limit": limit},
                    raised=self.raised["plan"],
                    mode=settings.plan_mode,
                )
                return


def _name_of_check_behind(alarm: Alarm) -> str:
    return next((check for key, check in _CHECKS.items() if key in alarm.evidence), "tool")


_CHECKS = {"topics": "topics", "unclear_words": "request", "parts": "request", "characters": "plan", "calls": "plan"}
RULE = Complexity
