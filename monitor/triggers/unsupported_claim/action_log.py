"""What the journal shows to have been done, in this run or before it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any

from monitor.rules.grounds.known_facts import extract_facts
from workflows.engine.events import CallFinished, CallPlanned
from workflows.lib.english.claims import (
    ANY_ACTION,
    BY_NOUN,
    BY_PARTICIPLE,
    BY_TOOL_WORD,
    CHANGEABLE_DETAILS,
    Claim,
    claims_in,
)
from workflows.lib.grounding.figures import FIGURE, possible_values
from workflows.lib.grounding.leaves import KeyPath, leaves, name_words, nodes
from workflows.lib.grounding.names import normalize_unicode, tokens_in
from workflows.lib.money import Money

MAX_VALUES, MAX_PROSE_LENGTH = 2000, 4000
_STATUS_FIELDS = frozenset(
    {"status", "state", "type", "action", "kind", "event", "operation", "result", "outcome", "stage", "resolution"}
)
_NEGATIONS = frozenset({"not", "no", "non", "un", "never"})
_NOT_YET = _NEGATIONS | {"be", "pending", "failed", "denied", "declined", "rejected", "eligible", "awaiting", "can"}
_PLAIN_NO = (None, False, 0, "", "0", "0.00", "no", "No", "false", "False", "none", "None")
_GENERIC_TOOL_WORDS = frozenset({"http", "request", "call", "api", "post", "webhook", "send", "run", "row", "table"})
HIGH_STAKES_ACTIONS = ("refund", "cancel", "delete")
_ID = re.compile(r"[a-z]+\d\d[a-z\d]*")
_AMOUNT_PREFIX = re.compile(r" (?:you |your |the |a |full |partial |total |refund |payment |of )*[$€£]?")
_AMOUNT_AS_SUBJECT = re.compile(r"\b(?:refund|payment) of [$€£]?(?=\d)|[$€£](?=[\d.,]+ (?:refund|payment|has|was)\b)")
_FINISHED = frozenset({"completed", "complete", "issued", "processed", "succeeded", "successful", "settled"})
_ABOUT_AN_ACTION = _NOT_YET | {"eligibility", "policy", "quote", "estimate", "preview", "calculate", "request"}


@dataclass
class ActionProof:
    """The IDs and the amounts that one kind of action involved."""

    ids: set[str] = field(default_factory=set)
    amounts: set[int] = field(default_factory=set)
    total: int = 0
    is_exact: bool = True  # every such deed was a call with an amount


class ActionLog:
    def __init__(self) -> None:
        self.proofs: dict[str, ActionProof] = defaultdict(ActionProof)
        self.reported: set[str] = set()  # by the requester, or in the text that a block was given
        self.written: set[str] = set()  # words of the tools and arguments that changed something
        self.has_looked = self.has_failed = self.has_called = self.has_unknown_write = False
        self._unread: list[tuple[Any, Any]] = []  # until an answer claims something

    def add_call(self, call: CallPlanned, end: CallFinished) -> None:
        """Record a finished call: a read as evidence, a write as proof of its actions, a failed write as a flag."""
        self.has_called = True
        if end.outcome not in ("ok", "supplied"):
            self.has_failed |= call.effect != "read"
        elif call.effect == "read":
            self.has_looked = True
            self.add_evidence(under_tool_name(call.tool, end.result), call.arguments)
        else:
            self._record_what_write_proves(call, end.result)

    def add_evidence(self, value: Any, about: Any = None) -> None:
        """Keep what a look-up or an operator said, which may show that something has been done."""
        self._unread.append((value, about))

    def add_reported_actions(self, text: str) -> None:
        self.reported.update(claim.action.name for claim in claims_in(text))

    def supports(self, claim: Claim) -> bool:
        """Whether the run shows that the claimed action was done."""
        self._read_pending_evidence()
        name = claim.action.name
        if name in self.reported and (claim.voice in ("past", "state") or not self.has_called):
            return True
        # "It was booked in May" describes a record, in words that the record need not use.
        if claim.voice in ("past", "state") and name not in HIGH_STAKES_ACTIONS and not self.has_failed:
            return self.has_looked or name in self.proofs or (claim.voice == "state" and name not in ("book", "send"))
        if self.has_unknown_write:
            return True
        words = tokens_in(normalize_unicode(claim.clause))
        if name == "change" and name in self.proofs and self.written:
            details = [CHANGEABLE_DETAILS[word] for word in words if word in CHANGEABLE_DETAILS]
            if details and all(self.written.isdisjoint(synonyms) for synonyms in details):
                return False
        if name in ("change", "create", "delete") and any(len(word) > 3 and word in self.written for word in words):
            # "I have added data" fits refuel_data, whatever its verb.
            return name in self.proofs or name != "delete"
        return name in self.proofs and _ids_and_amount_match(claim, words, self.proofs[name])

    def _read_pending_evidence(self) -> None:
        unread, self._unread = self._unread, []
        for value, about in unread:
            if actions := actions_shown(value, with_prose=True):
                self._add_proof(actions, value, about, [])

    def _record_what_write_proves(self, call: CallPlanned, result: Any) -> None:
        """Record the actions that a write's name, arguments and result show, with its IDs, amounts and fields."""
        words = set(name_words(call.tool))
        given = list(islice(leaves(call.arguments), MAX_VALUES))
        if words & {"note", "notes", "comment"}:
            actions = {"note"}
        else:
            actions = {deed.name for word in words for deed in BY_TOOL_WORD.get(word, ())}
            # A name such as "HTTP request" or one in another language could stand for any deed.
            self.has_unknown_write |= words <= _GENERIC_TOOL_WORDS or not (actions or call.tool.isascii())
            if words & {"email", "mail", "message", "notify", "sms"} and "send" in actions:
                actions -= {"refund", "cancel", "return", "pay", "book"}  # send_refund_email refunds nothing
            actions = (actions or {"change", "create"}) | actions_shown(call.arguments, with_prose=False)
            sent = {value for _, value in given if isinstance(value, str)}
            actions |= actions_shown(result, with_prose=True, echoes=sent)
            self.written.add("status")
            self.written.update(word for path, _ in given for key in path for word in name_words(key))
            self.written.update(*(name_words(str(value)) for path, value in given if path[-1:] == ("field",)))
        self.written |= words
        self._add_proof(actions | {ANY_ACTION.name}, result, call.arguments, amounts_in(call.arguments))

    def _add_proof(self, actions: set[str], result: Any, arguments: Any, amounts: list[int]) -> None:
        ids = ids_in(arguments) | ids_in(result)
        for name in actions:
            proof = self.proofs[name]
            proof.ids |= ids
            proof.is_exact &= bool(amounts)
            proof.total += sum(amounts)
            proof.amounts.update(amounts, [proof.total], if_in_cents(amounts, arguments))


def if_in_cents(amounts: list[int], arguments: Any) -> list[int]:
    """What a call's amounts come to if its service counts in cents. Nothing if it has money, which is exact."""
    has_money = amounts and any(path and Money.from_json(value) for path, value in islice(nodes(arguments), MAX_VALUES))
    return [] if has_money else [amount // 100 for amount in amounts]


def amounts_in(arguments: Any) -> list[int]:
    """The values of a call's inputs that are named as amounts, in hundredths."""
    given = islice(leaves(arguments), MAX_VALUES)
    sums = [str(value) for path, value in given if path and name_words(path[-1])[-1:] == ("amount",)]
    return [number for amount in sums if (found := FIGURE.search(amount)) for number in possible_values(found)[:1]]


def under_tool_name(tool: str, result: Any) -> Any:
    """A look-up's result with each record under the tool's name, which may alone say what it is: a refund, say."""
    if isinstance(result, list):
        return [{tool: row} if isinstance(row, dict) else row for row in result[:MAX_VALUES]]
    return {tool: result} if isinstance(result, dict) else result


def ids_in(value: Any) -> set[str]:
    return {token for token in extract_facts(value).names() if _ID.fullmatch(token)}


def claimed_amounts(claim: Claim) -> Sequence[int]:
    """What the amount straight after the claim's verb, or in its subject, may be, in hundredths. Empty if none."""
    lead = _AMOUNT_PREFIX.match(claim.rest)
    found = FIGURE.match(claim.rest, lead.end()) if lead else None
    if not found and claim.voice != "own":
        lead = _AMOUNT_AS_SUBJECT.search(claim.clause.removesuffix(claim.rest))
        found = FIGURE.match(claim.clause, lead.end()) if lead else None
    is_count = found and re.match(r" (?:items|orders|of)\b| ?%", found.string[found.end() :])
    return possible_values(found) if found and not is_count else ()


def _ids_and_amount_match(claim: Claim, words: list[str], proof: ActionProof) -> bool:
    """Whether a claim's IDs and amount fit the proof. A refund of 25 for A17 is none of 250, and none for B22."""
    if claim.action.name not in ("refund", "cancel", "pay"):
        return True
    if proof.ids and (ids := [word for word in words if _ID.fullmatch(word)]) and proof.ids.isdisjoint(ids):
        return False
    amounts = claimed_amounts(claim) if proof.is_exact else ()
    return not amounts or not proof.amounts.isdisjoint(amounts)


@lru_cache(maxsize=4096)
def _actions_implied_by_field(key: tuple[str, ...]) -> frozenset[str]:
    if not _NOT_YET.isdisjoint(key):
        return frozenset()
    if len(key) == 2 and key[0] in BY_NOUN and key[1] in ("id", "date", "at"):
        return frozenset([BY_NOUN[key[0]].name])
    return frozenset(BY_PARTICIPLE[word].name for word in key if word in BY_PARTICIPLE)


def _subject_of_status(path: KeyPath) -> KeyPath:
    """The words that say what a status is of: its own name's, as in refund_status, or else its record's."""
    words = name_words(path[-1])[:-1] if path else ()
    words = words or (name_words(path[-2]) if len(path) > 1 else ())
    return words if _ABOUT_AN_ACTION.isdisjoint(words) else ()


def actions_shown(value: Any, *, with_prose: bool, echoes: frozenset[str] | set[str] = frozenset()) -> set[str]:
    """The actions that a status ("refunded"), a set field (refunded_at) or a sentence shows, `echoes` aside."""
    actions: set[str] = set()
    budget = MAX_PROSE_LENGTH if with_prose else 0
    for path, leaf in islice(leaves(value), MAX_VALUES):
        if leaf in _PLAIN_NO:
            continue
        key = name_words(path[-1]) if path else ()
        if key[-1:] == ("amount",) and isinstance(leaf, int | float) and leaf < 0:
            actions.add("refund")  # a payment the other way
        actions |= _actions_implied_by_field(key)
        if not isinstance(leaf, str) or leaf in echoes:
            continue
        if len(leaf) <= 40 and (not key or key[-1] in _STATUS_FIELDS) and len(words := name_words(leaf)) <= 3:
            if _NOT_YET.isdisjoint(words):
                actions.update(action.name for word in words if (action := BY_PARTICIPLE.get(word)))
                if "requested" not in words or "refund" not in words:
                    named = (*words, *_subject_of_status(path)) if _FINISHED.intersection(words[:1]) else words
                    actions.update(action.name for word in named if (action := BY_NOUN.get(word)))
        elif budget > 0 and " " in leaf and ("ed" in leaf or "sent" in leaf or "paid" in leaf or "success" in leaf):
            actions.update(claim.action.name for claim in claims_in(leaf[:budget]) if claim.voice != "state")
            budget -= len(leaf)
    return actions
