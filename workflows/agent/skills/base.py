"""What a skill is: something that the engine does or enforces around an agent's turns, and journals.

A skill is made afresh whenever a worker takes up the run, so all that it must remember is read from the journal.
`take_turn` in loop.py shows when each hook is called.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, ClassVar, Generic, Literal, NoReturn, TypeVar, get_args

from workflows.agent.ask_person import decision_choices
from workflows.engine.active import ActiveRun
from workflows.engine.call import Call
from workflows.engine.events import SkillUsed
from workflows.engine.tool import Tool, never_sent
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, in_words, shorten
from workflows.tools.reach import Reach

S = TypeVar("S", bound=Settings)
K = TypeVar("K")
Section = Literal["Knowing itself", "Planning", "Judgement", "Staying on track", "Searching", "Learning from feedback"]
MAX_CORRECTIONS = 2  # answers sent back, or calls refused, before a skill gives up on the agent


@dataclass(frozen=True)
class AgentDraft:
    """An Agent block as it is checked before publishing. `tools` are the builder's, `built_in` Handrail's own."""

    file: WorkflowFile
    tools: list[str]
    built_in: Collection[str]
    instructions: str


@dataclass(frozen=True)
class RunningAgent:
    """An Agent block in a run. `tools` include its skills' own. `skills` are those switched on, in their order."""

    active: ActiveRun
    model: str
    tools: Mapping[str, Tool]
    skills: list["Skill[Any]"] = field(default_factory=list)

    def find(self, kind: type[K]) -> K | None:
        """Its skill of this class. None if that is switched off."""
        return next((skill for skill in self.skills if isinstance(skill, kind)), None)

    def status(self) -> dict[str, str]:
        """The status lines of all its skills, by label."""
        return {label: line for skill in self.skills for label, line in skill.status().items()}

    def outputs(self) -> Json:
        """The values that all its skills give to later blocks."""
        return {name: value for skill in self.skills for name, value in skill.outputs().items()}


class Skill(Generic[S]):
    """Its settings, of type S, are part of the Agent block's. The one called `name` is its switch, if it has one."""

    name: ClassVar[str]
    label: ClassVar[str]  # the title of its switch, unless it is always on
    icon: ClassVar[str]
    section: ClassVar[Section]
    settings_class: ClassVar[type[Settings]]  # S
    own_tools: ClassVar[tuple[Tool, ...]] = ()  # served by `run_own_tool`
    system_prompt: ClassVar[str] = ""  # sent in every turn, so it is short; the rest is `told` when it is needed
    output_labels: ClassVar[Mapping[str, str]] = {}

    def __init_subclass__(cls) -> None:
        """Set `settings_class` from the type argument, and `label` from the title of the skill's switch."""
        (cls.settings_class,) = get_args(vars(cls)["__orig_bases__"][0])
        if "name" in vars(cls) and (switch := cls.settings_class.model_fields.get(cls.name)):
            cls.label = switch.title or cls.name

    def __init__(self, settings: S, agent: RunningAgent) -> None:
        self.settings, self.agent = settings, agent
        self.active, self.visit = agent.active, agent.active.visit

    @classmethod
    def tools_for(cls, settings: S) -> tuple[Tool, ...]:
        """The tools that it gives the agent. Override this only if they depend on the settings."""
        return cls.own_tools

    @classmethod
    def reaches(cls, settings: S) -> list[Reach]:
        """The records that the skill itself puts before the agent, apart from its tools."""
        return []

    @classmethod
    def problems(cls, settings: S, draft: AgentDraft) -> Iterator[Problem]:
        """Hook: what the builder should put right before publishing. By default, nothing."""
        return iter(())

    # The hooks, in the order of a turn.

    def before_turn(self) -> None:
        """Act before the model is asked: also before a failed request is repeated, and again after a crash."""

    def offer_tools(self, tools: list[Tool]) -> list[Tool]:
        """The tools to show the model. It may still call another, unless `check_call` stops that."""
        return tools

    def status(self) -> dict[str, str]:
        """Short lines, by their label, that must stay in the agent's view however long the run gets."""
        return {}

    def check_call(self, call: Call) -> str:
        """Why the call must not be made, for the agent, or empty. It may also hand the run off."""
        return ""

    def run_own_tool(self, call: Call) -> Result | None:
        """Serve a call of one of its own tools. None means that it has planned a call `within` this one."""
        raise NotImplementedError

    def tool_for_read(self, call: Call, tool: Tool) -> Tool:
        """The tool with which to make a read, such as one that fetches more than usual."""
        return tool

    def revise_read(self, call: Call, result: Result) -> Result:
        """The result of a read as it is to be journalled and shown to the model."""
        return result

    def after_call(self, call: Call) -> None:
        """React to a call of a builder's tool that has ended, or was abandoned. It must not wait."""

    def check_answer(self, answer: str) -> None:
        """Let the answer pass, send it back, replace it, or hand the run off."""

    def outputs(self) -> Json:
        """Values for later blocks, beside the answer. It is also called when a person answered instead."""
        return {}

    # What a skill has to work with.

    @property
    def acts(self) -> list[SkillUsed]:
        """What this skill has recorded in this block so far."""
        return self.visit.acts.get(self.name, [])

    def record(self, act: str, title: str, facts: Json | None = None, **effects: Any) -> None:
        """Journal an act of this skill. `effects` are the further fields of SkillUsed, such as `told`."""
        self.active.add(SkillUsed(self.name, act, title, facts, **effects))

    def count(self, act: str) -> int:
        """How often this skill has recorded the act in this block."""
        return sum(earlier.act == act for earlier in self.acts)

    def last_facts(self, act: str) -> Json:
        """The facts of the latest such act of this skill. Empty if there is none."""
        return next((earlier.facts or {} for earlier in reversed(self.acts) if earlier.act == act), {})

    def send_back(self, act: str, title: str, told: str, facts: Json | None = None) -> None:
        """Record an act that withdraws the agent's answer. The agent reads `told`, and goes on working."""
        self.record(act, title, facts, told=told, sends_back=True)

    def hand_off(self, kind: str, reason: str, call: Call | None = None) -> NoReturn:
        """Pause the run for a person, with the call held if one is given. `kind` is the name of a trigger."""
        self.active.hand_off(kind, reason, decision_choices(call), call.plan.call if call else "")

    def refuse(self, call: Call, why: str) -> str:
        """Journal a refusal and return what the agent is told; hand off if it insists. `why` follows "because"."""
        name = f"“{in_words(call.plan.tool)}”"
        since_handoff = takewhile(lambda act: act.act != "escalated", reversed(self.acts))
        if sum(act.act == "refused" for act in since_handoff) >= MAX_CORRECTIONS:
            self.record("escalated", f"asked a person, as the agent insists on {name}")
            self.hand_off("errors", f"The agent keeps calling {name}, though {why}.", call)
        self.record("refused", f"did not send {name}, because {why}")
        return f"This call was not sent, because {why}. Go on another way, or say how things stand."

    def is_refusal_or_question(self, answer: str) -> bool:
        """Whether a skill put this answer in the agent's place to decline or to ask, so it claims no finished work."""
        authors = ("self_model", "knowing_when_to_ask")
        return any(act.answer == answer for name in authors for act in self.visit.acts.get(name, [])[-3:])


def skill_tool(name: str, description: str, parameters: Json) -> Tool:
    """A tool that a skill serves itself. It is never sent anywhere, and changes nothing outside the run."""
    return Tool(name, description, "read", parameters, never_sent)


def results_of(calls: Iterable[Call], outcomes: Collection[str] = ("ok", "supplied")) -> list[Any]:
    """The results of the calls that ended with one of these outcomes: by default, from the tool or a person."""
    return [call.end.result for call in calls if call.end and call.end.outcome in outcomes]


def quote(value: Any, length: int) -> str:
    """The value, shortened and in JSON quotation marks, so that the agent reads it as data."""
    return json.dumps(shorten(as_text(value), length), ensure_ascii=False)
