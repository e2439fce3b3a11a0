"""Who is to be erased: finding requesters, and working out the addresses, IDs and names by which one is known."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.db.models import Q, QuerySet
from django.urls import reverse

from accounts.secrets import digest
from console.privacy.findings import Finding, count_of
from console.privacy.own_data import Scope
from console.privacy.scan import scan
from console.privacy.terms import Term, addresses_in, is_address
from workflows.engine.events import RequesterVerified
from workflows.lib.values import Json, as_text, in_words, key_of
from workflows.models import Chat, Entry, Preference, Run, SavedCase, requesters
from workflows.models.starts import Remark

MIN_SEARCH_LENGTH = 3
MIN_SEARCHABLE_LENGTH = 6  # of an ID or a name: "17" and "Ann" are in the data of many other people
MAX_HINTS = 10
MAX_MATCHES = 20
MAX_RUNS_SEARCHED = 500
# The names of input fields in which requesters say who they are, unlike "Friend's email" or "Product name".
_OWNER = r"(?:your|my|customer|client|contact|requester|user|sender|from|buyer|author|work)"
_OWN_ADDRESS = re.compile(rf"(?:{_OWNER}_)*e_?mail(?:_address)?|from|sender|reply_to|customer|requester")
_OWN_NAME = re.compile(rf"(?:{_OWNER}_)*(?:full_)?name")


@dataclass(frozen=True)
class DataSubject:
    """Whose data to erase: a requester, a request from nobody known, or whoever has the email address in `words`.

    Beside a requester or a run, `words` are what they were found by. Other words than an address are nobody's, and
    only list what holds them.
    """

    requester: str = ""
    run: int | None = None
    words: str = ""

    @classmethod
    def of_run(cls, run: Run) -> "DataSubject":
        """Returns the run's requester as the subject or, if it has none, the whole request that it belongs to."""
        return cls(run.requester) if run.requester else cls(run=run.family_id)

    @property
    def label(self) -> str:
        if self.requester:
            return requesters.display_name(self.requester)
        return f"Run {self.run}" if self.run else self.words

    @property
    def address(self) -> str:
        return self.words.lower() if is_address(self.words) else ""

    @property
    def is_search(self) -> bool:
        return not (self.requester or self.run)

    @property
    def scope(self) -> Scope:
        return Scope(frozenset([self.requester] if self.requester else []), frozenset([self.run] if self.run else []))


@dataclass(frozen=True)
class Person:
    """`identifiers` are their email addresses and IDs. `hints`, such as a name, may be someone else's too."""

    identifiers: list[Term]
    hints: list[Term]
    names: set[str]

    @property
    def terms(self) -> list[Term]:
        return self.identifiers + self.hints

    @property
    def addresses(self) -> set[str]:
        return {term.text for term in self.identifiers if is_address(term.text)}

    def is_identified_in(self, text: str) -> bool:
        return any(term.exact.search(text) for term in self.identifiers)


def identify(subject: DataSubject, scope: Scope) -> Person:
    """Reads who the subject is from what their requests were given."""
    requests = scope.own_requests()
    vouched, given, written, names = set[str](), set[str](), set[str](), set[str]()
    for requester, started in _first_entries(requests).values_list("run__requester", "data").iterator(100):
        vouched |= _vouched_addresses(started)
        written |= addresses_in(started["input"])
        if not started.get("verified_by", "").startswith("account"):
            names.add(as_text((started.get("requester") or {}).get("name")))
        if subject.is_search or not requesters.is_account(requester):  # staff fill in forms for other people
            given |= _given_addresses(started)
            names.update(_own_fields(started["input"], _OWN_NAME))
    vouched |= _addresses_verified_by_code(requests)
    written |= addresses_in(list(Remark.objects.filter(run__in=requests, by="").values_list("text", flat=True)))
    ids = {requesters.external_id(requester) for requester in scope.requesters}
    addresses = vouched or (given if len(given) == 1 else set())
    if subject.address and (subject.is_search or not (addresses or find_claims(subject.address))):
        addresses.add(subject.address)
    has_own_address = bool(addresses)
    names = {name.strip() for name in names if 0 < len(name.strip()) <= 100}
    addresses |= {known.lower() for known in ids if is_address(known)}
    other_ids = [known for known in sorted(ids) if len(known) >= MIN_SEARCHABLE_LENGTH and not is_address(known)]
    hints = [name for name in sorted(names) if len(name) >= MIN_SEARCHABLE_LENGTH or not name.isascii()]
    hints += sorted((given if has_own_address else written) - addresses)
    searched = [Term.typed(subject.words)] if subject.words and subject.address not in addresses else []
    identifiers = [*map(Term.whole, sorted(addresses)), *map(Term.of_id, other_ids)]
    return Person(identifiers, [*searched, *map(Term.whole, hints[:MAX_HINTS])], names)


def find_claims(address: str) -> list[Finding]:
    """Finds the requesters and single requests whose own email address this is, and not those that only mention it."""
    by_requester: defaultdict[str, list[int]] = defaultdict(list)
    firsts = Entry.objects.filter(seq=1, run__parent=None, run__is_test=False).select_related("run").order_by("run")
    for hit in scan(firsts, [Term.whole(address)]):
        if (_vouched_addresses(hit.row.data) or _given_addresses(hit.row.data)) == {address}:
            by_requester[hit.row.run.requester].append(hit.row.run_id)
    by_code: defaultdict[str, list[int]] = defaultdict(list)
    for hit in scan(_verifications().select_related("run").order_by("run"), [Term.whole(address)]):
        if _vouched_addresses(hit.row.data) == {address}:
            by_code[hit.row.run.requester].append(hit.row.run_id)
    named = _requesters_named(address)
    claims = [_claim_of_requester(requester, "They are known by this address.") for requester in named]
    for requester, runs in (by_requester | by_code).items():
        if requester in named:
            continue
        vouched, given = _addresses_of(requester)
        if requester in by_code and vouched == {address}:
            claims.append(_claim_of_requester(requester, "They verified this address by a code, and no other."))
        elif requester in by_code:  # several people have used this browser
            claims += map(_claim_of_request, runs)
        elif address in vouched:
            claims.append(_claim_of_requester(requester, "A program vouched that this is their address."))
        elif not vouched and given == {address} and not requesters.is_account(requester):
            claims.append(_claim_of_requester(requester, "They gave this address as their own, and no other."))
        elif not vouched:
            claims += map(_claim_of_request, runs)
    return claims


def _claim_of_requester(requester: str, why: str) -> Finding:
    runs = Run.objects.filter(requester=requester, parent=None).order_by("-pk").values_list("pk", flat=True)
    return Finding(
        "requester",
        digest(requester)[:16],
        f"{requesters.display_name(requester)}, with {count_of(runs.count(), 'request')}",
        link=reverse("run", args=[latest]) if (latest := runs.first()) else "",
        effect=f"{why} Erases all of their requests.",
        is_theirs=True,
        takes=Scope(requesters=frozenset([requester])),
    )


def _claim_of_request(run: int) -> Finding:
    effect = "It gives this address as its sender’s. Erases the request, with its conversation if it has one."
    link, takes = reverse("run", args=[run]), Scope(requests=frozenset([run]))
    return Finding("request", run, f"Run {run}", link=link, effect=effect, is_theirs=True, takes=takes)


def _addresses_of(requester: str) -> tuple[set[str], set[str]]:
    """The addresses that were verified in any of a requester's requests, and those given in their fields."""
    vouched, given = set[str](), set[str]()
    requests = Run.objects.filter(requester=requester, parent=None) if requester else Run.objects.none()
    for started in _first_entries(requests).values_list("data", flat=True).iterator(100):
        vouched |= _vouched_addresses(started)
        given |= _given_addresses(started)
    return vouched | _addresses_verified_by_code(requests), given


def _verifications() -> QuerySet[Entry]:
    return Entry.objects.filter(type=RequesterVerified.type, run__parent=None)


def _addresses_verified_by_code(requests: QuerySet[Run]) -> set[str]:
    found = _verifications().filter(run__in=requests).values_list("data", flat=True)
    return {address for verified in found for address in _vouched_addresses(verified)}


def _first_entries(requests: QuerySet[Run]) -> QuerySet[Entry]:
    return Entry.objects.filter(run__in=requests, seq=1)


def _vouched_addresses(started: Json) -> set[str]:
    return addresses_in((started.get("requester") or {}).get("email"))


def _given_addresses(started: Json) -> set[str]:
    # A long text in a field called "Email" is a pasted message, and not an address.
    return addresses_in([text for text in _own_fields(started["input"], _OWN_ADDRESS) if len(text.split()) <= 5])


def _own_fields(given: Any, wanted: re.Pattern[str]) -> Iterator[str]:
    """Yields the texts of the input's fields with such a name, also from inside an object such as "customer"."""
    for name, value in given.items() if isinstance(given, dict) else ():
        key = key_of(in_words(name))
        if isinstance(value, str) and wanted.fullmatch(key):
            yield value
        elif re.fullmatch(f"{_OWNER}|data|payload|message|ticket", key):
            yield from _own_fields(value, wanted)


def _requesters_named(query: str) -> list[str]:
    """The requesters with this ID, account name or visitor's label. Chats, memories and test cases may outlive runs."""
    is_named = requesters.search_filter(query)
    rows = (model.objects.filter(is_named) for model in (Run, Chat, Preference, SavedCase))
    found = (name for named in rows for name in named.values_list("requester", flat=True).distinct()[:MAX_MATCHES])
    return list(dict.fromkeys(found))


@dataclass(frozen=True)
class SubjectMatch:
    whose: DataSubject
    run: Run | None  # the latest that matches


def search_subjects(query: str) -> list[SubjectMatch]:
    """Searches for requesters by ID, account name, visitor's label or run number, and then by words in a request."""
    found: dict[DataSubject, Run | None] = {}
    for matching in (_run_number_filter(query), requesters.search_filter(query), _request_text_filter(query)):
        latest = Run.objects.filter(matching).select_related("workflow").defer("output", "workflow__draft")
        for run in latest.order_by("-pk")[:MAX_RUNS_SEARCHED]:
            found.setdefault(DataSubject.of_run(run), run)
    for requester in _requesters_named(query):
        found.setdefault(DataSubject(requester), None)
    return [SubjectMatch(subject, run) for subject, run in found.items()][:MAX_MATCHES]


def _run_number_filter(query: str) -> Q:
    number = re.fullmatch("(?:run )?([0-9]{1,18})", query.lower())
    return Q(pk__in=[int(number[1])] if number else [])


def _request_text_filter(query: str) -> Q:
    terms = [Term.typed(query)] if len(query) >= MIN_SEARCH_LENGTH else []
    asked = scan(Entry.objects.filter(seq=1, run__parent=None).order_by("-run"), terms)
    said = scan(Remark.objects.filter(by="").order_by("-pk"), terms)
    runs = [hit.row.run_id for hit in islice(asked, MAX_RUNS_SEARCHED)]
    return Q(pk__in=runs + [hit.row.run_id for hit in islice(said, MAX_RUNS_SEARCHED)])
