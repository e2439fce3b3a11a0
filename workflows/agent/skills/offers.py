"""What the requester has said in this run, and what they were offered before it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from workflows.agent.skills.found import items_in
from workflows.agent.skills.naming import KINDS, MARK, Marked, is_a_name, mark, names_of
from workflows.engine import journal
from workflows.engine.active import ActiveRun
from workflows.engine.events import CallFinished, CallPlanned, RunStarted
from workflows.lib.terms import plain
from workflows.lib.values import Json, as_text
from workflows.models import Entry, Run, Status

RUNS_READ = 10
CALLS_READ = 40
MOST_ITEMS = 2000
LONGEST_TEXT = 10_000
_PLACES = {"first": 0, "second": 1, "third": 2, "fourth": 3, "fifth": 4, "last": -1}
_IT = r"(?:(?<=like )|(?<=love )|(?<=hate )|(?<=liked )|(?<=loved )|(?<=hated ))(?:it|that)(?= *(?:[.!,]|$))"
_POINTING = re.compile(rf"\b(?:the (\w+)|that|this) (?:one|option|{'|'.join(KINDS)})\b|{_IT}")
_PROPER_NAME = re.compile(r"\b[A-Z]\w*(?: (?:(?:d[aeiou]|del|la|of|the|&) )?[A-Z]\w*)+")


@dataclass(frozen=True)
class Offer:
    """A thing that a reply named. `fields` and `call` are there if a tool had found it."""

    name: str
    fields: Json = field(default_factory=dict)
    call: CallPlanned | None = None

    def fields_that_say(self, word: str) -> Iterator[tuple[str, Any]]:
        """For "quiet": a field that holds the word, or a field called so that holds a yes."""
        for name, value in self.fields.items():
            text = plain(as_text(value)[:60])
            if word == plain(name) and text in ("yes", "true"):
                yield name, value
            elif value != self.name and word in text.split() and len(text.split()) <= 4:
                yield name, word


class Exchange:
    """A part of a run speaks to the requester of the whole, so it is the whole's request that counts."""

    def __init__(self, active: ActiveRun) -> None:
        self._state, self.root = active.state, active.run.root or active.run

    @cached_property
    def _started(self) -> RunStarted:
        first = journal.read(self.root.pk, until=1)[0].event
        assert isinstance(first, RunStarted)
        return first

    def words(self) -> list[str]:
        """The request, then each later remark. Never the task, which may hold text from tools."""
        request = "\n".join(value[:LONGEST_TEXT] for value in self._started.input.values() if isinstance(value, str))
        return [request[:LONGEST_TEXT], *(said.text for said in self._state.said if not said.by)]

    def earlier_turns(self) -> QuerySet[Run]:
        return Run.objects.filter(receipt__chat__turns__run=self.root.pk, pk__lt=self.root.pk)

    def earlier_requests(self) -> QuerySet[Run]:
        theirs = Run.objects.filter(requester=self.root.requester, workflow=self.root.workflow_id, parent=None)
        return theirs.filter(pk__lt=self.root.pk) if self.root.requester else theirs.none()


def offers_in(runs: QuerySet[Run]) -> list[list[Offer]]:
    """For each reply that offered something, the latest first, in the order in which it named them."""
    replies = dict(runs.filter(status=Status.SUCCEEDED).order_by("-pk").values_list("pk", "output")[:RUNS_READ])
    found = _found_by(list(replies)) if replies else {}
    offers = []
    for reply in (as_text(output)[:LONGEST_TEXT] for output in replies.values()):
        marked = mark(reply, found)
        named = [found[name] for name in dict.fromkeys(marked.names_in(marked.text))]
        offers.append(named or [Offer(name) for name in _proper_names(reply)])
    return [one for one in offers if one]


def mark_with_pointing(text: str, offers: Sequence[Sequence[Offer]], others: Sequence[str] = ()) -> Marked:
    """Also reads "the second one", "the quiet one" and "that hotel", where just one thing of the last reply fits."""
    latest = offers[0] if offers else ()
    marked = mark(text, [*others, *(offer.name for reply in offers for offer in reply)], loosely=True)
    numbers = {plain(name): number for number, name in enumerate(marked.names)}

    def meant(found: re.Match[str]) -> str:
        among = [one for one in latest if one.call and plain(found[0]).split()[-1] in one.call.tool.lower()] or latest
        if (place := _PLACES.get(found[1])) is not None:
            fitting = list(among[place:][:1])
        else:
            fitting = [one for one in among if not found[1] or any(one.fields_that_say(found[1]))]
        return f"{MARK}{numbers[plain(fitting[0].name)]}{MARK}" if len(fitting) == 1 else found[0]

    return Marked(_POINTING.sub(meant, marked.text), marked.names)


def _found_by(runs: list[int]) -> dict[str, Offer]:
    family = Run.objects.filter(Q(pk__in=runs) | Q(parent__in=runs)).values("pk")
    entries = Entry.objects.filter(run__in=family, type__in=(CallPlanned.type, CallFinished.type))
    results: dict[tuple[int, str], Any] = {}
    found: dict[str, Offer] = {}
    for run, kind, data in entries.order_by("-run", "-seq").values_list("run", "type", "data")[: 2 * CALLS_READ]:
        if kind == CallFinished.type:
            results[run, data["call"]] = data.get("result")
        elif (call := CallPlanned(**data)).effect == "read" and not call.skill:
            for item in (items_in(results.get((run, call.call))) or [])[: MOST_ITEMS - len(found)]:
                for name in names_of(item)[:1]:
                    found.setdefault(name, Offer(name, item if isinstance(item, dict) else {}, call))
    return found


def _proper_names(reply: str) -> list[str]:
    """For a reply that rests on no search. A sentence's first word has a capital whatever it is."""
    names = []
    for found in _PROPER_NAME.finditer(reply):
        first, _, rest = found[0].partition(" ")
        opens = reply[: found.start()].rstrip(" ")[-1:] in ("", ".", "!", "?")
        names.append(rest if opens and " " in rest and first.lower() not in KINDS else found[0])
    return list(dict.fromkeys(filter(is_a_name, names)))
