"""Calls and values, short enough for a sentence."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from workflows.engine.call import Call
from workflows.engine.events import CallPlanned
from workflows.engine.journal import JournalLine
from workflows.lib.values import Json, canonical, in_words, shorten
from workflows.lib.writing import depends_on_region, exact_text, written
from workflows.models.workspace import current_region


@dataclass(frozen=True)
class Point:
    """A few words, and the journal line that backs them (0 if none can). `run` is set if it is another run's."""

    text: str
    seq: int
    run: int | None = None


def seq_by_call(lines: list[JournalLine]) -> dict[str, int]:
    return {line.event.call: line.seq for line in lines if isinstance(line.event, CallPlanned)}


MAX_ITEMS = 4
MAX_FIELDS = 12
SHORT_LENGTH = 60
MAX_NAME_LENGTH = 64
_TIMES = {1: "once", 2: "twice", 3: "three times", 4: "four times", 5: "five times"}
_MARKUP = re.compile(r"(?<![\w*])\*\*(?=[^\s*])|(?<=[^\s*])\*\*(?![\w*])|^#{1,6} |^[|: ]*-{3}[-|: ]*$", re.MULTILINE)
_BLANK: tuple[object, ...] = (None, "", [], {})


def times_in_words(count: int) -> str:
    return _TIMES.get(count, f"{count:,} times")


def quoted(value: Any, length: int = 80) -> str:
    return f"“{abbreviate(value, length)}”"


def quote_start(text: str, length: int) -> str:
    """The start of what was said, quoted without Markdown's marks."""
    return quoted(_MARKUP.sub("", text[: length * 8]), length)


def quote_end(text: str, length: int) -> str:
    """Quote a text's end, where a reply has its question and reasoning its conclusion."""
    line = " ".join(_MARKUP.sub("", text[-length * 8 :]).split())
    if len(line) <= length and len(text) <= length * 8:
        return f"“{line}”"
    return f"“…{line[-length:].split(' ', 1)[-1]}”"


def abbreviate(value: Any, length: int = 80) -> str:
    """Write a value as short text. A record loses whole fields and says how many, so no amount or ID is cut in half."""
    if isinstance(value, dict) and value:
        return _abbreviate_record(value, length)
    return shorten(_inline_text(value), length)


def is_short(value: Any) -> bool:
    """Whether a value can be told whole in a few words."""
    return "…" not in (words := abbreviate(value, SHORT_LENGTH)) and words == abbreviate(value, 10 * SHORT_LENGTH)


def detailed(value: Any) -> str:
    """Abbreviate a result to its filled-in fields, without empty wrapping. Of a search, quote the first passage."""
    match value:
        case {"passages": [{"source": source, "text": text}, *others]}:
            more = f" and {len(others)} more" if others else ""
            return f"{quoted(text, 160)} ({abbreviate(source)}){more}"
    while isinstance(value, dict | list) and len(value) == 1:
        inner = next(iter(value.values() if isinstance(value, dict) else value))
        if not isinstance(inner, dict | list):
            break
        value = inner
    if isinstance(value, dict):
        value = {name: item for name, item in value.items() if item not in (None, "")}
    return abbreviate(value, 220)


def tool_name(call: Call) -> str:
    return shorten(in_words(call.plan.tool), MAX_NAME_LENGTH)


def call_text(call: Call, *, quote: bool = False, length: int = 120, first: Collection[str] = ()) -> str:
    """Write a call as "tool (arguments)". `first` are the fields that tell it from its neighbours."""
    name, given = f"“{tool_name(call)}”" if quote else tool_name(call), call.plan.arguments
    ordered = dict(sorted(given.items(), key=lambda field: field[0] not in first))
    return f"{name} ({abbreviate(ordered, length)})" if given else name


def varying_fields(calls: Sequence[Call]) -> list[str]:
    names = dict.fromkeys(name for call in calls for name in call.plan.arguments)
    return [name for name in names if len({canonical(call.plan.arguments.get(name)) for call in calls}) > 1]


def _abbreviate_record(record: Json, length: int) -> str:
    """Write the fields that fit `length` as "name: value", filled ones first and at least one, and count the rest."""
    shown: list[str] = []
    filled_first = sorted(record.items(), key=lambda field: field[1] in _BLANK)
    for name, item in filled_first[:MAX_FIELDS]:
        words = f"{shorten(in_words(name), 40)}: {shorten(_inline_text(item), min(length, SHORT_LENGTH))}"
        if not shown or len(", ".join([*shown, words])) <= length:
            shown.append(words)
    return _join_with_remainder(shown, record)


def _inline_text(value: Any) -> str:
    """Write a nested value on one line. A record goes by its first field, which is as a rule its name or number."""
    if depends_on_region(value):
        return written(value, current_region())
    if isinstance(value, dict) and value:
        first = _inline_text(next(iter(value.values())))
        return first + "…" * (len(value) > 1 and not first.endswith("…"))
    if isinstance(value, list) and value:
        return _join_with_remainder([shorten(_inline_text(item), SHORT_LENGTH) for item in value[:MAX_ITEMS]], value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "nothing" if value in _BLANK else exact_text(value).strip() or "nothing"


def _join_with_remainder(shown: list[str], whole: list[Any] | Json) -> str:
    return ", ".join(shown) + (f" and {len(whole) - len(shown):,} more" if len(whole) > len(shown) else "")
