"""One field of a call's form, as the page shows it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from handoffs.desk.shapes import ABSENT, Shape
from workflows.lib.values import as_text, canonical, same_breaks, shorten

FOLD_AFTER = 3
Kind = Literal["text", "number", "choice", "group", "list"]


@dataclass
class Field:
    """`was` is the value as it was held, and `value` as the form now has it. Either may be ABSENT."""

    name: str
    trail: tuple[str, ...]
    shape: Shape
    was: Any
    is_required: bool = False
    is_optional: bool = False  # neither, when the schema does not name it
    kind: Kind = "text"
    text: str = ""
    value: Any = ABSENT
    error: str = ""
    key: str = ""
    is_removed: bool = False
    choices: list[tuple[str, str]] = field(default_factory=list)
    members: list["Field"] = field(default_factory=list)
    blank: "Field | None" = None  # of a list: the item that "Add" copies, with its key in place of a number

    @property
    def label(self) -> str:
        label = " › ".join(self.trail)
        return label[:1].upper() + label[1:]

    @property
    def place(self) -> str:
        return self.label.removesuffix(self.trail[-1]) if len(self.trail) > 1 else ""

    @property
    def short_label(self) -> str:
        return self.trail[-1][:1].upper() + self.trail[-1][1:]

    @property
    def hint(self) -> str:
        return shorten(self.shape.description, 300)

    @property
    def is_new(self) -> bool:
        return self.was is ABSENT

    @property
    def was_text(self) -> str:
        if self.is_new:
            return ""
        return canonical(self.was) if self.kind == "choice" else same_breaks(as_text(self.was))

    @property
    def is_long(self) -> bool:
        return self.kind == "text" and any(len(text) > 70 or "\n" in text for text in (self.text, self.was_text))

    @property
    def folded(self) -> list["Field"]:
        """Optional fields that nobody filled in, when there are enough of them to bury the others."""
        unused = [one for one in self.members if one.is_optional and one.is_new and not one.has_input]
        return unused if len(unused) > FOLD_AFTER else []

    @property
    def unfolded(self) -> list["Field"]:
        folded = {one.name for one in self.folded}
        return [one for one in self.members if one.name not in folded]

    @property
    def has_input(self) -> bool:
        return any(one.text or one.error for one in self.walk())

    @property
    def next_key(self) -> int:
        return max((int(one.key) for one in self.members), default=0) + 1

    def walk(self) -> Iterator["Field"]:
        yield self
        for member in self.members:
            if not member.is_removed:
                yield from member.walk()
