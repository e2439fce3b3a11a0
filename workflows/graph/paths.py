"""Which blocks a run can reach, and which it must have passed to get there."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Paths:
    always_before: dict[str, set[str]]  # keyed by every reachable block
    links_back: list[tuple[str, str]]


def trace_paths(start: str, leads_to: Mapping[str, Sequence[str]]) -> Paths:
    """Find the blocks that always come before each reachable block, and the links that close a loop."""
    finished: list[str] = []
    links_back: list[tuple[str, str]] = []
    seen, on_path = {start}, {start}
    stack = [(start, iter(leads_to.get(start, ())))]
    while stack:
        block, targets = stack[-1]
        target = next(targets, None)
        if target is None:
            stack.pop()
            on_path.remove(block)
            finished.append(block)
        elif target in on_path:
            links_back.append((block, target))
        elif target not in seen:
            seen.add(target)
            on_path.add(target)
            stack.append((target, iter(leads_to.get(target, ()))))

    before: dict[str, set[str]] = {start: set()}
    ignored = set(links_back)
    for block in reversed(finished):
        for target in leads_to.get(block, ()):
            if (block, target) not in ignored:
                passed = before[block] | {block}
                before[target] = before[target] & passed if target in before else passed
    return Paths(before, links_back)


def reachable_blocks(starts: Iterable[str], leads_to: Mapping[str, Sequence[str]]) -> set[str]:
    found, pending = set(), list(starts)
    while pending:
        if (block := pending.pop()) not in found:
            found.add(block)
            pending += leads_to.get(block, ())
    return found
