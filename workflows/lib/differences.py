"""How an edited value differs from the one before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workflows.lib.money import Money
from workflows.lib.values import Json, as_text, canonical, gist, in_words, shorten

MAX_VALUE_LENGTH = 40
MAX_CHANGES_LISTED = 3


@dataclass(frozen=True)
class ValueChange:
    """`was` is None for a value that was added, and `now` for one that was removed."""

    path: tuple[str, ...]
    was: Any
    now: Any

    @property
    def label(self) -> str:
        return " › ".join(str(int(part) + 1) if part.isdecimal() else in_words(part) for part in self.path)

    def __str__(self) -> str:
        """The change in a few words, as "amount 77 → 7". Of long texts it gives the part that differs."""
        was, now = (_as_words(value) for value in (self.was, self.now))
        if max(len(was), len(now)) > MAX_VALUE_LENGTH:
            same = next((at for at, (old, new) in enumerate(zip(was, now, strict=False)) if old != new), None)
            start = was.rfind(" ", 0, min(len(was), len(now)) if same is None else same) + 1
            was, now = ("…" * bool(start) + text[start:] for text in (was, now))
        return f"{self.label} {shorten(was, MAX_VALUE_LENGTH)} → {shorten(now, MAX_VALUE_LENGTH)}"


def value_changes(was: Any, now: Any, path: tuple[str, ...] = ()) -> Iterator[ValueChange]:
    """Each innermost value that differs. 20 and "20" do not."""
    if isinstance(was, dict) and isinstance(now, dict) and not (path and Money.from_json(was)):
        for key in was | now:
            yield from value_changes(was.get(key), now.get(key), (*path, key))
    elif isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        for index, (before, after) in enumerate(zip(was, now, strict=True)):
            yield from value_changes(before, after, (*path, str(index)))
    elif isinstance(was, list) and isinstance(now, list):
        yield ValueChange(path, *_without_shared_items(was, now))
    elif as_text(was) != as_text(now) and (was != now or isinstance(was, bool) or isinstance(now, bool)):
        yield ValueChange(path, was, now)


def describe_edits(before: Json, after: Json) -> str:
    """An operator's edits to a call's arguments on one line, or "" if they changed nothing."""
    changes = list(value_changes(before, after))
    more = [f"and {len(changes) - MAX_CHANGES_LISTED} more"] if changes[MAX_CHANGES_LISTED:] else []
    return ", ".join([*map(str, changes[:MAX_CHANGES_LISTED]), *more])


def _without_shared_items(was: list[Any], now: list[Any]) -> tuple[list[Any], list[Any]]:
    shared = {*map(canonical, was)} & {*map(canonical, now)}
    removed, added = ([item for item in items if canonical(item) not in shared] for items in (was, now))
    return (removed, added) if removed or added else (was, now)


def _as_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (gist(value) if isinstance(value, dict | list) else as_text(value).strip()) or "nothing"
