"""Who has a case open. An open page says so again and again, and is forgotten soon after it stops."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from accounts.models import User
from handoffs.models import Handoff
from handoffs.models.handoff import Presence
from workflows.engine import broadcast

RENEW_INTERVAL = timedelta(seconds=4)
PRESENCE_TTL = timedelta(seconds=15)


def case_broadcast_group(handoff_id: int) -> str:
    return f"case.{handoff_id}"


def record_presence(handoff: Handoff, person: User) -> list[str]:
    """Record that the person has the case open, and return the names of the others who do."""
    now = timezone.now()
    here = Presence.objects.filter(handoff=handoff, seen_at__gt=now - PRESENCE_TTL)
    seen = dict(here.values_list("person__name", "seen_at"))
    last = seen.pop(person.name, None)
    if last is None or last < now - RENEW_INTERVAL:
        with transaction.atomic():
            mine = [Presence(handoff=handoff, person=person, seen_at=now)]
            Presence.objects.bulk_create(
                mine, update_conflicts=True, update_fields=["seen_at"], unique_fields=["handoff", "person"]
            )
            if last is None:
                broadcast.after_commit(case_broadcast_group(handoff.pk))
        if last is None:
            Presence.objects.filter(seen_at__lt=now - timedelta(hours=1)).delete()
    return sorted(seen)


@transaction.atomic
def clear_presence(handoff_id: int, person: User) -> None:
    if Presence.objects.filter(handoff=handoff_id, person=person).delete()[0]:
        broadcast.after_commit(case_broadcast_group(handoff_id))
