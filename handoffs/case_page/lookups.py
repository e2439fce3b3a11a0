"""An operator's own calls of a workflow's read tools. The run never learns of them."""

import uuid
from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from accounts import audit, rates
from accounts.models import User
from accounts.refusal import Refused
from handoffs.cases.case import Case, load_case
from handoffs.models import Handoff
from monitor.policies.store import policy_for
from workflows.engine.fixed_inputs import fill_fixed
from workflows.engine.rules.lookups import lookup_tool, read_with_timeout
from workflows.engine.run_values import RunValues
from workflows.engine.tool import Tool
from workflows.graph.file import Action, WorkflowFile
from workflows.graph.rule_book import is_about_the_run
from workflows.graph.rule_check import LookupFailed, check_rule
from workflows.graph.rule_tallies import Tally
from workflows.lib import event_loop
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, shorten
from workflows.models import plain_sql
from workflows.models.workspace import current_region
from workflows.resources.uploads import store_reply_files
from workflows.tools.kinds import build_tool, tool_kind_of


def read_actions(file: WorkflowFile) -> dict[str, Action]:
    """The workflow's read-only actions that an operator may call from a case, by name."""
    allowed = (action for action in file.actions if tool_kind_of(action).can_look_up(action))
    return {action.name: action for action in allowed if build_tool(action).effect == "read"}


def last_arguments(case: Case, name: str) -> Json:
    """Return the run's last arguments to a tool, to prefill its form. With a bare schema, nothing else is known."""
    calls = reversed(case.state.calls.values())
    return next((call.open_arguments for call in calls if call.plan.tool == name and not call.plan.fault), {})


def call_read_tool(handoff: Handoff, name: str, arguments: Json, by: User) -> Result:
    """Call a read tool for an operator on an open case and wait for it. The call is rate-limited and audited."""
    if (action := read_actions(handoff.run.version.file).get(name)) is None:
        raise Refused("Only a tool that reads, and changes nothing, can be used from a case.")
    if not handoff.is_open:
        raise Refused("This case is closed, so nothing more can be looked up from it.")
    facts, tool = _CaseFacts(handoff), build_tool(action)
    arguments = facts.checked_arguments(tool, arguments)
    rates.count_or_refuse(rates.PER_PERSON, str(by.pk))
    audit.record(by, "handoff.looked_up", handoff, tool=name, arguments=shorten(as_text(arguments), 1000))
    for rule in policy_for(handoff.run.workflow_id).rule_book_for(handoff.run).by_tool.get(name, ()):
        # An operator is not the requester, and is the person for whom a handoff asks.
        binds_staff = rule.otherwise == "refuse" and not is_about_the_run(rule)
        if binds_staff and check_rule(rule, arguments, facts).outcome != "kept":
            raise Refused(f"This look-up was stopped by the business rule “{rule.name}”.")
    result = _read(tool, arguments)
    store_reply_files(handoff.run, result)
    return result


class _CaseFacts:
    """The `Facts` for the rules that bind an operator too, which need none but look-ups."""

    requester = None

    def __init__(self, handoff: Handoff) -> None:
        self._handoff, self.region, self.now = handoff, current_region(), timezone.now()

    def checked_arguments(self, tool: Tool, arguments: Json) -> Json:
        """The arguments with the tool's fixed inputs, as the case's run fills them in. Raises Refused."""
        if tool.fixed:
            case = load_case(self._handoff)
            if (filled := fill_fixed(tool, arguments, RunValues(case.state.outputs, case.file, self.region))).fault:
                raise Refused(filled.fault)
            arguments = filled.arguments
        if error := tool.argument_error(arguments):
            raise Refused(f"The call cannot be made like this: {error}")
        return arguments

    def look_up(self, tool: str, arguments: Json) -> Any:
        found = lookup_tool(self._handoff.run.version.file, tool, build_tool)
        try:
            result = _read(found, self.checked_arguments(found, found.values.read(arguments)))
        except Refused as refusal:
            raise LookupFailed(str(refusal)) from None
        if result.outcome != "ok":
            raise LookupFailed(as_text(result.value))
        return result.value

    def counted_calls(self, tally: Tally, subject: str) -> Sequence[Json]:
        return ()

    def calls_of_conversation(self, tool: str) -> Sequence[Json]:
        return ()


def _read(tool: Tool, arguments: Json) -> Result:
    plain_sql.give_back_connection()
    return event_loop.submit(read_with_timeout(tool, arguments, uuid.uuid4().hex)).result()
