"""What a workflow may spend in one day, by UTC, on requests from outside: its shared links and its webhook.

Spending is entered by the commit that journals it, so a crash loses nothing and counts nothing twice. Tokens are always
capped, because a model may have no price. A visitor is turned away once the cap is used up. A webhook's request is not,
because many senders never try again: its run goes to a person before it asks a model.
"""

import math
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts import audit, rates
from accounts.models import User
from workflows.engine.events import Alarm
from workflows.engine.spending import NOTHING, PartsSpent, Spending, spending_in
from workflows.models import Entry, Run, Via, Workflow, requesters
from workflows.models.starts import DailyCap

_SCOPE = "day"
REASON = "The daily cap on what its shared links and webhook may spend is used up"


class CapReached(rates.RateLimited):
    """The daily cap refuses a request. The text is for the requester, who is told no figure."""

    def __init__(self) -> None:
        midnight = datetime.combine(_today() + timedelta(days=1), time(), UTC)
        seconds = math.ceil((midnight - timezone.now()).total_seconds())
        wait = rates.format_wait(seconds)
        super().__init__(f"This service has reached its limit for today. It takes requests again in {wait}.", seconds)


@dataclass(frozen=True)
class DailyUsage:
    tokens: int
    money: Decimal | None
    spent: Spending
    turned_away: int

    @property
    def is_used_up(self) -> bool:
        return self.spent.tokens >= self.tokens or (self.money is not None and self.spent.cost >= self.money)


def usage_today(workflow_id: int) -> DailyUsage:
    return _todays_usage_of(DailyCap.objects.filter(pk=workflow_id).first() or DailyCap())


def used_up_today() -> list[tuple[Workflow, DailyUsage]]:
    """The workflows that still have a link or a webhook and have used up today's cap, each with its usage."""
    is_open = Q(workflow__links__isnull=False) | Q(workflow__webhook__isnull=False)
    caps = DailyCap.objects.filter(is_open, day=_today(), workflow__is_archived=False)
    days = {
        cap.workflow: _todays_usage_of(cap)
        for cap in caps.select_related("workflow").defer("workflow__draft").order_by("pk")
    }
    return [(workflow, day) for workflow, day in days.items() if day.is_used_up]


@transaction.atomic
def set_cap(workflow: Workflow, tokens: int, money: Decimal | None, *, by: User) -> None:
    cap = _lock_todays_cap(workflow.pk)
    pairs = (("tokens", cap.tokens, tokens), ("money", cap.money, money))
    changes = {name: {"was": was, "now": now} for name, was, now in pairs if was != now}
    cap.tokens, cap.money = tokens, money
    cap.save()
    audit.record(by, "workflow.cap_set", workflow, **changes)


def refuse_if_used_up(workflow: Workflow, requester: str) -> None:
    if requesters.is_visitor(requester) and usage_today(workflow.pk).is_used_up:
        raise CapReached


@transaction.atomic
def count_refused_request(workflow: Workflow) -> None:
    cap = _lock_todays_cap(workflow.pk)
    cap.turned_away += 1
    cap.save()


def applies_to(run: Run) -> bool:
    """Whether the run counts towards a daily cap: a visitor's or a webhook's, or a part of one, and no test."""
    return not run.is_test and (requesters.is_visitor(run.requester) or (run.root or run).via == Via.WEBHOOK)


def charge(run: Run, spent: Spending) -> None:
    """Adds spending to today's total of the root run's workflow, which took the request. Audits reaching the cap."""
    cap = _lock_todays_cap((run.root or run).workflow_id)
    before = _todays_usage_of(cap)
    after = replace(before, spent=before.spent + spent)
    cap.spent = after.spent.as_event().as_json()
    cap.save()
    if after.is_used_up and not before.is_used_up:
        audit.record(None, "workflow.cap_reached", cap.workflow, tokens=after.spent.tokens)


def alarm_for(root: Run) -> Alarm | None:
    """The alarm for a used-up cap, once for each request: if it is at work again, a person has let it go on."""
    day = usage_today(root.workflow_id)
    if not day.is_used_up:
        return None
    alarms = Entry.objects.filter(run=root, type=Alarm.type).values_list("data", flat=True)
    if any((data.get("evidence") or {}).get("scope") == _SCOPE for data in alarms):
        return None
    if day.spent.tokens >= day.tokens:
        used = f"{day.spent.tokens:,} of {day.tokens:,} tokens"
    else:
        used = f"{day.spent.cost:,.2f} of {day.money:,.2f} in money"
    reason = f"{REASON}: {used}. You can let this request go on, and a builder can raise the cap under Share and start."
    return Alarm("budget", "handoff", reason, evidence={"scope": _SCOPE})


def _today() -> date:
    return timezone.now().astimezone(UTC).date()


def _todays_usage_of(cap: DailyCap) -> DailyUsage:
    if cap.day != _today():
        return DailyUsage(cap.tokens, cap.money, NOTHING, 0)
    return DailyUsage(cap.tokens, cap.money, spending_in(PartsSpent(**cap.spent)), cap.turned_away)


def _lock_todays_cap(workflow_id: int) -> DailyCap:
    """Locks the workflow's cap, creating it if need be. An earlier day's counts are reset, but not yet saved."""
    cap, _ = DailyCap.objects.select_for_update().get_or_create(workflow_id=workflow_id)
    if cap.day != _today():
        cap.day, cap.spent, cap.turned_away = _today(), {}, 0
    return cap
