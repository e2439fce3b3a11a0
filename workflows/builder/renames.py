"""Tells, by comparing two files, which tools and inputs of a draft are those of the version before under new names."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

from workflows.builder.tool_catalog import calling_blocks
from workflows.graph.file import Action, ServiceAction, TableAction, WorkflowFile, read_workflow
from workflows.graph.naming import Naming
from workflows.lib.values import Json, canonical, reference_names
from workflows.models import Version, Workflow

T = TypeVar("T")
# The settings that say what a tool acts on.
_TARGET = {"kind", "method", "url", "tool", "table", "change", "tables", "collection", "workflow"}
_INPUT_IN_ADDRESS = re.compile(r"\{[^{}]*\}")


@dataclass(frozen=True)
class _Outline:
    """`inputs` are the schemas of those that a builder names freely, which a table's columns are not."""

    target: str
    description: str
    inputs: Json


def naming_of_draft(workflow: Workflow, file: WorkflowFile) -> Naming:
    """The file's naming, were it to follow the published version, or else the latest stored one."""
    before = workflow.published or _latest_snapshot(workflow)
    return naming_after(before.file, before.naming, file) if before else Naming()


def snapshot_of_draft(workflow: Workflow) -> Version:
    """Get or make the unnumbered version that holds the draft, reusing one that does the same."""
    file, latest = read_workflow(workflow.draft), _latest_snapshot(workflow)
    naming = naming_of_draft(workflow, file)
    if latest and latest.file.meaning() == file.meaning() and latest.naming == naming:
        return latest
    return Version.objects.create(workflow=workflow, content=workflow.draft, first_names=naming.as_json())


def _latest_snapshot(workflow: Workflow) -> Version | None:
    return workflow.versions.filter(number=None, is_set_aside=False).order_by("pk").last()


def naming_after(before: WorkflowFile, naming: Naming, file: WorkflowFile) -> Naming:
    """The naming of `file`, given that of the file before it. What cannot be told apart counts as new."""
    old, new = _outlines(before), _outlines(file)
    tools = _same_tools(old, new)
    firsts, inputs = _first_names(old, naming.tools, new, tools), {}
    for name, was in tools.items():
        first, had, has = firsts.get(name, name), old[was].inputs, new[name].inputs
        if renamed := _first_names(had, naming.inputs.get(first, {}), has, _same_inputs(had, has)):
            inputs[first] = renamed
    return Naming(firsts, inputs)


def twins_in(other: WorkflowFile, file: WorkflowFile, names: Collection[str]) -> dict[str, str]:
    """The tools of `other` with the target and the inputs of one of these in `file`, each with that one's name."""
    known = {key: name for name, key in _twin_keys(file).items() if name in names}
    return {name: known[key] for name, key in _twin_keys(other).items() if key in known}


def _twin_keys(file: WorkflowFile) -> dict[str, tuple[str, ...]]:
    """A tool whose inputs are not its own to name is known by its target alone, if it makes a change."""
    outlines = {action.name: _outline(action) for action in file.actions}
    return {
        name: (one.target, *sorted(one.inputs))
        for name, one in outlines.items()
        if one.inputs or (isinstance(file.action[name], TableAction) and file.action[name].kind != "table_find")
    }


def _outlines(file: WorkflowFile) -> dict[str, _Outline]:
    blocks = {tool.name: _Outline(f"block {block.id}", "", {}) for block, _, tool in calling_blocks(file)}
    return blocks | {action.name: _outline(action) for action in file.actions}


def _outline(action: Action) -> _Outline:
    declared = action.parameters.get("properties") if isinstance(action, ServiceAction) else None
    inputs = declared if isinstance(declared, dict) else {}
    plain = {key: inputs[key] for key, name in reference_names(inputs).items() if key == name}
    target = action.model_dump(include=_TARGET)
    target["url"] = _INPUT_IN_ADDRESS.sub("{}", target.get("url", ""))
    return _Outline(canonical(target), action.description, plain)


def _same_tools(old: Mapping[str, _Outline], new: Mapping[str, _Outline]) -> dict[str, str]:
    """By its new name, the old name of each tool that is in both."""
    same = {name: name for name in new if name in old and old[name].target == new[name].target}
    # A name that stays while its target goes to another tool could mean either, so it is taken for neither.
    moved = {one.target for name, one in new.items() if name not in same}
    namesakes = {name for name in new if name in old and name not in same}
    same |= {name: name for name in namesakes if old[name].target not in moved}
    gone = {name: one for name, one in old.items() if name not in new}
    come = {name: one for name, one in new.items() if name not in old}
    return same | _pairs(
        gone,
        come,
        lambda one: canonical(vars(one)),
        lambda one: one.target,
        lambda one: one.description and canonical([one.description, one.inputs]),
    )


def _same_inputs(old: Json, new: Json) -> dict[str, str]:
    """By its new name, the old name of each input that is in both. A service goes by names, so one that stays is."""

    def kind(schema: Any) -> str:
        return canonical(schema.get("type") if isinstance(schema, dict) else schema)

    gone = {name: (place, old[name]) for place, name in enumerate(old) if name not in new}
    come = {name: (place, new[name]) for place, name in enumerate(new) if name not in old}
    return {name: name for name in new if name in old} | _pairs(
        gone, come, lambda one: canonical(one[1]), lambda one: (one[0], kind(one[1]))
    )


def _pairs(gone: Mapping[str, T], come: Mapping[str, T], *likenesses: Callable[[T], Hashable]) -> dict[str, str]:
    """Pair each that has come with one that has gone, by the first likeness which those two alone have."""
    found: dict[str, str] = {}
    for likeness in likenesses:
        alike: defaultdict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, (things, taken) in enumerate(((come, set(found)), (gone, set(found.values())))):
            for name, thing in things.items():
                if name not in taken and (key := likeness(thing)):
                    alike[key][side].append(name)
        found |= {new[0]: old[0] for new, old in alike.values() if len(new) == len(old) == 1}
    return found


def _first_names(
    old: Iterable[str], old_firsts: Mapping[str, str], new: Collection[str], same: Mapping[str, str]
) -> dict[str, str]:
    """The first names that differ from the new ones. A new thing never inherits one, even if it takes over a name."""
    taken, firsts = {old_firsts.get(name, name) for name in old}, {}
    for name in new:
        if name in same:
            firsts[name] = old_firsts.get(same[name], same[name])
        else:
            numbered = (f"{name}-{number}" for number in count(2))
            free = next(one for one in numbered if one not in taken and one not in new)
            taken.add(firsts.setdefault(name, free if name in taken else name))
    return {name: first for name, first in firsts.items() if name != first}
