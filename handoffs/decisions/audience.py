"""Whether what an operator writes with a decision can reach the requester, worked out from the workflow."""

from collections.abc import Iterable

from handoffs.cases.case import Case
from workflows.blocks import label_of, settings_of
from workflows.blocks.block import ERROR_PORT
from workflows.blocks.for_each import DONE, ForEach, blocks_inside
from workflows.engine.events import Choice
from workflows.graph.file import Block, WorkflowFile
from workflows.graph.paths import reachable_blocks

AGENT_MAY_REPEAT = "The agent may repeat this to the requester."


def requester_warning(case: Case, action: Choice) -> str:
    """The sentence under this decision's box, or "" if what is written there stays among staff."""
    file, block, kind = case.file, case.block, case.block_kind
    if action == "cancel" or (action == "finish" and (case.is_takeover or block.is_end)):
        if loop := case.state.started.inside:
            is_given = action == "finish" or ForEach.model_validate(file.block[loop].settings).gives_notes
            return _warning(_exit_of_results(file, loop)) if is_given else ""
        return "" if action == "cancel" else "The requester will read this."  # a cancel's label says so itself
    if kind.is_agent and action != "finish":
        return AGENT_MAY_REPEAT
    if case.is_takeover:  # every later model is told
        later = (file.block[name] for name in reachable_blocks([block.id], file.leads_to))
        is_heard = any(settings_of(other).is_agent or settings_of(other).reads_text for other in later)
        return "A model reads this, and may repeat it to the requester." if is_heard else ""
    if action in ("finish", "supply"):
        return _warning(_exit_of(file, block.id, _given(block, exclude=("by", "error")), _after(file, block)))
    if action == "resume" and kind.reads_text:
        is_out = _exit_of(file, block.id, _given(block, exclude=("error",)), _after(file, block))
        return "The model may repeat this to the requester." if is_out else ""
    if action == "reject" and case.held:
        way_out = _exit_of(file, block.id, ["error"], _after(file, block, ERROR_PORT.name))
        return _warning(way_out, "this, with your name")
    if action in ("approve", "reject") and kind.asks_a_person:
        later_ones = _after(file, block, kind.approve_and_reject[action == "reject"][1].name)
        is_named = _exit_of(file, block.id, ["by"], later_ones)
        if way_out := _exit_of(file, block.id, ["note"], later_ones):
            return _warning(way_out, "this, with your name" if is_named else "this")
        return _warning(is_named, "your name, but not this note")
    return ""


def _warning(way_out: Block | None, what: str = "this") -> str:
    return f"The requester may read {what}: it goes into “{label_of(way_out)}”." if way_out else ""


def _given(block: Block, exclude: Iterable[str]) -> set[str]:
    return {output.name.partition(".")[0] for output in settings_of(block).outputs()}.difference(exclude)


def _after(file: WorkflowFile, block: Block, port: str = "") -> set[str]:
    """The blocks that can follow this one, by one port or by any."""
    if not port:
        return reachable_blocks(file.leads_to.get(block.id, ()), file.leads_to)
    return reachable_blocks(file.targets(block.id, port, first=settings_of(block).ports()[0].name), file.leads_to)


def _exit_of(file: WorkflowFile, source: str, outputs: Iterable[str], later: set[str]) -> Block | None:
    """A block among the `later` ones by which these outputs, or anything made from them, leave the run."""
    carriers = {f"{source}.{name}" for name in outputs}

    def carries(paths: Iterable[str]) -> bool:
        return any(".".join(path.split(".")[:2]) in carriers for path in paths)

    count, ended_loops = 0, set[str]()
    while count < (count := len(carriers)):
        for block in (block for block in file.blocks if block.id in later):
            settings = settings_of(block)
            if settings.asks_a_person or not carries(settings.references()):
                continue
            changes = settings.changes_made(block)
            if block.is_end and (loop := _loop_around(file, block.id)):
                ended_loops.add(loop)
                carriers.add(f"{loop}.results")
            elif block.is_end or changes is None or "send" in changes:
                return block
            elif settings.passes_on_words:
                names = _given(block, exclude=())
                carriers |= {f"{block.id}.{name}" for name in names if carries(settings.sources_of(name))}
        later = later.union(*(_after(file, file.block[loop], DONE.name) for loop in ended_loops))
    return None


def _exit_of_results(file: WorkflowFile, loop: str) -> Block | None:
    return _exit_of(file, loop, ["results"], _after(file, file.block[loop], DONE.name))


def _loop_around(file: WorkflowFile, block: str) -> str:
    """The innermost For each whose items this block handles, or ""."""
    loops = {other.id: inside for other in file.blocks if block in (inside := blocks_inside(other.id, file))}
    return min(loops, key=lambda loop: len(loops[loop]), default="")
