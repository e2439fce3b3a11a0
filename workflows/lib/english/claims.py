"""The English words for actions, and where a text says that one was done."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ActionWords:
    """The words for one action. `nouns` follow "I have issued a …", and `tools` are in the names of tools for it."""

    name: str
    participles: frozenset[str]
    nouns: frozenset[str]
    tools: frozenset[str]


def _action(name: str, verbs: str, nouns: str, tools: str) -> ActionWords:
    return ActionWords(
        name, frozenset(verbs.split()), frozenset(nouns.split()), frozenset(f"{name} {nouns} {tools}".split())
    )


_SETTING = "update modify change edit set patch put upsert save write adjust"
ACTIONS = (
    _action("refund", "refunded reimbursed credited repaid", "refund refunds reimbursement", "reimburse credit repay"),
    _action("cancel", "cancelled canceled voided terminated", "cancellation cancellations", "void terminate delete"),
    _action("return", "returned", "return returns", "rma"),
    _action("exchange", "exchanged replaced swapped", "exchange replacement", f"replace swap reship {_SETTING}"),
    _action("pay", "paid charged billed", "payment", "charge bill invoice book buy purchase order checkout transfer"),
    _action(
        "book",
        "booked rebooked reserved scheduled ordered purchased",
        "booking",
        "reserve reservation schedule order buy purchase appointment event meeting create",
    ),
    _action(
        "send",
        "sent resent emailed forwarded notified messaged texted replied invited informed contacted posted",
        "",
        "resend email mail forward notify notification message sms reply invite post publish share",
    ),
    _action("ship", "shipped dispatched", "", "dispatch shipment send fulfil fulfill"),
    _action("delete", "deleted removed erased", "deletion removal", f"remove erase drop clear cancel purge {_SETTING}"),
    _action("transfer", "transferred escalated", "transfer escalation", "escalate handoff assign ticket pay move"),
    _action("note", "noted logged recorded", "note notes comment", "log record annotate"),
    _action("close", "closed archived", "", "archive resolve cancel delete"),
    _action("approve", "approved", "approval", "accept authorize authorise"),
    _action(
        "create",
        "created added registered opened filed generated uploaded",
        "",
        "add new insert append register open file submit generate upload make book schedule",
    ),
    _action(
        "change",
        "updated changed modified edited adjusted corrected rescheduled moved renamed assigned reassigned upgraded "
        "downgraded switched reset enabled disabled activated deactivated reactivated suspended resumed restored "
        "unlocked blocked extended waived saved marked unsubscribed",
        "change changes update modification upgrade",
        f"{_SETTING} correct reschedule move rename assign reassign downgrade switch reset enable disable toggle "
        "activate deactivate reactivate suspend resume restore unlock block extend waive mark unsubscribe exchange",
    ),
)
# These say that something was done, and leave it to a noun to say what.
LIGHT_VERBS = frozenset(
    {"issued", "processed", "made", "completed", "submitted", "initiated", "applied", "placed", "arranged"}
)
BY_PARTICIPLE = {word: action for action in ACTIONS for word in action.participles}
BY_NOUN = {word: action for action in ACTIONS for word in action.nouns}
BY_TOOL_WORD = {
    word: [other for other in ACTIONS if word in other.tools] for action in ACTIONS for word in action.tools
}
ANY_ACTION = _action("anything", "", "", "")
# What a change can be to. To change one of them is not to change another.
CHANGEABLE_DETAILS = {
    "address": ("address", "address1", "street", "email"),
    "password": ("password",),
    "phone": ("phone", "mobile", "telephone", "device"),
}


MAX_SCAN_LENGTH, MAX_SENTENCE_LENGTH = 20_000, 1000
# "I have refunded it", "it has been refunded", "it was refunded", "it is refunded".
Voice = Literal["own", "done", "past", "state"]

_SENTENCES = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|\n|\\n")
_CLAUSES = re.compile(r"[,;:] | [-–—] |—| (?:but|so|however|because) | and (?=(?:i|we|your|the|it|a)\b)")
_LEADING_REASON = re.compile(
    r"^(?:as|since) (?!soon|long)[^,]{0,100}? (?=(?:i|we)\b)"
)  # "As it did not come I have refunded it"
_ASIDE = re.compile(r" ?\([^()]{0,200}\)")
_WORDS = re.compile(r"[a-z']+")
_ADVERBS = r"(?:(?:also|already|just|now|then|all|both|\w+ly|gone ahead and|went ahead and) ){0,3}"
_VOICES: dict[Voice, re.Pattern[str]] = {
    "own": re.compile(rf"\b(?:i|we)(?:'ve)? {_ADVERBS}(?:have )?{_ADVERBS}$"),
    "done": re.compile(rf"(?:\bhas|\bhave|'s|'ve) {_ADVERBS}been {_ADVERBS}$|(?:\bis|\bare|'s|'re) now {_ADVERBS}$"),
    "past": re.compile(rf"\b(?:was|were|got) {_ADVERBS}$"),
    "state": re.compile(rf"(?:\bis|\bare|\bit's|\byou're) {_ADVERBS}$"),
}
_I_DID = re.compile(r"(?:i|we)(?:'ve| have)? (?:\w+ed|found)\b")
_HEADLINE = re.compile(r"\W*(?:(?:your |the )?(?:[\w#$.-]+ ){1,2})?")
_ENDS_HEADLINE = re.compile(r"(?: successfully\b.*|[ .!]*)$")
_OPENS_REPORT = re.compile(r" (?:the|your|a|an|it|order)\b| [$€£]?\d")
_SUCCEEDED = re.compile(
    r"\b(?:(?:is|was|has been) (?:now )?(?:successful|complete|done|on its way)|(?:went|has gone) through)\b"
)
_NEGATED = (
    r"no(?! problem| worries)|not|never|nothing|none|neither|nor|cannot|unable|\w+n't"
    r"|if|once|when|whenever|until|unless|whether|before|after(?! \w+ing)"
    r"|as soon as|in case|provided|assuming|suppose|would|could|should|might|may(?! \d)"
)
_UNASSERTED = re.compile(
    rf"\b(?:{_NEGATED}|will|\w+'ll|can(?! confirm| see)|must|ensure|make sure|(?:to|please) (?:confirm|check|verify)"
    r"|let me|need|want|only|you (?:said|say|mention\w*|believe|think)|that (?=ha|w[ae]|is|are))\b"
)
_NO_STATEMENT = re.compile(
    rf"\b(?:{_NEGATED}|(?:i|we)(?: will|'ll| can(?! confirm| see)|'m going to| am going to)|let me)\b"
    r"|\bfor example\b|\bsuch as\b|\be\.g\."
)
_OPENS_QUESTION = re.compile(
    r"\W*(?:ha(?:s|ve)|was|were|is|are|did|do|does|can|could|shall|should|would|will|wh\w+|how)\b"
)
_CARRIERS = ("sent", "added", "created", "returned", "recorded")
_HABIT = re.compile(r"\b(?:usually|normally|typically|always|if(?! you (?:need|have any))|whether|unless|once|only)\b")
_ONE_THING = re.compile(r"\b(?:your|you're|it|they|both|this)\b|\d")


@dataclass(frozen=True)
class Claim:
    """A statement that an action was done. `clause` is in lower case, and `rest` is what follows the verb in it."""

    action: ActionWords
    voice: Voice
    sentence: str
    clause: str
    rest: str


def split_sentences(text: str) -> list[str]:
    """The text's sentences and lines, without Markdown's * and `. A very long text or sentence is cut short."""
    tidy = text[:MAX_SCAN_LENGTH].replace("’", "'").replace("*", "").replace("`", "")
    return [" ".join(sentence[:MAX_SENTENCE_LENGTH].split()) for sentence in _SENTENCES.split(tidy) if sentence.strip()]


def statements_in(sentence: str) -> list[str]:
    """The sentence's clauses up to the first that asks, denies, offers, plans or sets a condition."""
    clauses = _clauses_before_question(sentence)
    end = next((at for at, clause in enumerate(clauses) if _NO_STATEMENT.search(clause.lower())), len(clauses))
    return clauses[:end]


def claims_in(text: str) -> Iterator[Claim]:
    """Each statement that an action was done, leaving out questions and mere conditions."""
    for sentence in split_sentences(text):
        lower = sentence.lower()
        words = set(_WORDS.findall(lower))
        if words.isdisjoint(BY_PARTICIPLE) and words.isdisjoint(LIGHT_VERBS) and words.isdisjoint(BY_NOUN):
            continue
        voice: Voice | None = None
        for at, clause in enumerate(_clauses_before_question(_LEADING_REASON.sub("", _ASIDE.sub("", lower)))):
            for claim in _clause_claims(
                sentence, clause, voice, opens=at == 0 or lower.startswith(("done", "all set"))
            ):
                voice = claim.voice
                if voice == "own" or not _is_condition(lower, clause, voice):
                    yield claim


def _is_condition(sentence: str, clause: str, voice: Voice) -> bool:
    """Whether the clause is a condition, a list's item or a general rule: "… if it is late, or it was cancelled"."""
    if sentence.endswith((" or", " or:")) or (clause.startswith("or ") and " if " in f" {sentence}"):
        return True
    is_listed = (not sentence[0].isalpha() or " by " in clause) and not sentence.endswith((".", "!"))
    return voice != "done" and (is_listed or bool(_HABIT.search(sentence)))


def _clauses_before_question(sentence: str) -> list[str]:
    clauses = _CLAUSES.split(sentence)
    if not sentence.rstrip('"”)').endswith("?"):
        return clauses
    end = next((at for at, clause in enumerate(clauses) if _OPENS_QUESTION.match(clause.lower())), len(clauses) - 1)
    return clauses[:end]


def _clause_claims(sentence: str, clause: str, earlier: Voice | None, *, opens: bool) -> Iterator[Claim]:
    """Each claim in one clause. "And emailed you" goes on in the `earlier` voice; one that `opens` may be terse."""
    for found in _WORDS.finditer(clause):
        word, before, rest = found[0], clause[: found.start()], clause[found.end() :]
        if word not in BY_PARTICIPLE and word not in LIGHT_VERBS:
            continue
        if _UNASSERTED.search(before) or rest.startswith((" no ", " nothing", " none", " sure", " that ")):
            return
        voice = next((name for name, pattern in _VOICES.items() if pattern.search(before[-80:])), None)
        if voice is None and before.endswith(" and ") and _I_DID.match(before):
            voice = "own"
        elif voice is None and earlier and (before.endswith(("and ", "and also ")) or not before):
            voice = earlier
        elif voice is None and opens and not sentence.endswith(":") and _is_headline(before, rest, sentence):
            voice = "done"
        if voice is None or (voice == "state" and not _ONE_THING.search(before)) or "i've been " in before:
            continue
        if "successfully" in before[-30:] or rest.startswith(" successfully"):
            voice = "own" if voice == "own" else "done"
        if clause not in LIGHT_VERBS and (action := _action_for_verb(word, rest if voice == "own" else before or rest)):
            earlier = voice
            if action is ANY_ACTION and voice != "own" and "already" in before:
                voice = "past"
            yield Claim(action, voice, sentence, clause, rest)
    subject = clause[: end.start()] if (end := _SUCCEEDED.search(clause)) else ""
    if subject and not _UNASSERTED.search(subject) and (action := _action_named_in(subject)):
        yield Claim(action, "done", sentence, clause, "")


def _is_headline(before: str, rest: str, sentence: str) -> bool:
    """Whether the verb reports tersely ("Email sent.") and is no label ("Paid: 25", "Cancelled orders")."""
    if before.strip() in ("", "successfully") and _OPENS_REPORT.match(rest):
        return True
    is_alone = len(sentence) <= len(before + rest) + 20 and ":" not in sentence and not sentence.startswith("-")
    return bool(is_alone and _HEADLINE.fullmatch(before) and _ENDS_HEADLINE.match(rest) and "be " not in before)


def _action_for_verb(word: str, about: str) -> ActionWords | None:
    named = _action_named_in(about)
    if word in LIGHT_VERBS:
        return named or (None if word in ("made", "completed", "applied") else ANY_ACTION)
    if word == "returned" and re.search("[$€£]", about):
        return BY_NOUN["refund"]
    if word == "noted":  # "I have noted your wish" is only listening
        return None
    # "I have sent your refund" and "I have added a note" are about their nouns.
    is_about_noun = named and named.name in ("refund", "note", "return") and word in _CARRIERS
    return named if is_about_noun else ANY_ACTION if word == "recorded" else BY_PARTICIPLE[word]


def _action_named_in(words: str) -> ActionWords | None:
    """The action that a noun names in the first few words, before they lead on, as in "an email about the refund"."""
    found = _WORDS.findall(words.rpartition("note that ")[2])[:7]
    for at, word in enumerate(found):
        if at and word in ("about", "for", "to", "of", "with", "on", "and", "regarding"):
            break
        if word in BY_NOUN and not {"confirmation", "email", "form", "label", "instructions", "policy", "link"} & {
            *found[at + 1 : at + 2]
        }:
            return BY_NOUN[word]
    return None
