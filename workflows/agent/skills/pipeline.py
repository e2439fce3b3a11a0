"""The skills that are switched on for one agent, asked in turn."""

from collections.abc import Mapping

from workflows.agent.skills.catalogue import SkillSettings
from workflows.agent.skills.insisting import refuse
from workflows.agent.skills.skill import AgentAtWork
from workflows.engine.active import ActiveRun, Failure
from workflows.engine.events import ToolsOffered
from workflows.engine.state import Call
from workflows.engine.tool import Tool
from workflows.lib.result import Result
from workflows.lib.values import Json


class Skills:
    def __init__(self, active: ActiveRun, settings: SkillSettings, model: str, tools: Mapping[str, Tool]) -> None:
        self.tools, self._active, self._model = tools, active, model
        agent = AgentAtWork(active, model, tools, self._status, self._ruled_out)
        self._on = {kind.name: kind(settings, agent) for kind in settings.switched_on()}

    def model(self) -> str:
        model = self._model
        for skill in self._on.values():
            model = skill.choose_model(model)
        return model

    def prepare_turn(self) -> None:
        for skill in self._on.values():
            skill.before_turn()
        self._offer_tools()
        for skill in self._on.values():
            skill.before_request()

    def recover_from(self, failure: Failure) -> bool:
        """The last first: a request that is too long is shortened before another model is tried."""
        return any(skill.recovers_from(failure) for skill in reversed(self._on.values()))

    def objection(self, call: Call) -> str:
        """None is made to what a person has approved, or to what is under way."""
        if call.approved or call.started or call.has_child or call.inner:
            return ""
        # First, or a person could approve it over some other objection, never told that it has been made.
        for skill in self._on.values() if call.plan.effect != "read" else ():
            if why := skill.repeats(call):
                return refuse(skill, call, why)
        return next(filter(None, (skill.objection(call) for skill in self._on.values())), "")

    def carry_out(self, call: Call) -> Result | None:
        return self._on[call.plan.skill].carry_out(call)

    def equip(self, call: Call) -> Tool:
        tool = self.tools[call.plan.tool]
        for skill in self._on.values() if call.plan.effect == "read" else ():
            tool = skill.equip(call, tool)
        return tool

    def improve(self, call: Call, result: Result) -> Result:
        for skill in self._on.values():
            result = skill.improve(call, result)
        return result

    def after_call(self, call: Call) -> None:
        for skill in self._on.values():
            skill.after_call(call)

    def tidy(self, text: str) -> str:
        for skill in self._on.values():
            text = skill.tidy(text)
        return text

    def after_answer(self, as_written: str) -> None:
        for skill in self._on.values():
            skill.after_answer(as_written)

    def check_answer(self) -> None:
        for skill in sorted(self._on.values(), key=lambda skill: skill.checks_last):
            if (answer := self._active.visit.answer) is not None:
                skill.check_answer(answer)

    def outputs(self) -> Json:
        return {name: value for skill in self._on.values() for name, value in skill.outputs().items()}

    def _status(self) -> dict[str, str]:
        return {label: line for skill in self._on.values() for label, line in skill.status().items()}

    def _ruled_out(self) -> list[str]:
        return [name for skill in self._on.values() for name in skill.ruled_out()]

    def _offer_tools(self) -> None:
        tools, context = list(self.tools.values()), self._active.visit.context
        for skill in self._on.values():
            tools = skill.offer(tools)
        if (definitions := [tool.definition() for tool in tools]) != context.tools:
            new = [one for one in definitions if context.definitions.get(one["name"]) != one]
            self._active.add(ToolsOffered([tool.name for tool in tools], new or None))
