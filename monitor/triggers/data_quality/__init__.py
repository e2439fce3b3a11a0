from dataclasses import replace
from itertools import islice
from typing import Any

from monitor.rules.emptiness import is_nothing
from monitor.rules.rule import Finding, ModeSetting, Reading, Rule, Settings
from monitor.rules.tool_calls import OpenCalls, is_of_own_code, is_silent, tool_words
from monitor.rules.wording import counted
from monitor.triggers.data_quality.flaws import BLANK, ERROR_PAGE, SIGN_IN_PAGE, WEB_PAGE, flaw_of
from monitor.triggers.data_quality.shapes import MOST_FORMS, TEXT, Shape, shape_of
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
    unused: Finding | None
    was_nudged: bool

    def __init__(self) -> None:
        self.calls = OpenCalls()
        self.count = 0
        self._begin()

    def observe(self, event: Event) -> None:
        made = self.calls.follow(event)
        match event:
            case CallFinished(outcome="ok", simulated=False) if made:
                if flaw := self._flaw(made, event.result):
                    self.count += 1
                    self.unused = self.unused or _finding(made.tool, flaw, event.result)
            case ModelReplied() | BlockStarted():
                self.unused = None
            case RunStarted():
                self._begin()
            case Alarm():
                self.unused, self.was_nudged = None, self.was_nudged or event.mode == "nudge"

    def forgive(self, alarm: Alarm) -> None:
        self.was_nudged = False

    def check(self, intent: Intent, settings: DataQualitySettings) -> Finding | None:
        if self.unused is None:
            return None
        return replace(self.unused, raised=frozenset({"nudge"} if self.was_nudged else ()))

    def readings(self, settings: DataQualitySettings, waiting_seconds: float) -> list[Reading]:
        return [Reading(1, 1, f"{counted(self.count, 'doubtful result')} so far")] if self.count else []

    def _begin(self) -> None:
        self.shapes: dict[str, list[Shape]] = {}
        self.unused = None
        self.was_nudged = False

    def _flaw(self, call: CallPlanned, result: Any) -> str:
        flaw = flaw_of(result)
        if call.effect != "read":
            # Nothing rests on a receipt, unless it shows that the change never got through.
            return flaw if flaw in (SIGN_IN_PAGE, ERROR_PAGE) else ""
        if flaw == BLANK and (call.polling or is_silent(call.tool)):
            return ""
        if flaw == WEB_PAGE and _fetches_pages(call):
            flaw = ""
        if flaw or is_nothing(result) or is_of_own_code(call, result):
            return flaw
        shape, known = shape_of(result), self.shapes.setdefault(call.tool, [])
        differences = [shape.differs_from(earlier) for earlier in known]
        if not all(differences) or len(known) >= MOST_FORMS:
            return ""
        known.append(shape)  # a new shape is evidence once
        # Data after mere words is a tool that has recovered, and a job that is polled ends by giving something else.
        is_expected = not differences or call.polling or known[0].form == TEXT
        is_new_kind = not any(shape.fields.keys() & earlier.fields.keys() for earlier in known[:-1])
        return "" if is_expected or (is_new_kind and _is_what_was_asked(call, result)) else differences[0]


def _is_what_was_asked(call: CallPlanned, result: Any) -> bool:
    """A tool may serve any field that is named, or a record of any kind by its ID."""
    if not isinstance(result, dict):
        return False
    given = [one for one in call.arguments.values() if isinstance(one, str)]
    return any(one in result for one in given) or any(one in given for one in islice(result.values(), 3))


def _fetches_pages(call: CallPlanned) -> bool:
    given_an_address = any(isinstance(one, str) and one.startswith("http") for one in call.arguments.values())
    return given_an_address or not _FETCHES_PAGES.isdisjoint(tool_words(call.tool))


def _finding(tool: str, flaw: str, result: Any) -> Finding:
    flaw = f"{flaw} where data was expected" if flaw.endswith("page") else flaw
    return Finding(
        reason=f"“{in_words(tool)}” gave {flaw}.",
        advice=f"{tool} gave {flaw}. Do not rely on that result: get the facts another way, or say that you cannot.",
        evidence={"tool": tool, "problem": flaw, "result_begins": shorten(as_text(result), 200)},
    )


RULE = DataQuality
