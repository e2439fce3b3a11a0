"""From what an admin knows of someone to whose data it is."""

import re
from dataclasses import dataclass

from django.db.models import Q

from console.privacy.erasure import Whose
from workflows.models import Chat, Entry, Preference, Run, SavedCase, requesters
from workflows.models.starts import Remark

MOST_FOUND = 20
RUNS_READ = 500


@dataclass(frozen=True)
class Found:
    whose: Whose
    run: Run | None  # the latest that matches


def find(wanted: str) -> list[Found]:
    """By ID, account name, visitor's label or run number, and then by words in a request."""
    is_named = requesters.known_as(wanted)
    found: dict[Whose, Run | None] = {}
    for matching in (_numbered(wanted), is_named, _worded(wanted)):
        latest = Run.objects.filter(matching).select_related("workflow").defer("output", "workflow__draft")
        for run in latest.order_by("-pk")[:RUNS_READ]:
            found.setdefault(Whose.of_run(run), run)
    for model in (Chat, Preference, SavedCase):  # these may have outlived their runs
        for requester in model.objects.filter(is_named).values_list("requester", flat=True).distinct()[:MOST_FOUND]:
            found.setdefault(Whose(requester), None)
    return [Found(whose, run) for whose, run in found.items()][:MOST_FOUND]


def _numbered(wanted: str) -> Q:
    number = re.fullmatch("(?:run )?([0-9]{1,18})", wanted.lower())
    return Q(pk__in=[int(number[1])] if number else [])


def _worded(wanted: str) -> Q:
    asked = Entry.objects.filter(seq=1, data__icontains=wanted).values("run")
    said = Remark.objects.filter(by="", text__icontains=wanted).values("run")
    return (Q(pk__in=asked) | Q(pk__in=said)) & Q(parent=None) if len(wanted) > 2 else Q(pk__in=[])
