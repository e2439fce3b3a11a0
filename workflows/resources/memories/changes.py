from django.db import transaction

from accounts import audit
from accounts.models import User
from accounts.secrets import digest
from workflows.lib.terms import normalize_name
from workflows.models import Preference, Run, Workflow
from workflows.models.memories import Preferences

MAX_PREFERENCES_PER_REQUESTER = 50


def preferences_of(workflow_id: int, requester: str) -> Preferences:
    """Return a requester's likes and dislikes in a workflow, the latest first."""
    return Preference.objects.filter(workflow=workflow_id, requester=requester).order_by("-updated_at", "-pk")


def set_preference(workflow_id: int, run: Run, item: str, is_liked: bool | None) -> None:
    """Store a like or dislike (None forgets it), dropping the oldest past the limit. The journal is its record."""
    preferences, key = preferences_of(workflow_id, run.requester), digest(normalize_name(item))
    if is_liked is None:
        preferences.filter(key=key).delete()
        return
    values = {"item": item, "is_liked": is_liked, "source": run}
    Preference.objects.update_or_create(workflow_id=workflow_id, requester=run.requester, key=key, defaults=values)
    preferences.filter(pk__in=list(preferences.values_list("pk", flat=True)[MAX_PREFERENCES_PER_REQUESTER:])).delete()


def select_preferences(among: Preferences, choice: str) -> Preferences:
    """Narrow preferences by the value of the button that was pressed: "all", or the id of one."""
    if choice == "all":
        return among
    return among.filter(pk=int(choice)) if choice.isdecimal() and len(choice) < 19 else among.none()


@transaction.atomic
def erase_preferences(workflow: Workflow, preferences: Preferences, *, by: User | None) -> int:
    """Delete preferences and return how many. The audit log gets only the count, or it would keep what was erased."""
    count = preferences.filter(workflow=workflow).delete()[0]
    if count:
        audit.record(by, "memory.erased" if by else "memory.erased_by_requester", workflow, id=workflow.pk, count=count)
    return count
