"""A requester's likes and dislikes as one run knows them, folded from what the skill has noted."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from workflows.engine.events import SkillUsed
from workflows.lib.terms import plain

FEELINGS = {"liked": True, "disliked": False, "neither": None}


@dataclass
class Tastes:
    """Items go by their `plain` spelling. `stated` is each item and feeling that came up in this run itself."""

    stated: set[tuple[str, str]] = field(default_factory=set)
    _items: dict[str, tuple[str, str]] = field(default_factory=dict)
    _read: int = 0

    def after(self, acts: Sequence[SkillUsed]) -> "Tastes":
        for act in acts[self._read :]:
            for feeling in FEELINGS:
                for item in (act.facts or {}).get(feeling, ()):
                    self._items.pop(plain(item), None)
                    self._items[plain(item)] = (item, feeling)
                    if act.act != "recalled":
                        self.stated.add((plain(item), feeling))
        self._read = len(acts)
        return self

    def of(self, feeling: str) -> dict[str, str]:
        """The latest last."""
        return {key: item for key, (item, felt) in self._items.items() if felt == feeling}

    def names(self) -> list[str]:
        return [item for item, _ in self._items.values()]
