"""Internal notes on a case. Nothing here touches the run."""

import re
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts import audit
from accounts.models import Role, User
from accounts.refusal import Refused
from handoffs.case_page.presence import case_broadcast_group
from handoffs.cases import signals
from handoffs.models import Handoff
from handoffs.models.handoff import Note
from workflows.engine import broadcast
from workflows.lib.values import clean_text

MAX_NOTE_LENGTH = 5_000
MAX_NOTES = 200


def users_who_can_read(handoff: Handoff) -> QuerySet[User]:
    operators = Q(role=Role.OPERATOR)
    if handoff.is_limited:
        operators &= Q(pk__in=User.teams.through.objects.filter(team=handoff.team_id).values("user"))
    return User.objects.filter(operators | Q(role=Role.ADMIN), is_active=True).order_by("name")


@transaction.atomic
def add_note(handoff: Handoff, typed: str, by: User) -> list[str]:
    """Save a note and notify those it mentions. Return the names of any left out because they may not see the case."""
    text = clean_text(typed).replace("\r\n", "\n").strip()
    if not text:
        raise Refused("Write the note first.")
    if len(text) > MAX_NOTE_LENGTH:
        raise Refused(f"A note may have at most {MAX_NOTE_LENGTH:,} characters. This one has {len(text):,}.")
    handoff = Handoff.objects.select_for_update(no_key=True).get(pk=handoff.pk)
    if handoff.notes.count() >= MAX_NOTES:
        raise Refused(f"A case may have at most {MAX_NOTES} notes, and this one is full.")
    everyone = list(User.objects.filter(is_active=True).values_list("name", flat=True)) if "@" in text else []
    written = {piece[1:].lower() for piece, is_mention in split_mentions(text, everyone) if is_mention}
    named = [name for name in everyone if name.lower() in written]
    notified = list(users_who_can_read(handoff).filter(name__in=named))
    note = Note.objects.create(handoff=handoff, author=by, text=text, mentioned=[reader.name for reader in notified])
    audit.record(by, "handoff.noted", handoff, note=note.pk)
    for person in notified:
        if person != by and not handoff.is_test:
            signals.person_mentioned.send(Handoff, handoff=handoff, person=person, by=by)
    broadcast.after_commit(case_broadcast_group(handoff.pk))
    return sorted({*named} - {*note.mentioned})


def notes_of(handoff: Handoff) -> list[tuple[Note, list[tuple[str, bool]]]]:
    """Return the case's notes, oldest first, each with its text split into plain parts and mentions."""
    notes = handoff.notes.select_related("author").order_by("pk")
    return [(note, split_mentions(note.text, note.mentioned)) for note in notes]


def split_mentions(text: str, names: Iterable[str]) -> list[tuple[str, bool]]:
    """Cut text into (part, is_mention) pairs. A name may hold spaces, so the longest that fits is meant."""
    if not (choices := "|".join(map(re.escape, sorted(names, key=len, reverse=True)))):
        return [(text, False)]
    parts = re.split(rf"(?<![\w@])(@(?:{choices}))(?!\w|[.@-]\w)", text, flags=re.IGNORECASE)
    return [(part, bool(index % 2)) for index, part in enumerate(parts) if part]
