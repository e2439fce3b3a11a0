"""The files that the requester, or an operator at an earlier stop, gave to a run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from handoffs.case import Case
from workflows.engine.events import Decided
from workflows.resources.uploads import plain_name


@dataclass(frozen=True)
class File:
    key: str
    name: str


def files_of(case: Case) -> list[File]:
    answers = [line.event.output for line in case.lines if isinstance(line.event, Decided)]
    return list(dict.fromkeys(_within([case.state.input, case.state.started.known, answers])))


def _within(value: Any) -> Iterator[File]:
    match value:
        case {"file": str(key), "name": str(name)} if re.fullmatch("[0-9a-f]{32}", key):
            yield File(key, plain_name(name))
        case dict() | list():
            for part in value.values() if isinstance(value, dict) else value:
                yield from _within(part)
