"""Who has a case open. An open page says so again and again, and is forgotten soon after it stops."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from accounts.models import User
from handoffs.models import Handoff
from handoffs.models.note import Presence
from workflows.engine import broadcast

RENEWED_AFTER = timedelta(seconds=4)
LAPSES_AFTER = timedelta(seconds=15)


def case_group(handoff_id: int) -> str:
    return f"case.{handoff_id}"


def be_present(handoff: Handoff, person: User) -> list[str]:
    """Gives the names of the others who are."""
    now = timezone.now()
    here = Presence.objects.filter(handoff=handoff, seen_at__gt=now - LAPSES_AFTER)
    seen = dict(here.values_list("person__name", "seen_at"))
    last = seen.pop(person.name, None)
    if last is None or last < now - RENEWED_AFTER:
        with transaction.atomic():
            mine = [Presence(handoff=handoff, person=person, seen_at=now)]
            Presence.objects.bulk_create(
                mine, update_conflicts=True, update_fields=["seen_at"], unique_fields=["handoff", "person"]
            )
            if last is None:
                broadcast.after_commit(case_group(handoff.pk))
        if last is None:
            Presence.objects.filter(seen_at__lt=now - timedelta(hours=1)).delete()
    return sorted(seen)


@transaction.atomic
def leave(handoff_id: int, person: User) -> None:
    if Presence.objects.filter(handoff=handoff_id, person=person).delete()[0]:
        broadcast.after_commit(case_group(handoff_id))
