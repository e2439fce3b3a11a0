"""A block that is one call of a tool, and so has the guard, the deadline and the write journal of any call."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from workflows.blocks.block import Done, missing_values
from workflows.blocks.fallible import Fallible
from workflows.engine.active import ActiveRun, Failure
from workflows.engine.calls import make_call
from workflows.engine.events import CallPlanned, Choice, RunEnded
from workflows.engine.guard import Passing
from workflows.engine.state import Call
from workflows.engine.tool import Tool
from workflows.graph.file import Block, WorkflowFile
from workflows.lib.values import Json, as_text
from workflows.tools.approval import why_approval_is_needed


class Calling(Fallible):
    """A subclass writes `tool`, `arguments`, `finished` and `gives`."""

    def tool(self, name: str) -> Tool:
        raise NotImplementedError

    def arguments(self) -> dict[str, str]:
        """A template for each. They are what an operator sees and can edit, so name them in plain words."""
        raise NotImplementedError

    def shaped(self, values: Json, tool: Tool) -> tuple[Json, str]:
        """The call's arguments, from the values of those templates, and why a person must mend them first."""
        return values, ""

    def finished(self, result: Any) -> Done:
        """`result` is the tool's, its pretence in a test run, or whatever a person supplied in its place."""
        raise NotImplementedError

    def answered(self, output: Any) -> Done:
        return self.finished(output)

    def attempt(self, active: ActiveRun) -> Done | RunEnded:
        visit, tool = active.visit, self._own_tool(active)
        if visit.decision and visit.decision.action == "reject":
            doubt = " It had been sent, and may have gone through." if visit.calls[-1].is_in_doubt else ""
            why = f"{visit.decision.by} stopped “{tool.name}”.{doubt} {visit.decision.guidance}".strip()
            return self.take_error_port(active, why) if self.on_failure == "port" else RunEnded("failed", reason=why)
        if not visit.calls:
            filled = {name: active.fill(template) for name, template in self.arguments().items()}
            arguments, fault = self.shaped({name: one.value for name, one in filled.items()}, tool)
            call = _plan(active, tool, arguments)
            if missing := [path for one in filled.values() for path in one.missing]:
                fault = missing_values(missing, active.file)
            if fault:
                active.hand_off("errors", fault, self.choices(call), call.plan.call)
        call = visit.calls[-1]
        if call.end is None:
            make_call(active, call, tool, self.choices(call), can_nudge=False)
        assert call.end
        if call.end.outcome not in ("ok", "supplied"):
            raise Failure(as_text(call.end.result))
        if call.end.outcome == "ok":
            self._hold_bad_data(active, call, tool)
        return self.finished(call.end.result)

    def note_failure(self, active: ActiveRun, reason: str) -> None:
        """The next try is a call of its own. Held, it is what a person edits, approves or answers for."""
        super().note_failure(active, reason)
        _plan(active, self._own_tool(active), active.visit.calls[-1].plan.arguments)

    def toolbox(self, block: Block, file: WorkflowFile) -> dict[str, Tool]:
        """The monitor and the journal tell tools apart by name, so blocks of one name are numbered."""
        name = block.name or self.label
        namesakes = [one.id for one in file.blocks if (one.name or (one.type == block.type and self.label)) == name]
        number = namesakes.index(block.id) + 1 + (name in file.action)
        tool = self.tool(f"{name} ({number})" if number > 1 else name)
        return {tool.name: tool}

    def choices(self, held: Call | None) -> Sequence[Choice]:
        return ("approve", "supply", "reject", "finish") if held else ("resume", "finish")

    def _hold_bad_data(self, active: ActiveRun, call: Call, tool: Tool) -> None:
        """A read is held as a new call, to try again or to answer for. A write was made, and is not offered again."""
        if (alarm := active.consult(Passing(call.plan), can_nudge=False)) is None:
            return
        if call.plan.effect != "read":
            active.pause(alarm, ("finish",))
        again = _plan(active, tool, call.plan.arguments)
        active.pause(replace(alarm, call=again.plan.call), self.choices(again))

    def _own_tool(self, active: ActiveRun) -> Tool:
        (tool,) = self.toolbox(active.file.block[active.visit.block], active.file).values()
        return tool


def _plan(active: ActiveRun, tool: Tool, arguments: Json) -> Call:
    name = f"{active.visit.block}.{len(active.visit.calls) + 1}"
    why = why_approval_is_needed(active.file.action.get(tool.name), tool, arguments)
    active.add(CallPlanned(name, tool.name, arguments, "high_stakes" if why else tool.effect, stakes=why))
    return active.visit.calls[-1]
