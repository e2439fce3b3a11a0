"""One customer's personal details: found in a run's data, and redacted from a text.

A text is read as tokens, and each is looked up in a canonical form, so that "$41" is known for 41.00, "a1042" for
A-1042 and "(555) 010 2030" for 555-010-2030. In doubt, a token is taken for a detail.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from workflows.agent.ask_person import ASK_PERSON
from workflows.agent.lessons.similarity import ERROR_PREFIX, HTTP_STATUS
from workflows.agent.lessons.situation import parse_embedded_json
from workflows.engine import events, journal, turns
from workflows.lib.values import as_text, in_words
from workflows.models import Run

NAME, EMAIL, PHONE, ADDRESS = "a name", "an email address", "a phone number", "an address"
ID, AMOUNT, NUMBER, DATE, LINK = "an ID", "an amount", "a number", "a date", "a link"
_STREETS = "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|square|terrace|close"
_TOKEN = re.compile(
    r"(?P<neutral>\[an? (?:name|email address|phone number|address|ID|amount|number|date|link)\])"
    r"|(?P<link>https?://[^\s\"<>]*[^\s\"<>.,;)])"
    r"|(?P<email>(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*)"
    r"|(?P<date>\b\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)?(?![\w-]))"
    r"|(?P<phone>(?<![\w-])\+?(?:\((?=\d{1,5}\)))?\d(?:[ ()-]{0,2}\d|\.\d(?=\d\d)){8,18}(?![\w-]))"
    rf"|(?P<street>\b\d{{1,5}}[a-zA-Z]?,? (?:[A-Z][\w']* ){{1,3}}(?i:{_STREETS})\b)"
    r"|(?P<measure>\b\d{1,3}[ -]?(?:%|(?:second|minute|hour|(?:working |business )?day|week|month|time)s?\b))"
    r"|(?P<number>(?:[$€£¥₹] ?|#)?\d+(?:[.,]\d+)*(?: ?[€£]|(?![\w]|-\w*\d)))"
    r"|(?P<code>#?(?<![\w-])(?=[\w-]*[\d_])\w+(?:-\w+)*)"
    r"|(?P<word>[^\W\d_]+)"
)
_SHAPES = {"link": LINK, "email": EMAIL, "date": DATE, "phone": PHONE, "street": ADDRESS, "code": ID}
_FIELDS = {
    EMAIL: r"e ?mail",
    PHONE: r"phone|telephone|mobile|tel|fax",
    ADDRESS: r"address\d?|street|city|town|zip|postcode|postal",
    AMOUNT: r"amount|price|total|balance|cost|fee|refund|refunded|paid|salary",
    ID: r"ids?|number|reference|ref|iban|passport",
    NAME: r"(?:first|last|full|sur|user)?name|customer|user|contact|holder|owner|recipient|sender|guest|company",
}
_THINGS = re.compile(r"\b(?:item|product|plan|tool|file|variant)s?(?: name)?$")
_INTRODUCTION = re.compile(r"(?:name is|name's|i am called|\bmrs?\.?|\bms\.?|regards,?|sincerely,?)\s+$", re.I)
_SENTENCE_START = re.compile(r"(?:^|[.!?:;·\n])[\s\"'“‘(*-]*$")
_TWO_CAPITALS = re.compile(r"(?<=[\w,] )([A-Z][a-zà-ÿ]+) ([A-Z][a-zà-ÿ]+)\b")
_RUN_TOGETHER = re.compile(r"(\[an? (?:name|address)\])(?:[ ,-]+\1)+")
_COMMON_WORDS_TEXT = """
a about account actually add address after afternoon again all already also always am an and another answer any anyone
anything apologies apply are arrived as ask at available bad be because been before best bill billing book booking both
bought broken but by call can cancel cannot card change charge check close code com confirm contact could court create
credit customer damaged day dear delete delivered delivery did didn do does doesn don drive each either email error
even evening every everything exchange failed find first for forbidden forward found from gateway get gift give go
good got great had has have haven having he hello help her here hey hi his hope how however http i id if in info
instead internal into invalid invoice is isn issue it item its just keep kind kindly last let like limit list look
looking lost mail make many may maybe me message missing money morning most move mr mrs ms much must my name need never
new next no none not note nothing now number of offer oh ok okay on once one only open or order orders other our out
package paid parcel pay payment pending phone place please price problem product put question re reason received
refund regards remove replace reply request requests reservation reset return returns road sales same say schedule
search see send sent server service set she ship shipped shipping should show since sincerely so some someone something
sorry square start status still stop street subject support sure take team tell than thank thanks that the their them
then there these they this those three ticket timeout to today tomorrow too total track tried try two unable
unauthorized unavailable unfortunately unknown up update urgent us use user very want wanted was way we well were what
when where which while who why will with without would write wrong yes yesterday yet you your
action approve approved backlog board business cabin calendar camera date departure details discount discuss economy end
event faulty fee flight improve insurance lead meeting option photo plan policy report review size subscription task
technical test time value warranty
monday tuesday wednesday thursday friday saturday sunday
"""
COMMON_WORDS = frozenset(_COMMON_WORDS_TEXT.split())


@dataclass
class PersonalDetails:
    """`kinds` maps each detail to its kind. `usual` is the workflow's own wording, a detail only if a field says so."""

    usual: set[str] = field(default_factory=set)
    kinds: dict[str, str] = field(default_factory=dict)

    def allow(self, wording: str) -> None:
        """Take the words of this text as the workflow's own, and so as nobody's details."""
        self.usual.update(_canonical(token) for token in _tokens(wording))

    def gather(self, value: Any, key: str = "", *, is_prose: bool = False) -> None:
        """Collect the details in a JSON value under `key`. In prose, even a sentence's first word may be a name."""
        if isinstance(value, dict):
            for name, item in value.items():
                if any(map(str.isdigit, name)) or "@" in name:  # records are often keyed by their IDs
                    self._gather_text(name, "", is_prose=False)
                inner = in_words(name).lower()
                self.gather(item, f"{key} {inner}" if inner in ("name", "first", "last") else inner, is_prose=is_prose)
        elif isinstance(value, list):
            for item in value:
                self.gather(item, key, is_prose=is_prose)
        elif not isinstance(value, bool):
            text = ERROR_PREFIX.sub("", as_text(value))
            self._gather_text(text, _kind_of_field(key) if len(text) <= 120 else "", is_prose=is_prose)

    def found_in(self, text: str) -> list[tuple[str, str]]:
        """Each collected detail that the text holds, as it is written there, with its kind."""
        return [(token[0], kind) for token in _tokens(text) if (kind := self._known_kind(token))]

    def redact(self, text: str) -> str:
        """Replace each detail by "[its kind]", and all that looks like one: operators also look things up elsewhere."""

        def placeholder_if_detail(token: re.Match[str]) -> str:
            kind = self._known_kind(token) or ("" if _canonical(token) in self.usual else _kind_by_shape(token))
            return f"[{kind}]" if kind else token[0]

        def placeholder_if_full_name(words: re.Match[str]) -> str:
            is_usual = any(word in COMMON_WORDS or word in self.usual for word in map(_fold, words.groups()))
            return words[0] if is_usual else f"[{NAME}]"

        text = _normalize_unicode(text)
        while (cleared := _TOKEN.sub(placeholder_if_detail, text)) != text:  # what is left may be read differently
            text = cleared
        return _RUN_TOGETHER.sub(r"\1", _TWO_CAPITALS.sub(placeholder_if_full_name, text))

    def _known_kind(self, token: re.Match[str]) -> str:
        """The kind of the collected detail that this token is or contains. Empty if there is none."""
        if token.lastgroup in ("neutral", "measure") or _is_http_status(token):
            return ""
        plain = _canonical(token)
        if token.lastgroup == "word":
            # Somebody called Will or Bill does not take those words out of the language.
            is_everyday = token[0].islower() and (plain in COMMON_WORDS or plain in self.usual)
            return "" if is_everyday else self.kinds.get(plain, "")
        if plain in self.kinds or plain in self.usual:
            return self.kinds.get(plain, "")
        part = next((self.kinds[part] for part in map(_fold, _identifying_parts(token)) if part in self.kinds), "")
        return part and (_kind_by_shape(token) or part)

    def _gather_text(self, text: str, field_kind: str, *, is_prose: bool) -> None:
        """Collect the details in one text. `field_kind` is what its field's name says that it holds."""
        for token in _tokens(text):
            if token.lastgroup in ("neutral", "measure") or _is_http_status(token):
                continue
            plain = _canonical(token)
            if token.lastgroup == "word":
                is_named = field_kind in (NAME, ADDRESS) or (field_kind == ID and text == token[0])
                if is_named and len(plain) > 1 and not (token[0].islower() and plain in COMMON_WORDS):
                    self.kinds[plain] = field_kind
                elif plain not in self.usual and (kind := _kind_of_word(token, is_prose)):
                    self.kinds.setdefault(plain, kind)
            elif plain not in self.usual and (kind := _kind_of_value(token, field_kind)):
                self.kinds.setdefault(plain, kind)
                for part in map(_fold, _identifying_parts(token)):
                    if part not in COMMON_WORDS and part not in self.usual:
                        self.kinds.setdefault(part, NAME if kind == EMAIL and part.isalpha() else kind)


def _normalize_unicode(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")


def _tokens(text: str) -> Iterator[re.Match[str]]:
    return _TOKEN.finditer(text if text.isascii() else _normalize_unicode(text))


@lru_cache(maxsize=10_000)
def _fold(text: str) -> str:
    """The text without case, accents or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


def _canonical(token: re.Match[str]) -> str:
    """The form in which a token is looked up, the same however a phone number or an amount is written."""
    if token.lastgroup == "phone":
        return _fold(token[0])[-9:]  # with or without the country
    if token.lastgroup == "number":
        digits = re.sub(r"[^\d.,]", "", token[0])
        whole, cents = found.groups() if (found := re.fullmatch(r"(.*)[.,](\d\d?)", digits)) else (digits, "")
        return f"{_fold(whole)}.{cents}".rstrip("0").rstrip(".")
    return _fold(token[0])


def _identifying_parts(token: re.Match[str]) -> list[str]:
    """What gives a detail away by itself: the 1042 of A-1042, the names in an email address, a street's name."""
    if token.lastgroup not in ("code", "email", "street", "phone"):
        return []
    return re.findall(r"[^\W\d_]{3,}|\d{3,}", token[0].partition("@")[0])


def _is_http_status(token: re.Match[str]) -> bool:
    near = token.string[max(token.start() - 9, 0) : token.end()]
    return token.lastgroup == "number" and len(token[0]) == 3 and HTTP_STATUS.search(near) is not None


def _kind_of_field(key: str) -> str:
    """The kind of detail that a field of this name holds. Empty if it names a thing or nothing personal."""
    if _THINGS.search(key):
        return ""
    return next((kind for kind, words in _FIELDS.items() if re.search(rf"\b(?:{words})\b", key)), "")


def _kind_by_shape(token: re.Match[str]) -> str:
    """The kind of detail that a token looks like by itself, or empty."""
    if token.lastgroup == "number":
        return ID if re.fullmatch(r"#\d+|\d{5,}", token[0]) else ""
    if token.lastgroup == "code" and len(re.findall(r"\d", token[0])) < 2:
        return ""  # such as get_order or 2nd
    return _SHAPES.get(token.lastgroup or "", "")


def _kind_of_value(token: re.Match[str], field_kind: str) -> str:
    """The kind of detail that a number, code or address is, given its field's kind. Empty if it is none."""
    if token.lastgroup == "code":
        is_detail = field_kind in (NAME, ID, ADDRESS) or re.search(r"\d", token[0])
        return (ADDRESS if field_kind == ADDRESS else ID) if is_detail else ""
    if token.lastgroup != "number":
        return _kind_by_shape(token)
    if _canonical(token) in ("", "0"):
        return ""
    if field_kind:
        return ID if field_kind == NAME else field_kind
    if re.search(r"[$€£¥₹]|[.,]\d\d$", token[0]):
        return AMOUNT
    return _kind_by_shape(token) or (NUMBER if len(token[0]) > 1 else "")


def _kind_of_word(token: re.Match[str], is_prose: bool) -> str:
    """NAME or ID if the word's capitals or the words before it suggest one, or else empty."""
    word, before = token[0], token.string[max(token.start() - 16, 0) : token.start()]
    is_everyday = _fold(word) in COMMON_WORDS
    if len(word) < 2 or (is_everyday and word.islower()):
        return ""
    if _INTRODUCTION.search(before):
        return NAME
    if is_everyday:
        return ""
    if word.islower():  # the surname in "my name is ana silva"
        earlier = token.string[max(token.start() - 40, 0) : token.start()]
        return NAME if re.search(r"name is [^\W\d]+ $", earlier, re.I) else ""
    if not word[0].isupper():
        return ""
    if word.isupper():
        return ID if len(word) >= 5 and not token.string[:200].isupper() else ""
    is_followed = token.string[token.end() : token.end() + 2].istitle() and token.string[token.end()] == " "
    return NAME if is_prose or is_followed or not _SENTENCE_START.search(before) else ""


def details_of(run: Run) -> PersonalDetails:
    """Collect the personal details in a run and its earlier turns, leaving out what its operator taught it."""
    file, details, was_guided = run.version.file, PersonalDetails(), False
    questions = set()
    details.allow(file.name)
    for block in file.blocks:
        details.allow(f"{as_text(block.settings.get('instructions'))} {as_text(block.settings.get('task'))}")
    for action in file.actions:
        details.allow(f"{action.name} {in_words(action.name)} {action.description}")
    earlier = (event for turn in turns.earlier_turns(run) for event in turn.events)
    for event in (*earlier, *(line.event for line in journal.read(run.pk))):
        match event:
            case events.RunStarted():
                was_guided = False
                details.gather([event.input, event.history], is_prose=True)
                details.gather([event.known, event.requester])
            case events.RequesterVerified():
                details.gather(event.requester)
            case events.AgentBriefed():
                details.gather([parse_embedded_json(event.task), event.instructions], is_prose=True)
            case events.Said():
                details.gather(event.text, is_prose=True)
            case events.ModelReplied() if not was_guided:  # afterwards it repeats the operator's words
                details.gather(event.text)
            case events.CallPlanned():
                details.gather(event.arguments)
                if event.tool == ASK_PERSON.name:
                    questions.add(event.call)  # its answer is the operator's teaching, not the run's data
            case events.CallFinished(outcome="ok" | "error") if not _is_knowledge(event.result):
                details.gather(parse_embedded_json(event.result))
            case events.CallFinished(outcome="supplied") if event.call not in questions:
                details.gather(parse_embedded_json(event.result))
            case events.BlockFinished() if not was_guided and not _is_knowledge(event.output):
                details.gather(event.output)
            case events.Decided():
                details.gather(event.arguments)
                was_guided = True
    return details


def _is_knowledge(result: Any) -> bool:
    """Whether a result has "passages": the company's own documents, whose figures a lesson may well repeat."""
    return isinstance(result, dict) and "passages" in result
