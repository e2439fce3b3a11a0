"""What a re-run did otherwise than its test case expects, in sentences."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from workflows.builder.trials.outcome import Change, Outcome, Track
from workflows.lib.values import as_text, canonical, in_words, shorten
from workflows.models import SavedCase

SENTENCE = 4  # words; shorter texts are names, codes and verdicts, which should not vary
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_ABSENT: Any = object()


def differences(case: SavedCase) -> list[str]:
    if case.refusal:
        return [f"It could not start. {case.refusal}"]
    expected, got = Outcome.model_validate(case.expected), Outcome.model_validate(case.outcome)
    found = []
    for address, track in (expected.tracks | got.tracks).items():
        place = f"{track.where[0].upper()}{track.where[1:]}: " if track.where else ""
        found += [place + one for one in _in_track(case, expected.tracks.get(address), got.tracks.get(address))]
    return [*found, *_in_result(case, expected.result, got.result)]


def phrases_of(case: SavedCase) -> list[str]:
    return [line.strip() for line in case.phrases.splitlines() if line.strip()]


def contains(result: Any, phrase: str) -> bool:
    return " ".join(phrase.casefold().split()) in " ".join(_all_text(result).casefold().split())


def change_in_words(change: Change) -> str:
    values = ", ".join(f"{in_words(name)}: {_brief(value)}" for name, value in change.arguments.items())
    return f"“{in_words(change.tool)}”" + (f" ({shorten(values, 200)})" if values else "")


def _in_track(case: SavedCase, expected: Track | None, got: Track | None) -> Iterator[str]:
    if expected and got:
        if case.same_path and list(expected.path) != list(got.path):
            yield f"It went {_route(got)}, not {_route(expected)}."
        if case.same_ending and expected.ending != got.ending:
            yield f"It {got.ending_in_words}. Expected: it {expected.ending_in_words}."
    elif case.same_path:
        yield "It did not run this time." if expected else "It ran, which was not expected."
    if case.changes != "any":
        yield from _in_changes(case.changes, expected.changes if expected else [], got.changes if got else [])


def _in_changes(how: str, expected: list[Change], got: list[Change]) -> Iterator[str]:
    """Their order does not count: a model may well make two changes the other way round."""
    missing, extra = [], list(got)
    for change in expected:
        alike = (one for one in extra if one.tool == change.tool)
        match = next((o for o in alike if how == "tools" or not any(_unlike(change.arguments, o.arguments, how))), None)
        if match:
            extra.remove(match)
        else:
            missing.append(change)
    for change in missing:
        if other := next((one for one in extra if one.tool == change.tool), None):
            extra.remove(other)
            values = "; ".join(_unlike(change.arguments, other.arguments, how))
            yield f"The change “{in_words(change.tool)}” had other values: {values}."
        else:
            yield f"It did not attempt the change {change_in_words(change)}."
    yield from (f"It also attempted the change {change_in_words(change)}." for change in extra)


def _in_result(case: SavedCase, expected: Any, got: Any) -> Iterator[str]:
    if case.result == "contains":
        yield from (f"The result does not contain “{one}”." for one in phrases_of(case) if not contains(got, one))
    elif case.result != "any":
        yield from (f"The result differs: {one}." for one in _unlike(expected, got, case.result))


def _unlike(expected: Any, got: Any, how: str, name: str = "") -> Iterator[str]:
    def within(part: str) -> str:
        return f"{name} › {part}" if name else part

    if isinstance(expected, dict) and isinstance(got, dict):
        for key in expected | got:
            yield from _unlike(expected.get(key, _ABSENT), got.get(key, _ABSENT), how, within(in_words(key)))
    elif isinstance(expected, list) and isinstance(got, list):
        if len(expected) != len(got):
            yield f"{name or 'it'} has {len(got):,} in its list, not {len(expected):,}"
        else:
            for number, (one, other) in enumerate(zip(expected, got, strict=True), 1):
                yield from _unlike(one, other, how, within(f"row {number}"))
    elif not _same(expected, got, how):
        yield f"{name or 'it'} is {_quoted(got, expected)}, not {_quoted(expected, got)}"


def _same(expected: Any, got: Any, how: str) -> bool:
    if expected is _ABSENT or got is _ABSENT:
        return False
    if how == "equals":
        return canonical(expected) == canonical(got) or as_text(expected) == as_text(got)
    one, other = as_text(expected).strip().casefold(), as_text(got).strip().casefold()
    if _NUMBER.fullmatch(one) and _NUMBER.fullmatch(other):
        return Decimal(one) == Decimal(other)
    is_sentence = isinstance(expected, str) and len(one.split()) >= SENTENCE
    return one == other or (is_sentence and isinstance(got, str) and bool(other))


def _route(track: Track) -> str:
    return " → ".join(track.path.values()) or "nowhere"


def _quoted(value: Any, beside: Any) -> str:
    """A long text is quoted from just before where it parts from the other, or both quotes could read the same."""
    if value is _ABSENT:
        return "left out"
    if isinstance(value, str) and isinstance(beside, str):
        shared = next((n for n, (a, b) in enumerate(zip(value, beside, strict=False)) if a != b), None)
        shared = min(len(value), len(beside)) if shared is None else shared
        value = f"…{value[shared - 30 :]}" if shared > 80 else value
    return f"“{text}”" if (text := _brief(value)) else "empty"


def _brief(value: Any) -> str:
    return shorten(_all_text(value), 120)


def _all_text(value: Any) -> str:
    if isinstance(value, dict | list):
        return " · ".join(map(_all_text, value.values() if isinstance(value, dict) else value))
    return ("Yes" if value else "No") if isinstance(value, bool) else as_text(value)
