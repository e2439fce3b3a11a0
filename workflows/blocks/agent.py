from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, get_args

from workflows.agent.ask_person import ASK_PERSON, decision_choices
from workflows.agent.loop import run_agent
from workflows.agent.skills.base import AgentDraft, RunningAgent, Section
from workflows.agent.skills.catalogue import SKILLS, SkillSettings
from workflows.blocks.block import BlockResult, Fallible, Outlet, missing_values_text
from workflows.blocks.prompted import brief, look_at_setting, media_for, model_problems, vision_problems
from workflows.engine.active import ActiveRun
from workflows.engine.call import Call
from workflows.engine.events import AgentBriefed, Choice, RunEnded
from workflows.engine.recall import Reader, count_recalled
from workflows.engine.tool import Tool
from workflows.graph.file import MAX_ACTIONS, Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.values import Json, in_words
from workflows.tools.kinds import build_tool, settings_advice, settings_or_approval_fault
from workflows.tools.reach import Reach


class Agent(Fallible, SkillSettings):
    type_name = "agent"
    label = "Agent"
    explanation = "A model that works on a task step by step, with the tools you give it."
    icon = "bot"
    group = "AI"
    palette_order = 20
    is_agent = True
    free_text_outputs = ("answer",)

    instructions: str = setting(
        "",
        "Instructions",
        "Brief it as you would a new colleague: its job, your rules, the tone.",
        widget="template",
        placeholder="You help customers with their orders…",
        max_length=50_000,
    )
    task: str = setting(
        "",
        "Task",
        "What it works on in each run. Usually the requester's message.",
        widget="template",
        suggest=["item.text", "item", "message"],
        max_length=50_000,
    )
    look_at: str = look_at_setting()
    tools: list[str] = setting(
        [], "Tools", "What it may look up or change.", widget="tools", max_length=MAX_ACTIONS - 1
    )
    model: str = setting("", "Model", widget="model", max_length=80)
    can_ask: bool = setting(True, "May ask a person for help", "Its question goes to the inbox.")

    @classmethod
    def form_schema(cls) -> Json:
        """The JSON schema of the agent's form, with the skills' settings last, section by section."""
        schema = super().form_schema()
        settings = schema["properties"]
        for section in get_args(Section):
            classes = (kind.settings_class for kind in SKILLS if kind.section == section)
            for name in (name for declared in classes for name in declared.model_fields):
                settings[name] = settings.pop(name) | {"x-section": section}
        return schema

    def run(self, active: ActiveRun) -> BlockResult | RunEnded:
        """Runs as any `Fallible` does, then adds its skills' outputs to an answer."""
        done = super().run(active)
        if isinstance(done, BlockResult) and "answer" in done.output and self._skill_outputs():
            return BlockResult(done.output | self._running_agent(active).outputs(), done.port)
        return done

    def result_from_person(self, output: Any) -> BlockResult:
        return BlockResult({"answer": output})

    def attempt(self, active: ActiveRun) -> BlockResult:
        """Briefs the agent if it has not begun, handing off if a value is missing, then runs it to its answer."""
        visit, agent = active.visit, self._running_agent(active)
        if not visit.conversation.messages:
            instructions, task = map(active.values.write_for_model, (self.instructions, self.task))
            if (missing := instructions.missing + task.missing) and not visit.decision:
                active.hand_off("errors", missing_values_text(missing, active.file), self.choices(None))
            history, guidance = active.state.started.history, self.system_prompt()
            tools = [tool.definition() for tool in agent.tools.values() if not tool.skill]
            media = media_for(self.look_at, self.task, active)
            recalled = 0 if history else self._count_recalled(active, tools)
            briefing = AgentBriefed(instructions.text, task.text, history, guidance, tools or None, media, recalled)
            brief(active, briefing, self.model, *self.picked("model"))
        return BlockResult({"answer": run_agent(agent)})

    def toolbox(self, block: Block, file: WorkflowFile) -> dict[str, Tool]:
        return {name: build_tool(file.action[name]) for name in self.tools} | self._built_in_tools()

    def reaches(self) -> list[Reach]:
        return [reach for kind in self.switched_on() for reach in kind.reaches(self)]

    def choices(self, held: Call | None) -> Sequence[Choice]:
        return decision_choices(held)

    def success_outputs(self) -> Sequence[Outlet]:
        return (Outlet("answer", "Answer"), *self._skill_outputs())

    def context_budget(self) -> int | None:
        return self.context_tokens if self.context_management else None

    def summary(self) -> str:
        return f"Tools: {', '.join(map(in_words, self.tools))}" if self.tools else self.instructions

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if not self.task.strip():
            yield Problem("Give the agent a task, such as the message from Start.", setting="task")
        built_in = self._built_in_tools()
        for name in self.tools:
            subject = f"The tool “{in_words(name).capitalize()}”"
            if name == ASK_PERSON.name or name in built_in:
                fault = "has a name that Handrail uses itself. Rename it"
            elif action := file.action.get(name):
                fault = settings_or_approval_fault(action)
            else:
                fault = "no longer exists. Remove it"
            if fault:
                yield Problem(f"{subject} {fault}.", setting="tools", action=name)
            elif advice := settings_advice(file.action[name]):
                yield Problem(f"{subject} {advice}.", setting="tools", action=name, blocking=False)
        yield from model_problems(self.model, is_scripted=bool(file.practice))
        yield from vision_problems(self.look_at, self.model, *self.picked("model"))
        for kind in self.switched_on():
            yield from kind.problems(self, AgentDraft(file, self.tools, built_in, self.instructions))

    def _count_recalled(self, active: ActiveRun, tools: list[Json]) -> int:
        """How many messages of earlier turns the agent is shown. They may take half of its token budget."""
        room, reader = self.context_tokens // 2, Reader.of(active.visit.block, tools)
        # Context management cuts a long result down to its opening, and lets the agent read on.
        return count_recalled(active.state.earlier, reader, room, room // 2 if self.context_management else room)

    def _running_agent(self, active: ActiveRun) -> RunningAgent:
        """This agent in the run, with its tools and a new instance of each skill that is switched on."""
        agent = RunningAgent(active, self.model, self.toolbox(active.file.block[active.visit.block], active.file))
        agent.skills.extend(kind(self, agent) for kind in self.switched_on())
        return agent

    def _built_in_tools(self) -> dict[str, Tool]:
        own = [replace(tool, skill=kind.name) for kind in self.switched_on() for tool in kind.tools_for(self)]
        return {tool.name: tool for tool in (ASK_PERSON, *own) if self.can_ask or tool.name != ASK_PERSON.name}

    def _skill_outputs(self) -> list[Outlet]:
        return [Outlet(name, label) for kind in self.switched_on() for name, label in kind.output_labels.items()]
