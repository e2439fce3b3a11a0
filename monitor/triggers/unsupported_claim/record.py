"""What the journal shows to have been done, in this run or before it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any

from monitor.rules.grounds.facts import facts_of
from workflows.engine.events import CallFinished, CallPlanned
from workflows.lib.english.claims import Claim, claims_in
from workflows.lib.english.deeds import ANYTHING, BY_NOUN, BY_PARTICIPLE, BY_TOOL_WORD, DETAILS
from workflows.lib.grounds.figures import FIGURE, readings
from workflows.lib.grounds.leaves import leaves, name_words
from workflows.lib.grounds.names import plain, tokens_in

MOST_VALUES, MOST_PROSE = 2000, 4000
_STATES = frozenset(
    {"status", "state", "type", "action", "kind", "event", "operation", "result", "outcome", "stage", "resolution"}
)
_NOT_YET = frozenset(
    {
        "not",
        "no",
        "non",
        "un",
        "never",
        "be",
        "pending",
        "failed",
        "denied",
        "declined",
        "rejected",
        "eligible",
        "awaiting",
        "can",
    }
)
_PLAIN_NO = (None, False, 0, "", "0", "0.00", "no", "No", "false", "False", "none", "None")
_SAYS_NOTHING = frozenset({"http", "request", "call", "api", "post", "webhook", "send", "run", "row", "table"})
_WEIGHTY = ("refund", "cancel", "delete")
_ID = re.compile(r"[a-z]+\d\d[a-z\d]*")
_SUM = re.compile(r" (?:you |the |a |full |total |refund |payment |of )*[$€£]?")


@dataclass
class Proof:
    """Of one kind of deed: the IDs and the amounts that it involved."""

    ids: set[str] = field(default_factory=set)
    amounts: set[int] = field(default_factory=set)
    total: int = 0
    is_exact: bool = True  # every such deed was a call with an amount


class Record:
    def __init__(self) -> None:
        self.proofs: dict[str, Proof] = defaultdict(Proof)
        self.reported: set[str] = set()  # by the requester, or in the text that a block was given
        self.written: set[str] = set()  # words of the tools and arguments that changed something
        self.has_looked = self.has_failed = self.has_called = self.has_unknown_write = False
        self._unread: list[tuple[Any, Any]] = []  # until an answer claims something

    def add_call(self, call: CallPlanned, end: CallFinished) -> None:
        self.has_called = True
        if end.outcome not in ("ok", "supplied") or _is_refusal(end.result):
            self.has_failed |= call.effect != "read"
        elif call.effect == "read":
            self.has_looked = True
            self.add_word(end.result, call.arguments)
        else:
            self._add_write(call, end.result)

    def add_word(self, value: Any, about: Any = None) -> None:
        """From a look-up or an operator, which may say that something has been done."""
        self._unread.append((value, about))

    def add_report(self, text: str) -> None:
        self.reported.update(claim.deed.name for claim in claims_in(text))

    def backs(self, claim: Claim) -> bool:
        self._read_words()
        name = claim.deed.name
        if name in self.reported and (claim.voice in ("past", "state") or not self.has_called):
            return True
        # "It was booked in May" describes a record, in words that the record need not use.
        if claim.voice in ("past", "state") and name not in _WEIGHTY and not self.has_failed:
            return self.has_looked or name in self.proofs or (claim.voice == "state" and name not in ("book", "send"))
        if self.has_unknown_write:
            return True
        words = tokens_in(plain(claim.clause))
        if name == "change" and name in self.proofs and self.written:
            details = [DETAILS[word] for word in words if word in DETAILS]
            if details and all(self.written.isdisjoint(one) for one in details):
                return False
        if name in ("change", "create", "delete") and any(len(one) > 3 and one in self.written for one in words):
            # "I have added data" fits refuel_data, whatever its verb.
            return name in self.proofs or name != "delete"
        return name in self.proofs and _fits(claim, words, self.proofs[name])

    def _read_words(self) -> None:
        unread, self._unread = self._unread, []
        for value, about in unread:
            if deeds := _deeds_shown(value, with_prose=True):
                self._prove(deeds, value, about, [])

    def _add_write(self, call: CallPlanned, result: Any) -> None:
        words = set(name_words(call.tool))
        given = list(islice(leaves(call.arguments), MOST_VALUES))
        if words & {"note", "notes", "comment"}:
            deeds = {"note"}
        else:
            deeds = {deed.name for word in words for deed in BY_TOOL_WORD.get(word, ())}
            # A name such as "HTTP request" or one in another language could stand for any deed.
            self.has_unknown_write |= words <= _SAYS_NOTHING or not (deeds or call.tool.isascii())
            if words & {"email", "mail", "message", "notify", "sms"} and "send" in deeds:
                deeds -= {"refund", "cancel", "return", "pay", "book"}  # send_refund_email refunds nothing
            deeds = (deeds or {"change", "create"}) | _deeds_shown(call.arguments, with_prose=False)
            sent = {one for _, one in given if isinstance(one, str)}
            deeds |= _deeds_shown(result, with_prose=True, but=sent)
            self.written.add("status")
            self.written.update(word for path, _ in given for key in path for word in name_words(key))
            self.written.update(word for path, one in given if path[-1:] == ("field",) for word in name_words(str(one)))
        self.written |= words
        sums = [str(one) for path, one in given if path and name_words(path[-1])[-1:] == ("amount",)]
        amounts = [way for one in sums if (found := FIGURE.search(one)) for way in readings(found)[:1]]
        self._prove(deeds | {ANYTHING.name}, result, call.arguments, amounts)

    def _prove(self, deeds: set[str], result: Any, arguments: Any, amounts: list[int]) -> None:
        ids = {one for part in (arguments, result) for one in facts_of(part).names() if _ID.fullmatch(one)}
        for name in deeds:
            proof = self.proofs[name]
            proof.ids |= ids
            proof.is_exact &= bool(amounts)
            proof.total += sum(amounts)
            proof.amounts.update(amounts, [proof.total], [one // 100 for one in amounts])


def _fits(claim: Claim, words: list[str], proof: Proof) -> bool:
    """A refund of 25 for A17 is none of 250, and none for B22."""
    if claim.deed.name not in ("refund", "cancel", "pay"):
        return True
    if proof.ids and (ids := [one for one in words if _ID.fullmatch(one)]) and proof.ids.isdisjoint(ids):
        return False
    lead = _SUM.match(claim.rest)
    found = FIGURE.match(claim.rest, lead.end()) if lead and proof.is_exact else None
    is_count = found and re.match(r" (?:items|orders|of)\b", claim.rest[found.end() :])
    return not found or bool(is_count) or not proof.amounts.isdisjoint(readings(found))


def _is_refusal(result: Any) -> bool:
    """Some services refuse with a status of 200."""
    if not isinstance(result, dict):
        return False
    has_failed = result.get("status") in ("error", "failed", "declined", "rejected", "denied")
    return has_failed or bool(result.get("error")) or any(result.get(name) is False for name in ("ok", "success"))


@lru_cache(maxsize=4096)
def _deeds_of_field(key: tuple[str, ...]) -> frozenset[str]:
    if not _NOT_YET.isdisjoint(key):
        return frozenset()
    if len(key) == 2 and key[0] in BY_NOUN and key[1] in ("id", "date", "at"):
        return frozenset([BY_NOUN[key[0]].name])
    return frozenset(BY_PARTICIPLE[word].name for word in key if word in BY_PARTICIPLE)


def _deeds_shown(value: Any, *, with_prose: bool, but: frozenset[str] | set[str] = frozenset()) -> set[str]:
    """By a status ("refunded"), a field that is set (refunded_at) or a sentence. `but` are texts that only echo."""
    deeds: set[str] = set()
    room = MOST_PROSE if with_prose else 0
    for path, one in islice(leaves(value), MOST_VALUES):
        if one in _PLAIN_NO:
            continue
        key = name_words(path[-1]) if path else ()
        if key[-1:] == ("amount",) and isinstance(one, int | float) and one < 0:
            deeds.add("refund")  # a payment the other way
        deeds |= _deeds_of_field(key)
        if not isinstance(one, str) or one in but:
            continue
        if len(one) <= 40 and (not key or key[-1] in _STATES) and len(words := name_words(one)) <= 3:
            if _NOT_YET.isdisjoint(words):
                deeds.update(deed.name for word in words if (deed := BY_PARTICIPLE.get(word)))
                if "requested" not in words or "refund" not in words:
                    named = (*words, *key[:-1]) if words[:1] in (("completed",), ("issued",), ("processed",)) else words
                    deeds.update(deed.name for word in named if (deed := BY_NOUN.get(word)))
        elif room > 0 and " " in one and ("ed" in one or "sent" in one or "paid" in one or "success" in one):
            deeds.update(claim.deed.name for claim in claims_in(one[:room]) if claim.voice != "state")
            room -= len(one)
    return deeds
