"""Internal notes on a case. Nothing here touches the run."""

import re
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts import audit
from accounts.models import Role, User
from accounts.refusal import Refused
from handoffs.case_page.presence import case_group
from handoffs.cases import signals
from handoffs.models import Handoff
from handoffs.models.note import Note
from workflows.engine import broadcast
from workflows.lib.values import clean_text

LONGEST_NOTE = 5_000
MOST_NOTES = 200


def readers_of(handoff: Handoff) -> QuerySet[User]:
    operators = Q(role=Role.OPERATOR)
    if handoff.is_limited:
        operators &= Q(pk__in=User.teams.through.objects.filter(team=handoff.team_id).values("user"))
    return User.objects.filter(operators | Q(role=Role.ADMIN), is_active=True).order_by("name")


@transaction.atomic
def add_note(handoff: Handoff, typed: str, by: User) -> list[str]:
    """Gives the names of those who were mentioned but not told, because they may not see the case."""
    text = clean_text(typed).replace("\r\n", "\n").strip()
    if not text:
        raise Refused("Write the note first.")
    if len(text) > LONGEST_NOTE:
        raise Refused(f"A note may have at most {LONGEST_NOTE:,} characters. This one has {len(text):,}.")
    handoff = Handoff.objects.select_for_update(no_key=True).get(pk=handoff.pk)
    if handoff.notes.count() >= MOST_NOTES:
        raise Refused(f"A case may have at most {MOST_NOTES} notes, and this one is full.")
    everyone = list(User.objects.filter(is_active=True).values_list("name", flat=True)) if "@" in text else []
    written = {piece[1:].lower() for piece, is_mention in pieces(text, everyone) if is_mention}
    named = [name for name in everyone if name.lower() in written]
    told = list(readers_of(handoff).filter(name__in=named))
    note = Note.objects.create(handoff=handoff, author=by, text=text, mentioned=[one.name for one in told])
    audit.record(by, "handoff.noted", handoff, note=note.pk)
    for person in told:
        if person != by and not handoff.is_test:
            signals.person_mentioned.send(Handoff, handoff=handoff, person=person, by=by)
    broadcast.after_commit(case_group(handoff.pk))
    return sorted({*named} - {*note.mentioned})


def notes_on(handoff: Handoff) -> list[tuple[Note, list[tuple[str, bool]]]]:
    return [(one, pieces(one.text, one.mentioned)) for one in handoff.notes.select_related("author").order_by("pk")]


def pieces(text: str, names: Iterable[str]) -> list[tuple[str, bool]]:
    """The text, cut into plain parts and mentions. A name may hold spaces, so the longest that fits is meant."""
    if not (choices := "|".join(map(re.escape, sorted(names, key=len, reverse=True)))):
        return [(text, False)]
    parts = re.split(rf"(?<![\w@])(@(?:{choices}))(?!\w|[.@-]\w)", text, flags=re.IGNORECASE)
    return [(part, bool(place % 2)) for place, part in enumerate(parts) if part]
