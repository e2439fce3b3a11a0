"""What a requester was offered before, and keeping what they ruled out from being offered again."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from workflows.agent.ask_person import hold_answer
from workflows.agent.skills.base import MAX_CORRECTIONS, S, Skill
from workflows.agent.skills.shared import mentions
from workflows.agent.skills.shared.search_results import items_in
from workflows.engine import journal, turns
from workflows.engine.active import ActiveRun
from workflows.engine.events import CallFinished, CallPlanned, RunStarted
from workflows.engine.state import Visit
from workflows.lib.terms import normalize_name
from workflows.lib.values import Json, as_text, in_words
from workflows.models import Entry, Run, Status

MAX_RUNS_READ = 10
MAX_CALLS_READ = 40
MAX_ITEMS = 2000
MAX_TEXT_LENGTH = 10_000
_PLACES = {"first": 0, "second": 1, "third": 2, "fourth": 3, "fifth": 4, "last": -1}
_IT = r"(?:(?<=like )|(?<=love )|(?<=hate )|(?<=liked )|(?<=loved )|(?<=hated ))(?:it|that)(?= *(?:[.!,]|$))"
_PROPER_NAME = re.compile(r"\b[A-Z]\w*(?: (?:(?:d[aeiou]|del|la|of|the|&) )?[A-Z]\w*)+")
_MAY_HAVE_ACTED = ("ok", "supplied", "unknown")


@dataclass(frozen=True)
class Offer:
    """A thing that a reply named. `fields` and `call` are there if a tool had found it."""

    name: str
    fields: Json = field(default_factory=dict)
    call: CallPlanned | None = None

    def kinds(self) -> list[str]:
        """The nouns that may say what it is: the first and last words of its name, and what its tool finds."""
        words = normalize_name(self.name).split()
        return [*filter(str.isalpha, words[:1] + words[-1:]), *([object_of(self.call.tool)] if self.call else [])]

    def fields_that_say(self, word: str) -> Iterator[tuple[str, Any]]:
        """The fields that a word such as "red" describes: one that holds it, or one of that name that holds a yes."""
        for name, value in self.fields.items():
            text = normalize_name(as_text(value)[:60])
            if word == normalize_name(name) and text in ("yes", "true"):
                yield name, value
            elif value != self.name and word in text.split() and len(text.split()) <= 4:
                yield name, word


class RequesterHistory:
    """What the requester has said, and their earlier runs. For a child run, those of the run at its root."""

    def __init__(self, active: ActiveRun) -> None:
        self._state, self.root = active.state, active.run.root or active.run

    @cached_property
    def _started(self) -> RunStarted:
        first = journal.read(self.root.pk, until=1)[0].event
        assert isinstance(first, RunStarted)
        return first

    def messages(self) -> list[str]:
        """The request, then each later remark of the requester. Never the task, which may hold text from tools."""
        request = "\n".join(value[:MAX_TEXT_LENGTH] for value in self._started.input.values() if isinstance(value, str))
        return [request[:MAX_TEXT_LENGTH], *(said.text for said in self._state.said if not said.by)]

    def earlier_turns(self) -> QuerySet[Run]:
        """The earlier runs of this chat."""
        return turns.earlier_runs(self.root)

    def earlier_requests(self) -> QuerySet[Run]:
        """This requester's earlier runs of the workflow, without child runs. Empty if the requester is unknown."""
        theirs = Run.objects.filter(requester=self.root.requester, workflow=self.root.workflow_id, parent=None)
        return theirs.filter(pk__lt=self.root.pk) if self.root.requester else theirs.none()


def object_of(tool: str) -> str:
    """The kind of thing that a tool is about, going by the last word of its name: "desk" for find_desks."""
    return normalize_name(in_words(tool)).rpartition(" ")[2].removesuffix("s")


def offers_in(runs: QuerySet[Run]) -> list[list[Offer]]:
    """For each of these runs' replies that offered something, the latest first, its offers in the order named."""
    replies = dict(runs.filter(status=Status.SUCCEEDED).order_by("-pk").values_list("pk", "output")[:MAX_RUNS_READ])
    found = _items_found_by(list(replies)) if replies else {}
    offers = []
    for reply in (as_text(output)[:MAX_TEXT_LENGTH] for output in replies.values()):
        marked = mentions.mark(reply, found)
        named = [found[name] for name in dict.fromkeys(marked.names_in(marked.text))]
        offers.append(named or [Offer(name) for name in _proper_names(reply)])
    return [named for named in offers if named]


def mark_with_pointing(text: str, offers: Sequence[Sequence[Offer]], others: Sequence[str] = ()) -> mentions.MarkedText:
    """The text as `mentions.mark` gives it, also marking "the second one" or "the red one" if one latest offer fits."""
    latest = offers[0] if offers else ()
    marked = mentions.mark(text, [*others, *(offer.name for reply in offers for offer in reply)], loosely=True)
    numbers = {normalize_name(name): number for number, name in enumerate(marked.names)}

    def meant(found: re.Match[str]) -> str:
        """The mark of the one offer that a phrase like "the red one" points to, or else the phrase unchanged."""
        noun = normalize_name(found[0]).split()[-1]
        among = [offer for offer in latest if offer.call and noun in offer.call.tool.lower()] or latest
        if (place := _PLACES.get(found[1])) is not None:
            fitting = list(among[place:][:1])
        else:
            fitting = [offer for offer in among if not found[1] or any(offer.fields_that_say(found[1]))]
        return (
            f"{mentions.MARK}{numbers[normalize_name(fitting[0].name)]}{mentions.MARK}"
            if len(fitting) == 1
            else found[0]
        )

    nouns = "|".join(["one", "option", *sorted({re.escape(kind) for offer in latest for kind in offer.kinds()})])
    return mentions.MarkedText(
        re.sub(rf"\b(?:the (\w+)|that|this) (?:{nouns})\b|{_IT}", meant, marked.text), marked.names
    )


def _items_found_by(runs: list[int]) -> dict[str, Offer]:
    """The items that the reads of these runs and their children found, by name."""
    family = Run.objects.filter(Q(pk__in=runs) | Q(parent__in=runs)).values("pk")
    entries = Entry.objects.filter(run__in=family, type__in=(CallPlanned.type, CallFinished.type))
    results: dict[tuple[int, str], Any] = {}
    found: dict[str, Offer] = {}
    for run, kind, data in entries.order_by("-run", "-seq").values_list("run", "type", "data")[: 2 * MAX_CALLS_READ]:
        if kind == CallFinished.type:
            results[run, data["call"]] = data.get("result")
        elif (call := CallPlanned(**data)).effect == "read" and not call.skill:
            for item in (items_in(results.get((run, call.call))) or [])[: MAX_ITEMS - len(found)]:
                for name in mentions.possible_names(item)[:1]:
                    found.setdefault(name, Offer(name, item if isinstance(item, dict) else {}, call))
    return found


def _proper_names(reply: str) -> list[str]:
    """The capitalized names in a reply that rests on no search, less a sentence's first word if two remain."""
    names = []
    for found in _PROPER_NAME.finditer(reply):
        rest = found[0].partition(" ")[2]
        opens = reply[: found.start()].rstrip(" ")[-1:] in ("", ".", "!", "?")
        names.append(rest if opens and " " in rest else found[0])
    return list(dict.fromkeys(filter(mentions.is_a_name, names)))


class ExcludingSkill(Skill[S]):
    """A skill by which a requester rules things out, and which keeps them out of the agent's answers."""

    @cached_property
    def history(self) -> RequesterHistory:
        return RequesterHistory(self.active)

    def ruled_out(self) -> list[str]:
        """The names of the things that the requester must not be offered."""
        raise NotImplementedError

    def keep_out(self, answer: str, why: str) -> None:
        """Send back an answer that offers a ruled-out thing, then hand off, then cut it. `why` follows “which”."""
        if not (barred := self.ruled_out()):
            return
        offered_by = _offer_finder(self.visit, barred)
        if not (offered := offered_by(answer)):
            return
        facts, done = {"Ruled out": offered}, [act.act for act in self.acts]
        if "handed_off" in done:  # a person has seen this, and is not asked again
            parts = re.split(r"(?<=[.!?] )|(?<=\n)", answer)
            rest = "".join(part for part in parts if not offered_by(part)).strip()
            rest = rest if rest and not offered_by(rest) else "I have nothing else to suggest."
            self.record("cut", f"took {name_list(offered)} out of the answer", facts, answer=rest)
        elif done.count("sent_back") < MAX_CORRECTIONS:
            told = f"Your answer was not sent. It offers {json_list(offered)}, which {why}."
            told += " Answer without offering that."
            self.send_back("sent_back", f"sent back an answer with {name_list(offered)}", told, facts)
        else:
            self.record("handed_off", f"held an answer that still offers {name_list(offered)}", facts)
            reason = f"The agent keeps offering {name_list(offered)}, which {why}. It was told so twice."
            hold_answer(self.active, "repetition", reason)


def named_among(visit: Visit, barred: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Which of the `barred` names the texts mention. A longer name that only begins like one is another thing."""
    marked = mentions.mark("\n".join(texts), [*names_found(visit), *barred])
    return [name for name in dict.fromkeys(marked.names_in(marked.text)) if name in barred]


def names_found(visit: Visit) -> list[str]:
    """The names of the items that the agent's latest calls found."""
    results = (call.end.result for call in visit.calls[-20:] if call.end and not call.plan.skill)
    return [name for result in results for name in item_names(items_in(result) or [])]


def item_names(items: Sequence[Any]) -> list[str]:
    """The likeliest name of each item that has one."""
    return [name for item in items[:MAX_ITEMS] for name in mentions.possible_names(item)[:1]]


def json_list(names: Sequence[str]) -> str:
    """The names as a JSON list, which marks them as data."""
    return json.dumps(names, ensure_ascii=False)


def name_list(names: Sequence[str]) -> str:
    """The first three names in quotation marks, and how many more there are."""
    return ", ".join(f"“{name}”" for name in names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")


def _offer_finder(visit: Visit, barred: Sequence[str]) -> Callable[[str], list[str]]:
    """A function that gives the `barred` names that a text offers. One that a write was about may be mentioned."""
    names = [*names_found(visit), *barred]
    changes = (call for call in visit.calls if call.plan.effect != "read" and call.end)
    sent = (call for call in changes if call.started or (call.end and call.end.outcome in _MAY_HAVE_ACTED))
    writes = mentions.mark(as_text([call.plan.arguments for call in sent]), names)

    def offered_by(text: str) -> list[str]:
        offered = mentions.offered_in(mentions.mark(text, names)) - set(writes.names_in(writes.text))
        return [name for name in barred if name in offered]

    return offered_by
