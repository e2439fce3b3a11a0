"""Keeping and erasing likes and dislikes."""

from django.db import transaction

from accounts import audit
from accounts.models import User
from accounts.secrets import digest
from workflows.lib.terms import plain
from workflows.models import Preference, Run, Workflow
from workflows.models.preference import Preferences

MOST_PER_REQUESTER = 50


def remembered(workflow_id: int, requester: str) -> Preferences:
    """The latest first."""
    return Preference.objects.filter(workflow=workflow_id, requester=requester).order_by("-updated_at", "-pk")


def keep(workflow_id: int, run: Run, item: str, is_liked: bool | None) -> None:
    """None forgets it. This is part of the commit of the run's journal, which is its record."""
    theirs, key = remembered(workflow_id, run.requester), digest(plain(item))
    if is_liked is None:
        theirs.filter(key=key).delete()
        return
    now = {"item": item, "is_liked": is_liked, "source": run}
    Preference.objects.update_or_create(workflow_id=workflow_id, requester=run.requester, key=key, defaults=now)
    theirs.filter(pk__in=list(theirs.values_list("pk", flat=True)[MOST_PER_REQUESTER:])).delete()


def chosen(among: Preferences, choice: str) -> Preferences:
    """By the value of the button that was pressed: "all", or the id of one."""
    if choice == "all":
        return among
    return among.filter(pk=int(choice)) if choice.isdecimal() and len(choice) < 19 else among.none()


@transaction.atomic
def erase(workflow: Workflow, preferences: Preferences, *, by: User | None) -> int:
    """The log says how many, since it would otherwise keep what was erased."""
    count = preferences.filter(workflow=workflow).delete()[0]
    if count:
        audit.record(by, "memory.erased" if by else "memory.erased_by_requester", workflow, id=workflow.pk, count=count)
    return count
