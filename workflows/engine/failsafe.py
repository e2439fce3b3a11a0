"""A wrapper for the guard. If the guard itself fails, the run is handed off: it never goes on unwatched."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from django.conf import settings
from django.db import DatabaseError
from django.utils.module_loading import import_string

from workflows.engine.events import Alarm, CallPlanned, Event
from workflows.engine.guard import Guard, Intent, Question
from workflows.engine.spending import Spending
from workflows.graph.rule_book import RuleBook
from workflows.models import Run

T = TypeVar("T")
F = TypeVar("F")
FAILED = Alarm("errors", "handoff", "The monitor failed, and a run never goes on unwatched. The server's log says why.")
FALLBACK_TIMEOUT_SECONDS = 60
logger = logging.getLogger(__name__)


class FailsafeGuard:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._guard: Guard | None = None
        try:
            self._guard = import_string(settings.HANDRAIL_GUARD)(run)
        except Exception as error:
            self._log_and_drop_guard(error)
        self._rules_from = self._guard  # even if a trigger fails later, since a person may then let calls through

    def rule_book(self) -> RuleBook | None:
        """The business rules in force, or None if they cannot be read."""
        try:
            return self._rules_from.rule_book() if self._rules_from else None
        except Exception as error:
            self._log_and_drop_guard(error)
            return None

    def observe(self, event: Event) -> None:
        self._call_guard_or_default(lambda guard: guard.observe(event), None)

    def check(self, intent: Intent, *, can_nudge: bool) -> Sequence[Alarm]:
        failed: Sequence[Alarm] = [FAILED]
        return self._call_guard_or_default(lambda guard: guard.check(intent, can_nudge=can_nudge), failed)

    def timeout(self) -> float | None:
        return self._call_guard_or_default(lambda guard: guard.timeout(), FALLBACK_TIMEOUT_SECONDS)

    def expected_seconds(self, call: CallPlanned | None) -> float | None:
        return self._call_guard_or_default(lambda guard: guard.expected_seconds(call), None)

    def question_for_judge(self, intent: Intent) -> Question | None:
        return self._call_guard_or_default(lambda guard: guard.question_for_judge(intent), None)

    def check_budget(self, spent: Spending, *, is_item: bool) -> Alarm | None:
        return self._call_guard_or_default(lambda guard: guard.check_budget(spent, is_item=is_item), FAILED)

    def _call_guard_or_default(self, method: Callable[[Guard], T], default: F) -> T | F:
        try:
            if self._guard:
                return method(self._guard)
        except Exception as error:
            self._log_and_drop_guard(error)
        return default

    def _log_and_drop_guard(self, error: Exception) -> None:
        """Logs the guard's error and stops using the guard. A database error is raised again instead."""
        if isinstance(error, DatabaseError):
            raise error  # an outage, not a fault: the run is recovered when the database is back
        logger.error("The monitor failed on %s", self._run, exc_info=error)
        self._guard = None
