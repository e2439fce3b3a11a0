"""Bases for blocks that are one call of a tool, and so have the guard, deadline and write journal of any call."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

from workflows.blocks.block import BlockResult, Fallible, Outlet, missing_values_text
from workflows.blocks.rework import Rework
from workflows.engine.active import ActiveRun, BlockFailure
from workflows.engine.call import Call
from workflows.engine.calls import make_call
from workflows.engine.events import CODE_DECLINED, NOT_CONFIRMED, Alarm, CallPlanned, Choice, RunEnded
from workflows.engine.fixed_inputs import ask_for_requester, fill_fixed
from workflows.engine.guard import Passing
from workflows.engine.identity import requester_fields, verified_requester
from workflows.engine.run_values import unmarked
from workflows.engine.tool import Tool
from workflows.graph.file import Block, TableAction, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.references import MISSING, Filled, look_up, references_in
from workflows.lib.values import Json, as_text, in_words, key_of
from workflows.tools.approval import why_approval_is_needed
from workflows.tools.kinds import build_tool
from workflows.tools.table import checked_send, current_row
from workflows.tools.table_reads import action_behind

MAX_BACKOFF_SECONDS = 5


class Calling(Fallible):
    """A subclass writes `tool`, `arguments`, `result_from_call` and `success_outputs`."""

    offers_sent: ClassVar[bool] = True  # its arguments are the run's values, and later blocks may use them as sent

    def tool(self, name: str) -> Tool:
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
        if not visit.calls and self._has_requester_declined(active, tool):
            return self._stop_at_requesters_wish(active, CODE_DECLINED)
        if not visit.calls and (fault := self._plan_first_call(active, tool)):
            active.hand_off("errors", fault, self.choices(visit.calls[-1]), visit.calls[-1].plan.call)
        while (call := visit.calls[-1]).end is None or (call.end.outcome == "skipped" and call.end.current):
            if call.end is None:
                checking = self._checking_row(active, call, tool)
                make_call(active, call, checking, self.choices(call), build_tool, can_nudge=False)
            else:
                self._plan_from_current_row(active, call, tool)
        assert call.end
        if call.change_wanted is not None:
            return self._stop_at_requesters_wish(active, NOT_CONFIRMED)
        if call.end.outcome == "skipped" and active.state.has_declined_code:  # refused by a rule about the requester
            return self._stop_at_requesters_wish(active, CODE_DECLINED)
        if call.end.outcome not in ("ok", "supplied"):
            raise BlockFailure(as_text(call.end.result))
        if call.end.outcome == "ok":
            self._pause_if_bad_result(active, call, tool)
        done = self.result_from_call(call.end.result)
        was_sent = call.end.outcome == "ok" or call.started
        return replace(done, output=done.output | self._sent(call.plan.arguments)) if was_sent else done

    def result_with(self, result: Any) -> BlockResult:
        return self.result_from_call(result)

    @property
    def sends_text(self) -> bool:
        return self.offers_sent

    def hold_for_review(self, active: ActiveRun, alarm: Alarm) -> None:
        fault = self._plan_first_call(active, self._own_tool(active))
        call = active.visit.calls[-1]
        held = replace(alarm, reason=f"{alarm.reason} {fault}".strip(), call=call.plan.call)
        active.hand_off_for(held, self.choices(call))

    def outputs(self) -> Sequence[Outlet]:
        ports = tuple(port.name for port in self.success_ports()) if self.on_failure == "port" else ()
        labels = {key: " ".join(in_words(name).replace(".", " ").split()) for key, name in self._sent_names().items()}
        sent = (
            Outlet(f"sent.{key}", f"{text[:1].upper()}{text[1:]}, as sent", ports=ports) for key, text in labels.items()
        )
        return (*super().outputs(), *sent)

    def sources_of(self, output: str) -> list[str]:
        name = self._sent_names().get(output.split(".")[1]) if output.startswith("sent.") else None
        return references_in(self.arguments()[name]) if name else self.references()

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

    def fill_argument(self, template: str, active: ActiveRun) -> Filled:
        """An argument for `shape_arguments`. What a person typed or a model wrote is `TypedText`."""
        return active.values.read(template)

    def _has_requester_declined(self, active: ActiveRun, tool: Tool) -> bool:
        """Asks for a code if the call uses a requester who is not yet verified, and says whether they declined."""
        fields = requester_fields([*self.arguments().values(), *tool.fixed.values()], active.file)
        requester = verified_requester(active, fields) if fields else None
        return active.state.has_declined_code and not fields <= (requester or {}).keys()

    def _stop_at_requesters_wish(self, active: ActiveRun, why: str) -> BlockResult | RunEnded:
        """Nothing failed, so nothing is tried again and no operator is fetched."""
        return self.take_error_port(active, why) if self.on_failure == "port" else RunEnded("cancelled", reason=why)

    def _filled_arguments(self, active: ActiveRun, tool: Tool) -> tuple[Json, str]:
        """The call's arguments from the run's values, and why a person must mend them first."""
        filled = {name: self.fill_argument(template, active) for name, template in self.arguments().items()}
        arguments, fault = self.shape_arguments({name: argument.value for name, argument in filled.items()}, tool)
        if tool.fixed:  # with one missing, no person can mend the call: it fails, unsent
            fixed = fill_fixed(tool, arguments, active.values)
            arguments, fault = fixed.arguments, "" if fixed.missing else misfit_text(tool, fixed.arguments)
        missing = [path for argument in filled.values() for path in argument.missing]
        return unmarked(arguments), missing_values_text(missing, active.file) if missing else fault

    def _plan_first_call(self, active: ActiveRun, tool: Tool) -> str:
        """Journals the call, and returns why a person must mend it first."""
        ask_for_requester(active, tool)
        arguments, fault = self._filled_arguments(active, tool)
        _plan_call(active, tool, arguments)
        return fault

    def _sent_names(self) -> dict[str, str]:
        """Each argument's name, by its key in references."""
        names: dict[str, str] = {}
        for name in self.arguments() if self.offers_sent else ():
            key = key_of(name)
            while key in names:
                key += "_"
            names |= {key: name} if key else {}
        return names

    def _sent(self, arguments: Json) -> Json:
        """The output `sent`. A value that an operator took out of the call is empty."""
        found = {key: arguments.get(name, look_up(name, arguments)) for key, name in self._sent_names().items()}
        return {"sent": {key: "" if value is MISSING else value for key, value in found.items()}} if found else {}

    def _checking_row(self, active: ActiveRun, call: Call, tool: Tool) -> Tool:
        """The tool. If it updates a table, it knows from the workflow which of the row's changes matter."""
        if (action := _table_update(active, call)) is None:
            return tool
        templates = self._templates_for(tool)
        return replace(tool, send_in_run=lambda *_: checked_send(action, Rework(active, call, action, templates).check))

    def _templates_for(self, tool: Tool) -> dict[str, str]:
        return self.arguments() | {name: as_text(value) for name, value in tool.fixed.items()}

    def _plan_from_current_row(self, active: ActiveRun, refused: Call, tool: Tool) -> None:
        """Plans an update anew after its row had changed. If that is no longer safe, the new call will say so."""
        action, arguments = _table_update(active, refused), refused.plan.arguments
        assert action
        if lost := len(active.visit.calls) - 1:  # runs that all try again at once would only meet again
            active.sleep(random.uniform(0, min(0.05 * 2**lost, MAX_BACKOFF_SECONDS)))
        row = current_row(action, arguments)
        if row and (reread := Rework(active, refused, action, self._templates_for(tool)).reread(row)):
            active.add(reread)
            arguments, _ = self._filled_arguments(active, tool)
        _plan_call(active, tool, arguments)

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


def misfit_text(tool: Tool, arguments: Json) -> str:
    """Why a person must mend the arguments before the tool can take them, or ""."""
    return (fault := tool.argument_error(arguments)) and f"The values do not fit the tool: {fault}"


def _table_update(active: ActiveRun, call: Call) -> TableAction | None:
    action = action_behind(call, active.visit, active.file)
    return action if isinstance(action, TableAction) and action.kind == "table_update" else None


def _plan_call(active: ActiveRun, tool: Tool, arguments: Json) -> Call:
    """Journals the block's next call and returns it. It is marked high stakes if a rule says that it needs approval."""
    name = f"{active.visit.block}.{len(active.visit.calls) + 1}"
    why = why_approval_is_needed(active.file.action.get(tool.name), tool, arguments, lambda: active.writes)
    effect = "high_stakes" if why else tool.effect
    active.add(CallPlanned(name, tool.name, arguments, effect, stakes=why, fixed=[*tool.fixed] or None))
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
