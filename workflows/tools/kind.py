"""What a kind of tool declares about itself. Other code asks this, and never branches on a kind's name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from workflows.engine.tool import Tool
from workflows.graph.file import Action
from workflows.lib.values import Json, in_words
from workflows.tools.reach import Reach

A = TypeVar("A", bound=Action)


@dataclass(frozen=True)
class ToolKind(Generic[A]):
    """Only `tool` is required. Each function takes an action: one tool's settings in the workflow file."""

    tool: Callable[[A], Tool]
    # What stops it from working, and what should be changed though it works. Both follow "The tool “name” …".
    fault: Callable[[A], str] = lambda _: ""
    advice: Callable[[A], str] = lambda _: ""
    only_reads: bool = False  # whatever the action's `effect` says
    is_simulation: bool = False
    child_workflow: Callable[[A], str] = lambda _: ""  # the key of the workflow that it runs
    reaches: Callable[[A], list[Reach]] = lambda _: []  # the records that it reads or changes, for a shared link

    # For the builder and the operator.
    can_be_drafted: bool = True  # by the model behind Describe it
    can_look_up: Callable[[A], bool] = lambda _: True  # whether an operator may call it from a case, if it reads
    sample: Callable[[A], Any] = lambda _: None  # a result that it could give, known without calling anything
    reworded: Callable[[A], Json] = lambda _: {}  # fields that a comparison of versions shows in other words
    code_argument: str = ""  # the argument that holds code which the agent wrote
    gives_rows: bool = False  # its result's "rows" are shown as a table

    # For the agent's skills.
    is_search: bool = False  # otherwise that is guessed from the tool's name
    gives_passages: bool = False  # of documents
    gives_choices: bool = True  # a list in its result may be thinned out by a requester's tastes
    change_words: Callable[[A], list[str]] = lambda _: []  # what it changes, beyond its name and description
    sources: Callable[[A, Json], list[str]] = lambda action, _: [in_words(action.name)]  # read with these arguments
    service: Callable[[A], str | None] = lambda _: None  # the outside system that it calls
