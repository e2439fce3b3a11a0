"""A text that still takes a value from before an operator changed it does not go out unseen.

A block's call names the references that its values came from, so an edit is traced through those. An agent's call
names none, so there any earlier value that holds the old one counts.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any
from uuid import UUID

from workflows.blocks import settings_of
from workflows.blocks.block import BlockSettings, path_label
from workflows.engine import journal
from workflows.engine.active import ActiveRun
from workflows.engine.child_scheduler import descendants
from workflows.engine.events import OUTDATED_VALUE, Alarm
from workflows.engine.lineage import Lineage, lineage_of
from workflows.engine.run_values import RunValues
from workflows.engine.state import RunState, Visit
from workflows.graph.file import WorkflowFile
from workflows.lib.differences import ValueChange, value_changes
from workflows.lib.formulas.coercion import PLAIN_NUMBER
from workflows.lib.grounding.figures import figures_in, to_hundredths
from workflows.lib.grounding.leaves import leaves
from workflows.lib.money import Money
from workflows.lib.references import MISSING, REFERENCE, look_up, references_in
from workflows.lib.values import Json, as_text, in_words
from workflows.lib.writing import exact_text
from workflows.models import Entry, Run
from workflows.models.workspace import current_region

MAX_EDITS_NAMED = 3


@dataclass(frozen=True)
class Edit:
    """A value that a person changed in a call of `tool`, while the run was in `block`.

    `origins` are the references that the old value came from: none if the builder typed it, None if that is unknown.
    """

    block: str
    tool: str
    change: ValueChange
    origins: frozenset[str] | None

    def __str__(self) -> str:
        return f"{self.change} in “{in_words(self.tool)}”"


def hold_if_outdated(active: ActiveRun, settings: BlockSettings) -> None:
    """Hands the block to a person, once and before it begins, if what it sends takes a value from before an edit."""
    visit = active.visit
    if not settings.sends_text or visit.calls or visit.conversation.messages or OUTDATED_VALUE in visit.paused_for:
        return
    if (visit.decision and visit.decision.action == "finish") or not _may_have_edits(active.run, active.state):
        return
    lineage = lineage_of(active.run, active.state)
    edits = [*_edits_in(lineage.visits, lineage.outputs, active.file), *_edits_in_parts(active.run, active.file)]
    if not edits:
        return
    tracer = _Tracer(active.file, lineage)
    found = {edit: paths for edit in edits if (paths := tracer.outdated_paths(settings, edit)) is not None}
    if not found:
        return
    changes = "; ".join(list(dict.fromkeys(map(str, found)))[:MAX_EDITS_NAMED])
    paths = list(dict.fromkeys(path for paths in found.values() for path in paths))[:MAX_EDITS_NAMED]
    names = " and ".join(f"“{path_label(path, active.file)}”" for path in paths) or "the old value"
    reason = f"An operator changed {changes}, and this block still uses {names} from before that."
    advice = f"An operator changed {changes}. That is what was really sent, whatever your task says of the old value."
    settings.hold_for_review(active, Alarm(OUTDATED_VALUE, "handoff", reason, advice))


def _may_have_edits(run: Run, state: RunState) -> bool:
    """False for nearly every run, and without reading any other run's journal."""
    if any(call.proposed is not None for call in state.calls.values()):
        return True
    if any(visit.has_slept for visit in state.visits) and _edited_runs(descendants([run.pk])):
        return True
    while run.is_item and run.parent:
        if _was_edited_before(run.parent.pk, run.parent.key, run.step):
            return True
        run = run.parent
    return False


@lru_cache(maxsize=256)
def _was_edited_before(run_id: int, _key: UUID, _step: str) -> bool:
    """Whether a call was edited in the run whose items these are. It sleeps while they work, so that stays so."""
    return bool(_edited_runs([run_id]))


def _edited_runs(runs: Iterable[Any]) -> set[int]:
    decisions = Entry.objects.filter(run__in=runs, type="decided").values_list("run", "data")
    return {run for run, data in decisions if data.get("arguments") is not None}


def _edits_in(visits: Iterable[Visit], outputs: Json, file: WorkflowFile) -> Iterator[Edit]:
    for visit in visits:
        if not (edited := [call for call in visit.calls if call.proposed is not None]):
            continue
        settings, values = settings_of(file.block[visit.block]), RunValues(outputs, file, current_region())
        # Each try of a block is a call of its own, which starts from the last one's values.
        pairs = [(call, call) for call in edited] if settings.is_agent else [(edited[0], visit.calls[-1])]
        for first, last in pairs:
            for change in value_changes(first.proposed, last.plan.arguments):
                origins = None if settings.is_agent else frozenset(_origins(change, settings.arguments(), values))
                yield Edit(visit.block, last.plan.tool, change, origins)


def _edits_in_parts(run: Run, file: WorkflowFile) -> Iterator[Edit]:
    """The edits made in the run's items, and in the workflows that it used as tools."""
    for part in Run.objects.filter(pk__in=_edited_runs(descendants([run.pk]))).order_by("pk"):
        state, child = journal.fold(journal.read(part.pk)), part
        while child.parent and child.parent_id != run.pk:
            child = child.parent
        block = child.step.partition(" ")[0]
        for edit in _edits_in(state.visits, state.outputs, part.version.file):
            origins = None
            if part.is_item and part is child and edit.origins is not None:
                (listed,) = settings_of(file.block[block]).references()
                origins = frozenset(_in_list(path, block, f"{listed}.{part.place - 1}") for path in edit.origins)
            yield replace(edit, block=block, origins=origins)


def _in_list(path: str, loop: str, item: str) -> str:
    """An item's reference as the run above would write it."""
    return item + path.removeprefix(f"{loop}.item") if _is_within(path, f"{loop}.item") else path


def _origins(change: ValueChange, templates: dict[str, str], values: RunValues) -> Iterator[str]:
    """The references whose values this change took out of the call."""
    changed = ".".join(change.path)
    for name, template in templates.items():
        if not _overlap(name, changed):
            continue
        if whole := REFERENCE.fullmatch(template):
            yield whole[1] + (changed.removeprefix(name) if _is_within(changed, name) else "")
            continue
        was, now = as_text(change.was), as_text(change.now)
        for path in references_in(template):
            value = look_up(path, values.outputs)
            forms = () if value is MISSING else (exact_text(value), values.text_for_people(path, value))
            for text in filter(None, map(str.strip, forms)):
                if was.count(text) > now.count(text) or _count_words(text, was) > _count_words(text, now):
                    yield path
        if not references_in(template):
            yield ""


class _Tracer:
    """Follows references back through the blocks that a run has been in."""

    def __init__(self, file: WorkflowFile, lineage: Lineage) -> None:
        self._outputs = lineage.outputs
        self._visits = {visit.block: visit for visit in lineage.visits}
        self._places = {block: place for place, block in enumerate(self._visits)}
        self._settings = {block: settings_of(file.block[block]) for block in self._visits}

    def outdated_paths(self, settings: BlockSettings, edit: Edit) -> list[str] | None:
        """The block's references that are outdated: none if only its own words are, and None if nothing is."""
        is_typed = edit.origins is not None and "" in edit.origins
        traced = None if edit.origins is None or is_typed else edit.origins
        origins = self._with_amounts_behind(traced or ())
        family = self._sources(traced or (), lambda _: True)

        def is_origin(path: str) -> bool:
            if traced is None:
                return _is_same(look_up(path, self._outputs), edit.change.was)
            return any(_overlap(path, origin) for origin in origins)

        def is_related(path: str) -> bool:
            """A sentence may speak of anything, but a lone value from elsewhere is equal only by chance."""
            if traced is None or (isinstance(text := look_up(path, self._outputs), str) and " " in text.strip()):
                return True
            sources = self._sources([path], lambda _: True)
            return any(_overlap(source, other) for source in sources for other in family)

        def is_outdated(path: str) -> bool:
            return self._is_from_before(path, edit) and (
                any(map(is_origin, self._sources([path], self._follows_its_inputs)))
                or (_mentions(look_up(path, self._outputs), edit.change.was) and is_related(path))
            )

        used = dict.fromkeys(settings.references())
        paths = [path for path in used if any(map(is_outdated, self._sources([path], self._calculates)))]
        words = [REFERENCE.sub(" ", template) for _, template in settings.templates()]
        return paths if paths or (is_typed and _mentions(words, edit.change.was)) else None

    def _with_amounts_behind(self, origins: Collection[str]) -> set[str]:
        """The origins, and the numbers that they were calculated from: a sum in cents stands for that in euros."""
        behind = self._sources(origins, self._calculates)
        return {*origins, *(path for path in behind if _number(look_up(path, self._outputs)) is not None)}

    def _sources(self, paths: Iterable[str], passes: Callable[[str], bool]) -> set[str]:
        """The paths, and all that they were made from by way of blocks for which `passes` is true."""
        found, waiting = set[str](), list(paths)
        while waiting:
            if (path := waiting.pop()) not in found:
                found.add(path)
                block, _, output = path.partition(".")
                waiting += self._settings[block].sources_of(output) if block in self._visits and passes(block) else ()
        return found

    def _is_from_before(self, path: str, edit: Edit) -> bool:
        """Whether the value is older than the edit. An item may be: it is only a part of an earlier list."""
        block, _, output = path.partition(".")
        if block not in self._places:
            return block in self._outputs  # the run was given it at its start
        is_item = bool(self._settings[block].item_port) and output.partition(".")[0] == "item"
        return is_item or self._places[block] < self._places[edit.block]

    def _calculates(self, block: str) -> bool:
        return self._settings[block].only_calculates and self._follows_its_inputs(block)

    def _follows_its_inputs(self, block: str) -> bool:
        """Whether other inputs would have given other outputs. A person's answer and a change made stand anyway."""
        visit = self._visits[block]
        is_answered = self._settings[block].asks_a_person or (visit.decision and visit.decision.action == "finish")
        return not is_answered and all(call.plan.effect == "read" for call in visit.calls)


def _is_within(path: str, whole: str) -> bool:
    return f"{path}.".startswith(f"{whole}.")


def _overlap(path: str, other: str) -> bool:
    return _is_within(path, other) or _is_within(other, path)


def _number(value: Any) -> float | None:
    if money := Money.from_json(value):
        return float(money.amount)
    text = as_text(value).strip() if isinstance(value, str | int | float) else ""
    return float(text) if PLAIN_NUMBER.fullmatch(text) and not re.match("0[0-9]", text) else None


def _is_same(value: Any, old: Any) -> bool:
    if value is MISSING or not (text := as_text(old).strip().casefold()):
        return False
    return as_text(value).strip().casefold() == text or (_number(old) is not None and _number(value) == _number(old))


def _mentions(value: Any, old: Any) -> bool:
    """Whether any part of the old value stands in this one, a number however it is written."""
    text = "" if value is MISSING else "\n".join(as_text(leaf) for _, leaf in leaves(value))
    for part in [old] if Money.from_json(old) else (leaf for _, leaf in leaves(old)):
        if (number := _number(part)) is not None and to_hundredths(number) in figures_in(text):
            return True
        if number is None and isinstance(part, str) and part.strip() and _count_words(part.strip(), text):
            return True
    return False


def _count_words(words: str, text: str) -> int:
    """How often these words stand in the text, other than as a part of a longer word or number."""
    return len(re.findall(rf"(?<!\w)(?<!\d[.,]){re.escape(words.casefold())}(?!\w|[.,]\d)", text.casefold()))
