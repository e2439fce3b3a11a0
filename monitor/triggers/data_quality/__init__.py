"""The data quality trigger: a tool's result is empty, cut off, malformed or of an unusual shape."""

from dataclasses import replace
from itertools import islice
from typing import Any

from monitor.rules.rule import Finding, MeterReading, ModeSetting, Rule, Settings
from monitor.rules.tool_calls import OpenCalls, is_code_call, is_empty_result, is_silent_tool, tool_words
from monitor.rules.wording import pluralize
from monitor.triggers.data_quality.flaws import BLANK, ERROR_PAGE, SIGN_IN_PAGE, WEB_PAGE, find_flaw
from monitor.triggers.data_quality.shapes import MAX_SHAPES_PER_TOOL, TEXT, Shape, result_shape
from workflows.engine.events import Alarm, BlockStarted, CallFinished, CallPlanned, Event, ModelReplied, RunStarted
from workflows.engine.guard import Intent, Passing, Thinking
from workflows.lib.values import as_text, in_words, shorten

_FETCHES_PAGES = frozenset(("browse", "html", "page", "scrape", "url", "web", "webpage", "website"))


class DataQualitySettings(Settings):
    mode: ModeSetting = "watch"


class DataQuality(Rule[DataQualitySettings]):
    """Raised before the model reads the result, or before a block hands it to the next."""

    kind = "data_quality"
    label = "Bad data"
    icon = "file-x"
    explanation = "A tool's result is empty, cut off, malformed or not what it usually gives, such as a sign-in page."
    defaults = DataQualitySettings()
    rank = 55
    presets = {"careful": {"mode": "nudge"}}
    headline = "was given bad data"
    judges = (Thinking, Passing)
    pending_finding: Finding | None
    was_nudged: bool

    def __init__(self) -> None:
        self.calls = OpenCalls()
        self.count = 0
        self._reset()

    def observe(self, event: Event) -> None:
        """Count flawed results of real calls, and keep the first as a finding until an alarm, reply or new block."""
        call_made = self.calls.track(event)
        match event:
            case CallFinished(outcome="ok", simulated=False) if call_made:
                if flaw := self._describe_result_flaw(call_made, event.result):
                    self.count += 1
                    self.pending_finding = self.pending_finding or _flaw_finding(call_made.tool, flaw, event.result)
            case ModelReplied() | BlockStarted():
                self.pending_finding = None
            case RunStarted():
                self._reset()
            case Alarm():
                self.pending_finding, self.was_nudged = None, self.was_nudged or event.mode == "nudge"

    def dismiss_alarm(self, alarm: Alarm) -> None:
        self.was_nudged = False

    def check(self, intent: Intent, settings: DataQualitySettings) -> Finding | None:
        if self.pending_finding is None:
            return None
        return replace(self.pending_finding, raised=frozenset({"nudge"} if self.was_nudged else ()))

    def meter_readings(self, settings: DataQualitySettings, waiting_seconds: float) -> list[MeterReading]:
        return [MeterReading(1, 1, f"{pluralize(self.count, 'doubtful result')} so far")] if self.count else []

    def _reset(self) -> None:
        self.shapes: dict[str, list[Shape]] = {}
        self.pending_finding = None
        self.was_nudged = False

    def _describe_result_flaw(self, call: CallPlanned, result: Any) -> str:
        """The result's flaw, or how its shape differs from the tool's earlier ones, or "". Remembers a new shape."""
        flaw = find_flaw(result)
        if call.effect != "read":
            # Nothing rests on a receipt, unless it shows that the change never got through.
            return flaw if flaw in (SIGN_IN_PAGE, ERROR_PAGE) else ""
        if flaw == BLANK and (call.polling or is_silent_tool(call.tool)):
            return ""
        if flaw == WEB_PAGE and _has_url_or_web_tool_name(call):
            flaw = ""
        if flaw or is_empty_result(result) or is_code_call(call, result):
            return flaw
        shape, known = result_shape(result), self.shapes.setdefault(call.tool, [])
        differences = [shape.describe_difference(earlier) for earlier in known]
        if not all(differences) or len(known) >= MAX_SHAPES_PER_TOOL:
            return ""
        known.append(shape)  # a new shape is evidence once
        # Data after mere words is a tool that has recovered, and a job that is polled ends by giving something else.
        is_expected = not differences or call.polling or known[0].form == TEXT
        is_new_kind = not any(shape.fields.keys() & earlier.fields.keys() for earlier in known[:-1])
        return "" if is_expected or (is_new_kind and _result_echoes_arguments(call, result)) else differences[0]


def _result_echoes_arguments(call: CallPlanned, result: Any) -> bool:
    """Whether the result has a field or ID that the call named. A tool may serve any field or kind of record."""
    if not isinstance(result, dict):
        return False
    given = [value for value in call.arguments.values() if isinstance(value, str)]
    return any(value in result for value in given) or any(value in given for value in islice(result.values(), 3))


def _has_url_or_web_tool_name(call: CallPlanned) -> bool:
    given_an_address = any(isinstance(value, str) and value.startswith("http") for value in call.arguments.values())
    return given_an_address or not _FETCHES_PAGES.isdisjoint(tool_words(call.tool))


def _flaw_finding(tool: str, flaw: str, result: Any) -> Finding:
    flaw = f"{flaw} where data was expected" if flaw.endswith("page") else flaw
    return Finding(
        reason=f"“{in_words(tool)}” gave {flaw}.",
        advice=f"{tool} gave {flaw}. Do not rely on that result: get the facts another way, or say that you cannot.",
        evidence={"tool": tool, "problem": flaw, "result_begins": shorten(as_text(result), 200)},
    )


RULE = DataQuality
