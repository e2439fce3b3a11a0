"""What changed between two workflow files, for people."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from workflows.blocks import BLOCKS, label_of
from workflows.builder.checks import read_blocks
from workflows.builder.versions.wording import flatten_labels, label_references, settings_in_words, tool_in_words
from workflows.graph.file import WorkflowFile
from workflows.lib.values import in_words, shorten

WORD_DIFF_LENGTH = 60  # characters, from which a text is compared word by word
MAX_WORD_PAIRS = 1_000_000  # of words; matching is quadratic at worst
CONTEXT_LENGTH = 120
_WORD = re.compile(r"\[[^\[\]\n]{1,200}\]|\s+|\w+(?:[.,'-]\w+)*|.")
Piece = tuple[Literal["same", "removed", "added"], str]


@dataclass(frozen=True)
class Edit:
    label: str
    before: str
    after: str

    @property
    def pieces(self) -> list[Piece]:
        """The word-by-word difference of a long text, or nothing for a short one."""
        is_long = self.before and self.after and max(len(self.before), len(self.after)) > WORD_DIFF_LENGTH
        return word_diff(self.before, self.after) if is_long else []


@dataclass(frozen=True)
class Change:
    verb: Literal["Added", "Removed", "Renamed", "Changed"]
    subject: str
    edits: tuple[Edit, ...] = ()


def compare_files(old: WorkflowFile, new: WorkflowFile) -> dict[str, list[Change]]:
    """List the changes between two files, by heading. Where blocks and notes lie on the canvas is left out."""
    found = {
        "Workflow": _name_text_and_script_changes(old, new),
        "Blocks": _block_changes(old, new),
        "Links": _link_changes(old, new),
    }
    found["Tools"] = _tool_changes(old, new)
    return {heading: listed for heading, changes in found.items() if (listed := list(changes))}


def word_diff(before: str, after: str) -> list[Piece]:
    """Split two texts into same, removed and added pieces. Long same parts are elided; a huge change is one swap."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    head = _common_prefix_length(old, new)
    tail = _common_prefix_length(old[head:][::-1], new[head:][::-1])
    start, end = "".join(old[:head]), "".join(old[len(old) - tail :])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    matcher = SequenceMatcher(str.isspace, old, new, autojunk=False)
    spans = matcher.get_opcodes() if len(old) * len(new) <= MAX_WORD_PAIRS else [("replace", 0, len(old), 0, len(new))]
    pieces: list[Piece] = [("same", start)]
    for kind, a, b, c, d in spans:
        was, now = "".join(old[a:b]), "".join(new[c:d])
        pieces += [("same", was)] if kind == "equal" else [("removed", was), ("added", now)]
    return [(kind, _elide_middle(text) if kind == "same" else text) for kind, text in [*pieces, ("same", end)] if text]


def _common_prefix_length(old: list[str], new: list[str]) -> int:
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _elide_middle(text: str) -> str:
    return text if len(text) <= 3 * CONTEXT_LENGTH else f"{text[:CONTEXT_LENGTH]} … {text[-CONTEXT_LENGTH:]}"


def _name_text_and_script_changes(old: WorkflowFile, new: WorkflowFile) -> Iterator[Change]:
    if old.name != new.name:
        yield Change("Renamed", f"“{old.name}” to “{new.name}”")
    if old.description != new.description:
        yield Change("Changed", "its description", (Edit("Description", old.description, new.description),))
    before, after = ([note.text for note in file.notes] for file in (old, new))
    yield from (Change("Removed", f"the note “{shorten(text, 200)}”") for text in before if text not in after)
    yield from (Change("Added", f"the note “{shorten(text, 200)}”") for text in after if text not in before)
    if old.practice != new.practice:
        yield Change("Changed", "the script of the practice model")


def _block_changes(old: WorkflowFile, new: WorkflowFile) -> Iterator[Change]:
    before, after = _settings_by_block(old), _settings_by_block(new)
    for key, block in new.block.items():
        was = old.block[key] if key in old.block and old.block[key].type == block.type else None
        if was is None:
            yield Change("Added", _block_title(new, key), _diff({}, after[key], old, new))
            continue
        if label_of(was) != label_of(block):
            yield Change("Renamed", f"“{label_of(was)}” to “{label_of(block)}”")
        if edits := _diff(before[key], after[key], old, new):
            yield Change("Changed", f"“{label_of(block)}”", edits)
    for key, block in old.block.items():
        if key not in new.block or new.block[key].type != block.type:
            yield Change("Removed", _block_title(old, key))


def _link_changes(old: WorkflowFile, new: WorkflowFile) -> Iterator[Change]:
    before, after = _links_in_words(old), _links_in_words(new)
    yield from (Change("Added", words) for link, words in after.items() if link not in before)
    yield from (Change("Removed", words) for link, words in before.items() if link not in after)


def _tool_changes(old: WorkflowFile, new: WorkflowFile) -> Iterator[Change]:
    for name, action in new.action.items():
        before = flatten_labels(tool_in_words(old.action[name])) if name in old.action else {}
        if edits := _diff(before, flatten_labels(tool_in_words(action)), old, new):
            yield Change("Changed" if before else "Added", f"“{in_words(name)}”", edits)
    yield from (Change("Removed", f"“{in_words(name)}”") for name in old.action if name not in new.action)


def _settings_by_block(file: WorkflowFile) -> dict[str, dict[str, str]]:
    """Each block's settings as texts. References stay as stored, so renaming a block changes none that use it."""
    known = read_blocks(file)[0]
    return {
        key: flatten_labels(settings_in_words(known[key], str) if key in known else block.settings)
        for key, block in file.block.items()
    }


def _diff(before: dict[str, str], after: dict[str, str], old: WorkflowFile, new: WorkflowFile) -> tuple[Edit, ...]:
    """An edit for each label whose value differs."""
    return tuple(
        Edit(label, label_references(before.get(label, ""), old), label_references(after.get(label, ""), new))
        for label in after | before
        if before.get(label, "") != after.get(label, "")
    )


def _block_title(file: WorkflowFile, key: str) -> str:
    block = file.block[key]
    kind = BLOCKS[block.type].label if block.type in BLOCKS else block.type
    return f"“{label_of(block)}”" + (f" ({kind})" if kind != label_of(block) else "")


def _links_in_words(file: WorkflowFile) -> dict[tuple[str, str, str], str]:
    known, found = read_blocks(file)[0], {}
    for link in file.links:
        if link.source in file.block and link.to in file.block:
            ports = {port.name: port.label for port in known[link.source].ports()} if link.source in known else {}
            port = link.port or next(iter(ports), "")
            way = f" by “{ports.get(port, port)}”" if len(ports) > 1 else ""
            words = f"from “{label_of(file.block[link.source])}”{way} to “{label_of(file.block[link.to])}”"
            found[link.source, port, link.to] = words
    return found
