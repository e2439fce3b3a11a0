"""What stops a draft from being published, in plain words and on the block that has the problem."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from pydantic import ValidationError

from workflows.blocks import BLOCKS, label_of, settings_of
from workflows.blocks.block import BlockSettings, Outlet, path_label
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import REQUESTER_FIELDS, REQUESTER_SOURCE, Block, WorkflowFile
from workflows.graph.paths import reachable_blocks, trace_paths
from workflows.graph.problems import Problem, describe_mistake
from workflows.lib.references import REFERENCE, references_in
from workflows.lib.values import in_words
from workflows.models.workflow import find_published_version
from workflows.tools.kinds import caching_tool_faults, tool_kind_of

SettingsById = dict[str, BlockSettings]


def read_blocks(file: WorkflowFile) -> tuple[SettingsById, list[Problem]]:
    """Parse each block's settings, with the default in place of any that is not valid, and list the problems."""
    known: SettingsById = {}
    problems: list[Problem] = []
    for block in file.blocks:
        kind = BLOCKS.get(block.type)
        if kind is None:
            problems.append(Problem(f"There is no kind of block called “{block.type}”. Delete this one.", block.id))
            continue
        try:
            known[block.id] = kind.model_validate(block.settings)
        except ValidationError as error:
            mistakes = {str(detail["loc"][0]): detail for detail in error.errors()}
            for name, mistake in mistakes.items():
                title = kind.model_fields[name].title if name in kind.model_fields else name
                problems.append(Problem(f"“{title}” {describe_mistake(mistake)}.", block.id, name))
            known[block.id] = kind.model_validate({k: v for k, v in block.settings.items() if k not in mistakes})
    return known, problems


@caching_tool_faults()
def problems_in(file: WorkflowFile) -> list[Problem]:
    known, problems = read_blocks(file)
    for identifier, settings in known.items():
        problems += [replace(problem, block=identifier) for problem in settings.problems(file)]
    problems += _hidden_write_problems(file, known)
    problems += _link_problems(file, known)
    problems += _path_problems(file, known)
    order = {block.id: number for number, block in enumerate(file.blocks)}
    return sorted(dict.fromkeys(problems), key=lambda problem: order.get(problem.block or "", -1))


def _hidden_write_problems(file: WorkflowFile, known: SettingsById) -> Iterator[Problem]:
    """Flag read-only tools that run a workflow which writes: a case would say that nothing had been changed."""
    for action in file.actions:
        version = action.effect == "read" and find_published_version(tool_kind_of(action).child_workflow(action))
        if version and _has_write_tools(version.file):
            message = f"The tool “{in_words(action.name)}” runs a workflow that changes things. Mark it so."
            users = (name for name, settings in known.items() if action.name in getattr(settings, "tools", ()))
            yield from (Problem(message, name, "tools", action.name) for name in users)


def _has_write_tools(file: WorkflowFile) -> bool:
    tools = (tool for block in file.blocks for tool in settings_of(block).toolbox(block, file).values())
    return any(tool.effect != "read" for tool in tools)


def _link_problems(file: WorkflowFile, known: SettingsById) -> Iterator[Problem]:
    """Report links to or from the wrong place, and each port that does not have exactly one link."""
    used: Counter[tuple[str, str]] = Counter()
    for link in file.links:
        if link.source not in file.block:
            yield Problem(f"A link comes from “{link.source}”, and there is no such block.")
        elif link.to not in file.block:
            yield Problem(f"Its link goes to “{link.to}”, and there is no such block.", link.source)
        elif file.block[link.to].is_start:
            yield Problem("Nothing can lead to Start. Remove that link.", link.source)
        if link.source in known:
            ports = [port.name for port in known[link.source].ports()]
            if not ports:
                yield Problem("The run ends here, so no link can leave this block.", link.source)
            elif link.port and link.port not in ports:
                yield Problem(f"A link leaves by “{link.port}”, and this block has no such way out.", link.source)
            else:
                used[link.source, link.port or ports[0]] += 1
    for identifier, settings in known.items():
        for port in settings.ports():
            way = f"“{port.label}”" if len(settings.ports()) > 1 else "this block"
            if not used[identifier, port.name]:
                yield Problem(f"Nothing follows {way}. Link it to the next block, or to an End.", identifier)
            elif used[identifier, port.name] > 1:
                yield Problem(f"More than one link leaves {way}. Keep one, or branch with a Condition.", identifier)


def _path_problems(file: WorkflowFile, known: SettingsById) -> Iterator[Problem]:
    """Report a missing or extra Start, loop paths that join, links back, unreachable blocks and bad references."""
    starts = [block.id for block in file.blocks if block.is_start]
    if not starts:
        yield Problem("Add a Start block: every run begins there.")
        return
    for extra in starts[1:]:
        yield Problem("A workflow has only one Start. Delete this one.", extra)
    paths = trace_paths(starts[0], file.leads_to)
    beyond = cache(lambda block, port: _blocks_after_port(file, known, block, port))
    for block in file.blocks:
        if not (item_port := kind_of(block).item_port):
            continue
        after = (beyond(block.id, port.name) for port in known[block.id].ports() if port.name != item_port)
        if both := beyond(block.id, item_port) & set[str]().union(*after) & file.block.keys():
            shared = label_of(next(other for other in file.blocks if other.id in both))
            yield Problem(f"Both of its paths lead to “{shared}”. Give the items an End of their own.", block.id)
    for source, target in paths.links_back:
        yield Problem(f"Its link goes back to “{label_of(file.block[target])}”. A run only goes forward.", source)
    for block in file.blocks:
        if block.id not in paths.always_before and not block.is_start:
            yield Problem("No run can get here. Link an earlier block to this one.", block.id)
        elif block.id in known:
            yield from _reference_problems(file, known, block, paths.always_before.get(block.id, set()), beyond)


def _blocks_after_port(file: WorkflowFile, known: SettingsById, block: str, port: str) -> set[str]:
    return reachable_blocks(file.targets(block, port, first=known[block].ports()[0].name), file.leads_to)


def _ports_lacking(settings: BlockSettings, output: str) -> list[Outlet]:
    ports = next((named.ports for named in settings.outputs() if named.name.partition(".")[0] == output), ())
    return [port for port in settings.ports() if ports and port.name not in ports]


def _reference_problems(
    file: WorkflowFile, known: SettingsById, block: Block, before: set[str], beyond: Callable[[str, str], set[str]]
) -> Iterator[Problem]:
    """Report references to values that may not exist when `block` runs, and warn of stray double braces."""
    tools = (file.action[name] for name in getattr(known[block.id], "tools", ()) if name in file.action)
    of_tools = [("tools", f"{{{{{path}}}}}", action.name) for action in tools for path in action.references]
    for setting, template, tool in [*((*named, None) for named in known[block.id].templates()), *of_tools]:
        subject = f"The tool “{in_words(tool).capitalize()}”" if tool else "This"
        for path in references_in(template):
            source, output = path.split(".")[:2]
            if source == REQUESTER_SOURCE and source not in file.block:
                if output in REQUESTER_FIELDS:
                    continue
                fault = "a requester has only an ID, an email and a name. Take it out"
            elif source not in file.block:
                fault = f"there is no block “{source}”. Take it out"
            elif source not in before:
                fault = "that block does not always run before this one. Give each path a block of its own"
            elif source not in known:
                continue
            elif not known[source].offers(output):
                fault = "that block gives no such value. Take it out"
            elif ways := [p for p in _ports_lacking(known[source], output) if block.id in beyond(source, p.name)]:
                fault = f"there is none on the path “{ways[0].label}”. Take it out"
            else:
                continue
            message = f"{subject} uses “{path_label(path, file)}”, but {fault}, or insert another value."
            yield Problem(message, block.id, setting, tool)
        if "{{" in REFERENCE.sub("", template):
            message = "Text in double braces is sent just as it stands. To use a value, insert it from the list."
            yield Problem(message, block.id, setting, blocking=False)
