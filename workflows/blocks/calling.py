"""Bases for blocks that are one call of a tool, and so have the guard, deadline and write journal of any call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from workflows.blocks.block import BlockResult, Fallible, missing_values_text
from workflows.engine.active import ActiveRun, BlockFailure
from workflows.engine.calls import make_call
from workflows.engine.events import CallPlanned, Choice, RunEnded
from workflows.engine.guard import Passing
from workflows.engine.state import Call
from workflows.engine.tool import Tool
from workflows.graph.file import Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.values import Json, as_text
from workflows.tools.approval import why_approval_is_needed


class Calling(Fallible):
    """A subclass writes `tool`, `arguments`, `result_from_call` and `success_outputs`."""

    def tool(self, name: str) -> Tool:
        raise NotImplementedError

    def arguments(self) -> dict[str, str]:
        """A template for each argument of the call. Operators see and edit them, so name them in plain words."""
        raise NotImplementedError

    def shape_arguments(self, values: Json, tool: Tool) -> tuple[Json, str]:
        """The call's arguments, from the values of those templates, and why a person must mend them first."""
        return values, ""

    def result_from_call(self, result: Any) -> BlockResult:
        """The block's result from the tool's, from its pretence in a test run, or from what a person supplied."""
        raise NotImplementedError

    def result_from_person(self, output: Any) -> BlockResult:
        return self.result_from_call(output)

    def attempt(self, active: ActiveRun) -> BlockResult | RunEnded:
        """Plans and makes the call, or goes on with it. A person's rejection fails the run or takes the error port."""
        visit, tool = active.visit, self._own_tool(active)
        if visit.decision and visit.decision.action == "reject":
            doubt = " It had been sent, and may have gone through." if visit.calls[-1].is_in_doubt else ""
            why = f"{visit.decision.by} stopped “{tool.name}”.{doubt} {visit.decision.guidance}".strip()
            return self.take_error_port(active, why) if self.on_failure == "port" else RunEnded("failed", reason=why)
        if not visit.calls:
            filled = {name: active.fill(template) for name, template in self.arguments().items()}
            arguments, fault = self.shape_arguments({name: argument.value for name, argument in filled.items()}, tool)
            call = _plan_call(active, tool, arguments)
            if missing := [path for argument in filled.values() for path in argument.missing]:
                fault = missing_values_text(missing, active.file)
            if fault:
                active.hand_off("errors", fault, self.choices(call), call.plan.call)
        call = visit.calls[-1]
        if call.end is None:
            make_call(active, call, tool, self.choices(call), can_nudge=False)
        assert call.end
        if call.end.outcome not in ("ok", "supplied"):
            raise BlockFailure(as_text(call.end.result))
        if call.end.outcome == "ok":
            self._pause_if_bad_result(active, call, tool)
        return self.result_from_call(call.end.result)

    def record_failure(self, active: ActiveRun, reason: str) -> None:
        """Journals the failure and plans the next try as a new call, which a person may edit, approve or answer."""
        super().record_failure(active, reason)
        _plan_call(active, self._own_tool(active), active.visit.calls[-1].plan.arguments)

    def toolbox(self, block: Block, file: WorkflowFile) -> dict[str, Tool]:
        """The block's one tool, by name. The monitor and journal go by name, so blocks of one name are numbered."""
        name = block.name or self.label
        namesakes = [peer.id for peer in file.blocks if (peer.name or (peer.type == block.type and self.label)) == name]
        number = namesakes.index(block.id) + 1 + (name in file.action)
        tool = self.tool(f"{name} ({number})" if number > 1 else name)
        return {tool.name: tool}

    def choices(self, held: Call | None) -> Sequence[Choice]:
        return ("approve", "supply", "reject", "finish") if held else ("resume", "finish")

    def _pause_if_bad_result(self, active: ActiveRun, call: Call, tool: Tool) -> None:
        """Pauses if the guard objects to the result. A read is held as a new call; a write is not offered again."""
        if (alarm := active.consult(Passing(call.plan), can_nudge=False)) is None:
            return
        if call.plan.effect != "read":
            active.pause(alarm, ("finish",))
        again = _plan_call(active, tool, call.plan.arguments)
        active.pause(replace(alarm, call=again.plan.call), self.choices(again))

    def _own_tool(self, active: ActiveRun) -> Tool:
        (tool,) = self.toolbox(active.file.block[active.visit.block], active.file).values()
        return tool


def _plan_call(active: ActiveRun, tool: Tool, arguments: Json) -> Call:
    """Journals the block's next call and returns it. It is marked high stakes if a rule says that it needs approval."""
    name = f"{active.visit.block}.{len(active.visit.calls) + 1}"
    why = why_approval_is_needed(active.file.action.get(tool.name), tool, arguments)
    active.add(CallPlanned(name, tool.name, arguments, "high_stakes" if why else tool.effect, stakes=why))
    return active.visit.calls[-1]


class Connecting(Calling):
    """A block that reaches another system, and can pretend to until that system is set up."""

    last_in_form = ("sending", "simulated_reply", "on_failure")

    sending: Literal["real", "simulated"] = setting(
        "real", "Sending", labels={"real": "Really send it", "simulated": "Only simulate it, for now"}
    )

    def setup_problems(self, file: WorkflowFile) -> Iterator[Problem]:
        """What stops it from really sending."""
        raise NotImplementedError

    def result_from_call(self, result: Any) -> BlockResult:
        return BlockResult({"result": result})

    def simulated_result(self, arguments: Json) -> Any:
        return "Nothing was sent, because this block is only simulated."

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if self.sending == "real":
            yield from self.setup_problems(file)
        else:
            message = "This block is only simulated: it sends nothing. Set it up, then choose “Really send it”."
            yield Problem(message, setting="sending", blocking=False)

    def toolbox(self, block: Block, file: WorkflowFile) -> dict[str, Tool]:
        """The block's one tool, which only pretends while `sending` is "simulated"."""
        tools = super().toolbox(block, file)
        if self.sending == "real":
            return tools
        return {name: replace(tool, only_pretends=True, pretend=self.simulated_result) for name, tool in tools.items()}
