"""What a run knows for the business rules of one call."""

import time
import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone

from accounts.secrets import digest
from workflows.engine.active import ActiveRun
from workflows.engine.events import LookedUp
from workflows.engine.fixed_inputs import ask_for_requester, fill_fixed
from workflows.engine.rules import counted_calls
from workflows.engine.rules.locks import RecordLocks
from workflows.engine.rules.lookups import BuildTool, lookup_tool, read_with_timeout
from workflows.engine.tool import Tool
from workflows.graph.business_rules import BusinessRule
from workflows.graph.naming import FIRST
from workflows.graph.rule_book import RuleBook
from workflows.graph.rule_check import LookupFailed
from workflows.graph.rule_tallies import Tally, unspelled
from workflows.lib.references import references_in
from workflows.lib.region import Region
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, canonical, in_words, shorten

MAX_FAILURE_LENGTH = 500
RETRY_PAUSES_SECONDS = (0.25, 1.0)
MAX_RETRY_PAUSE_SECONDS = 30


class RunFacts:
    """The `Facts` of one check, in which each distinct look-up is made once. Set `rule` before each is worked out.

    With `locks`, a rule that can stop the call locks each record before it reads it, which may raise Busy.
    """

    rule: BusinessRule

    def __init__(
        self,
        active: ActiveRun,
        book: RuleBook,
        build_tool: BuildTool,
        call: str = "",
        key: str = "",
        locks: RecordLocks | None = None,
    ) -> None:
        self._active, self._book, self._build_tool = active, book, build_tool
        self._call, self._key, self._locks = call, key, locks
        self._looked_up: dict[str, LookedUp] = {}
        self._counted: dict[tuple[Tally, str], list[Json]] = {}
        self._earlier: dict[str, list[Json]] = {}

    @property
    def requester(self) -> Json | None:
        return self._active.state.requester

    @property
    def region(self) -> Region:
        return self._active.region

    @property
    def now(self) -> datetime:
        return timezone.now()

    def look_up(self, tool: str, arguments: Json) -> Any:
        asked = canonical([tool, arguments])
        if self._is_locking:
            self._lock_record(tool, arguments)
        if asked not in self._looked_up:
            self._looked_up[asked] = self._read(tool, arguments)
            self._active.add(self._looked_up[asked])
        if failure := self._looked_up[asked].failure:
            raise LookupFailed(f"The look-up “{in_words(tool)}” failed: {failure}")
        return self._looked_up[asked].result

    def counted_calls(self, tally: Tally, subject: str) -> Sequence[Json]:
        run, shared = self._active.run, self._book.shared(tally)
        if self._is_locking and self._locks:
            self._locks.take([counted_calls.lock_name(run, self._book, tally, subject)])
        if (shared, subject) not in self._counted:
            live = counted_calls.amounts_of(run, self._book, shared, subject, self._key)
            self._counted[shared, subject] = [*live, *self._pretended(shared, subject)]
        found = self._counted[shared, subject]
        if lacking := next((name for amounts in found for name in tally.inputs if name not in amounts), ""):
            raise LookupFailed(f"An earlier call's run has been deleted, and its “{in_words(lacking)}” was not kept.")
        return found

    def calls_of_conversation(self, tool: str) -> Sequence[Json]:
        if tool not in self._earlier:
            renamed = counted_calls.successes_under_other_names(self._active.run, tool)
            before = self._active.succeeded_before.get(tool, ()) if renamed is None else ()
            made = (*before, *self._active.state.succeeded.get(tool, ()))
            self._earlier[tool] = [*(renamed or ()), *(counted_calls.arguments_for(tool, call) or {} for call in made)]
        return self._earlier[tool]

    @property
    def _is_locking(self) -> bool:
        return self._locks is not None and self.rule.otherwise != "watch"

    def _lock_record(self, tool: str, arguments: Json) -> None:
        """Locks by the values that name the record, so that other tools and workflows which name it wait too."""
        assert self._locks
        templates = (lookup.arguments for lookup in self.rule.lookups.values() if lookup.tool == tool)
        varying = {name for given in templates for name in given if references_in(as_text(given[name]))}
        values = [canonical(unspelled(value)) for name, value in arguments.items() if name in varying]
        own = [
            f"{self._active.run.workflow_id} {name}"
            for name in values or [f"tool {self._book.naming.tool(tool, FIRST)}"]
        ]
        # A workflow that is used as a tool must be able to lock the same values, whoever else is waiting for it.
        self._locks.take([digest(name) for name in (own if self._locks.is_for_child else [*own, *values])])

    def _read(self, name: str, arguments: Json) -> LookedUp:
        active = self._active
        tool = lookup_tool(active.file, name, self._build_tool)
        if self._call and self.rule.otherwise != "watch":
            ask_for_requester(active, tool)
        filled = fill_fixed(tool, arguments, active.values)
        if filled.fault:
            return LookedUp(self._call, name, filled.arguments, failure=filled.fault)
        if fault := tool.argument_error(given := filled.arguments):
            return LookedUp(self._call, name, given, failure=f"The values do not fit the tool: {fault}")
        began = time.monotonic()
        result = self._send(tool, given)
        seconds = round(time.monotonic() - began, 3)
        if result.outcome == "ok":
            return LookedUp(self._call, name, given, result.value, seconds=seconds)
        failure = shorten(as_text(result.value), MAX_FAILURE_LENGTH) or "It gave no reason."
        return LookedUp(self._call, name, given, failure=failure, seconds=seconds)

    def _send(self, tool: Tool, arguments: Json) -> Result:
        """Waits out a rate limit, and tries again after a fault that may pass. A rule that only watches does not."""
        active = self._active

        def send() -> Result:
            return active.wait_aside(read_with_timeout(tool, arguments, uuid.uuid4().hex))

        if self.rule.otherwise == "watch":
            return send()
        # A parked run begins its check again, so one that parked at a later look-up might never get past it.
        can_park = bool(self._call) and not self._looked_up
        for least in RETRY_PAUSES_SECONDS:
            result = active.paced_read(tool.name, send, can_park=can_park)
            may_pass = result.outcome == "unknown" or result.retry_after is not None
            if not may_pass or (pause := max(least, result.retry_after or 0)) > MAX_RETRY_PAUSE_SECONDS:
                return result
            active.sleep(pause)
        return active.paced_read(tool.name, send, can_park=can_park)

    def _pretended(self, tally: Tally, subject: str) -> list[Json]:
        """The amounts of the calls that this conversation only pretended to make, so that a test goes as for real."""
        pretended = (call for call in self._active.writes if call.took_effect and not call.changed_something)
        given = (counted_calls.arguments_for(tally.tool, call) for call in pretended)
        return [
            tally.amounts(one) for one in given if one is not None and tally.subject(one, self.requester) == subject
        ]
