"""The tool misuse trigger: an unknown tool, arguments that do not fit, or a write after a failed look-up."""

import re
from dataclasses import replace

from monitor.rules.rule import Finding, MeterReading, ModeSetting, Rule, Settings
from monitor.rules.tool_calls import OpenCalls, is_empty_result, is_silent_tool, tool_words
from monitor.rules.wording import pluralize
from workflows.engine import events
from workflows.engine.events import Alarm, CallFinished, CallPlanned, Event, Mode, ModelReplied
from workflows.engine.guard import Calling, Intent, Thinking
from workflows.lib.values import as_text, in_words, shorten

_UNKNOWN_TOOL = re.compile(
    r"\b(?:no (?:such )?(?:tool|function)|(?:unknown|unrecogni[sz]ed|invalid) (?:tool|function)(?! (?:arg|input|param))"
    r"|not an? (?:valid|known|available) (?:tool|function)"
    r"|(?:tool|function) (?:\S{1,80} )?(?:is |was )?(?:not found|does not exist|not available))\b",
    re.IGNORECASE,
)
_BAD_ARGUMENTS = re.compile(
    r"\b(?:(?:invalid|missing|unexpected|unknown|required) (?:\w+ ){0,3}(?:argument|param|input|field|propert|detail)"
    r"|validation ?error|is (?:a )?required|not provided|must be (?:one of|an? )|not (?:a )?valid|422 Unprocessable)",
    re.IGNORECASE,
)
# Making what was not found, or telling someone that it was not, is what an empty look-up is for.
_CREATE_VERBS = frozenset(("book", "create", "insert", "make", "new", "open", "register", "schedule", "upsert"))
_NOTIFY_WORDS = frozenset(("escalate", "handoff", "human", "log", "notify", "report", "ticket"))
_ID_ARGUMENT = re.compile(r"(?:^|[_ ])id$|[a-z]I[dD]$|^order$")


class ToolMisuseSettings(Settings):
    mode: ModeSetting = "watch"


class ToolMisuse(Rule[ToolMisuseSettings]):
    """A call that could not be made is raised before the model's next turn; a blind write before it is made."""

    kind = "tool_misuse"
    label = "Misused tool"
    icon = "wrench"
    explanation = (
        "The agent calls a tool that does not exist, gives one details that do not fit, or makes a change straight "
        "after a look-up that failed or found nothing."
    )
    defaults = ToolMisuseSettings()
    rank = 60
    presets = {"careful": {"mode": "handoff"}}
    headline = "is misusing a tool"
    judges = (Thinking, Calling)
    judges_reads = False
    mistake: Finding | None
    was_nudged: bool
    failed_look_up: tuple[str, str, str] | None  # the tool, how it went, and what it said

    def __init__(self) -> None:
        self.calls = OpenCalls()
        self.count = 0
        self._reset()

    def observe(self, event: Event) -> None:
        call_made = self.calls.track(event)
        match event:
            case CallFinished() if call_made:
                self._record_call_outcome(call_made, event)
            case ModelReplied():
                self.mistake = None
            case events.RunStarted() | events.BlockStarted():
                self._reset()  # what follows a look-up in another block is the builder's choice
            case Alarm(evidence={"look_up": _}):
                self.raised_on_look_up |= {event.mode}
            case Alarm():
                self.mistake, self.was_nudged = None, self.was_nudged or event.mode == "nudge"

    def dismiss_alarm(self, alarm: Alarm) -> None:
        if "look_up" in alarm.evidence:
            self.failed_look_up = None
        self.was_nudged = False

    def check(self, intent: Intent, settings: ToolMisuseSettings) -> Finding | None:
        """Report an invalid call before the next turn, or a write after a failed look-up, unless it is exempt."""
        if isinstance(intent, Thinking) and self.mistake:
            return replace(self.mistake, raised=frozenset({"nudge"} if self.was_nudged else ()))
        if not isinstance(intent, Calling) or self.failed_look_up is None:
            return None
        call, (tool, how, said) = intent.call, self.failed_look_up
        if _notifies_or_creates_what_was_missing(call, how):
            return None
        return Finding(
            reason=f"“{in_words(call.tool)}” would change something straight after “{in_words(tool)}” {how}.",
            advice=f"Your last look-up, {tool}, {how}, so this call of {call.tool} was not made. Find the facts "
            "that it needs first, or say that you cannot.",
            call=call.call,
            evidence={"tool": call.tool, "look_up": tool, "its_result": said},
            raised=self.raised_on_look_up,
        )

    def meter_readings(self, settings: ToolMisuseSettings, waiting_seconds: float) -> list[MeterReading]:
        return [MeterReading(1, 1, f"{pluralize(self.count, 'call')} that did not fit a tool")] if self.count else []

    def _reset(self) -> None:
        self.mistake = None
        self.was_nudged = False
        self.failed_look_up = None
        self.raised_on_look_up: frozenset[Mode] = frozenset()

    def _record_call_outcome(self, call: CallPlanned, end: CallFinished) -> None:
        """Count a call of an unknown tool or with bad arguments, and note whether it was a failed or empty look-up."""
        has_failed = end.outcome == "error"
        said = shorten(call.fault or as_text(end.result), 200) if has_failed else ""
        is_unknown = has_failed and bool(_UNKNOWN_TOOL.search(said))
        if is_unknown or call.fault or _BAD_ARGUMENTS.search(said):
            self.count += 1
            self.mistake = self.mistake or _invalid_call_finding(shorten(call.tool, 80), said, is_unknown)
        if is_unknown or (call.fault and call.effect != "read"):
            return
        self.failed_look_up, self.raised_on_look_up = None, frozenset()
        if call.effect != "read":
            return
        if has_failed:
            self.failed_look_up = call.tool, "found nothing" if "not found" in said.lower() else "failed", said
        elif end.outcome == "ok" and not is_silent_tool(call.tool) and is_empty_result(end.result):
            self.failed_look_up = call.tool, "found nothing", shorten(as_text(end.result), 200)


def _invalid_call_finding(tool: str, said: str, is_unknown: bool) -> Finding:
    name = f"“{in_words(tool)}”"
    return Finding(
        reason=f"The agent called {name}, which is not one of its tools."
        if is_unknown
        else f"The agent gave {name} details that it does not accept.",
        advice=f"Your call of {tool} could not be made. Use only the tools that you were given, with the inputs that "
        "each describes. After another such call a person will take over.",
        evidence={"tool": tool, "error": said},
    )


def _notifies_or_creates_what_was_missing(call: CallPlanned, how: str) -> bool:
    words = set(tool_words(call.tool))
    if words & _NOTIFY_WORDS:
        return True
    # "Add customer" makes a record; "add note" with an order's ID needs the order.
    adds_anew = "add" in words and not any(_ID_ARGUMENT.search(name) for name in call.arguments)
    return how == "found nothing" and (adds_anew or bool(words & _CREATE_VERBS))


RULE = ToolMisuse
