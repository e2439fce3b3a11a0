"""What a skill is: something that the engine does or enforces around an agent's turns, and journals.

A skill is made afresh whenever a worker takes up the run, so all that it must remember is read from the journal.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, TypeVar

from workflows.engine.active import ActiveRun, Failure
from workflows.engine.events import SkillUsed
from workflows.engine.state import Call
from workflows.engine.tool import Tool
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings
from workflows.lib.result import Result
from workflows.lib.values import Json

S = TypeVar("S", bound=Settings)
Section = Literal["Knowing itself", "Planning", "Judgement", "Staying on track", "Searching", "Learning from feedback"]


@dataclass(frozen=True)
class AgentAtWork:
    """`tools` are all that it has, its skills' own included. `status` and `ruled_out` ask every skill."""

    active: ActiveRun
    model: str
    tools: Mapping[str, Tool]
    status: Callable[[], dict[str, str]]
    ruled_out: Callable[[], list[str]] = list


class Skill(Generic[S]):
    """Its settings, of type S, are part of the Agent block's. The one called `name` is its switch."""

    name: ClassVar[str]
    label: ClassVar[str]
    icon: ClassVar[str]
    section: ClassVar[Section]
    declares: ClassVar[type[Settings]]
    standing: ClassVar[str] = ""  # sent in every turn, so it is short; the rest is `told` when it is needed
    gives: ClassVar[Mapping[str, str]] = {}  # the labels of `outputs`
    checks_last: ClassVar[bool] = False  # it asks a person at once, and no skill checks what a person has approved

    def __init__(self, settings: S, agent: AgentAtWork) -> None:
        self.settings, self.agent = settings, agent
        self.active, self.visit = agent.active, agent.active.visit

    @classmethod
    def is_on(cls, settings: S) -> bool:
        return bool(getattr(settings, cls.name))

    @classmethod
    def own_tools(cls, settings: S) -> tuple[Tool, ...]:
        """Those that `carry_out` serves."""
        return ()

    @classmethod
    def problems(cls, settings: S, file: WorkflowFile, tools: list[str], instructions: str) -> Iterator[Problem]:
        return iter(())

    @property
    def acts(self) -> list[SkillUsed]:
        """What it has noted so far."""
        return self.visit.acts.get(self.name, [])

    def note(self, act: str, title: str, facts: Json | None = None, **effects: Any) -> None:
        """`effects` are the further fields of SkillUsed."""
        self.active.add(SkillUsed(self.name, act, title, facts, **effects))

    def before_turn(self) -> None:
        """Also before a failed request is repeated, and again after a crash."""

    def offer(self, tools: list[Tool]) -> list[Tool]:
        """The tools to show the model. It may still call another, unless `objection` stops that."""
        return tools

    def before_request(self) -> None:
        """Every note and the tools on offer are now in the context."""

    def choose_model(self, model: str) -> str:
        return model

    def recovers_from(self, failure: Failure) -> bool:
        """The model stayed unusable. True means that something was changed, and the turn is worth taking again."""
        return False

    def repeats(self, call: Call) -> str:
        """Why this write would make a change a second time. It follows "because"."""
        return ""

    def objection(self, call: Call) -> str:
        """Why the call must not be made, for the agent. It may also hand the run off."""
        return ""

    def carry_out(self, call: Call) -> Result | None:
        """A call of one of its own tools. None means that it has planned a call `within` this one."""
        raise NotImplementedError

    def equip(self, call: Call, tool: Tool) -> Tool:
        """The tool with which a read is made."""
        return tool

    def improve(self, call: Call, result: Result) -> Result:
        """The result of a read, before it is journalled."""
        return result

    def after_call(self, call: Call) -> None:
        """A call of a real tool has just ended, or was abandoned and is about to go to a person. It must not wait."""

    def tidy(self, text: str) -> str:
        """What the model wrote, as it is to be journalled."""
        return text

    def after_answer(self, as_written: str) -> None:
        """An answer has just been journalled. It must not wait, so that what it notes is stored with the answer."""

    def ruled_out(self) -> list[str]:
        """The names of things that the requester must not be offered."""
        return []

    def check_answer(self, answer: str) -> None:
        """It may send the answer back, replace it, or hand the run off. The monitor looks after the skills."""

    def status(self) -> dict[str, str]:
        """Short lines, by their label, that must stay in the agent's view however long the run gets."""
        return {}

    def outputs(self) -> Json:
        """Values for later blocks, beside the answer. It is also called when a person answered instead."""
        return {}
