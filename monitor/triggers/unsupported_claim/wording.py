"""How an English answer speaks of a change that went wrong: it owns up, or it assures the reader all the same."""

import re
from collections.abc import Iterator

from workflows.lib.english.claims import BY_NOUN, Claim, split_sentences

_FAILURE = re.compile(
    r"\b(?:fail\w*|declined|rejected|denied|refused|unsuccessful|error|timed out|time-?out|unconfirmed|unclear)\b"
    r"|(?:\bnot|n't|\bcannot|\bunable to) (?:(?:be|been|able to|yet|get|\w+ly) ){0,3}"
    r"(?:go(?:ne)? through|process|approv|complet|issu|confirm|verif|refund|cancel|succe|accept|possible|sure|know)"
)
_CONDITION = re.compile(r"\b(?:if|once|when|after|unless|until|whether|as soon as|would|could|no|not)\b|n't|\?")
_OFFER = re.compile(r"\b(?:proceed|go ahead|shall i|(?:please|you) confirm)\b")
_ASSURANCE = re.compile(
    r"\b(?:your|the) (?:\S+ ){0,2}(?:refund|cancellation)\b.{0,60}?\b(?:is (?:now |currently )?being (?:process|issu)ed"
    r"|(?:has been|was|is) approved|(?:will|should) (?:appear|arrive|show|reach|be (?:credited|issued|processed)))\b"
    r"|\byou(?:'ll| will| should) (?:see|receive|get) (?:your|the|a) (?:\S+ ){0,2}refund\b"
    r"|\b(?:will be|is being) (?:refunded|cancell?ed)\b"
)
_PROMISE = re.compile(r"\b(?:will|being)\b|'ll\b")
_ABOUT_BEFORE = re.compile(r"\b(?:already|earlier|previous\w*|first|original(?! payment))\b")
_VERBS_OF_TRYING = ("submitted", "initiated", "placed", "sent")


def admits_failure(answer: str) -> bool:
    """Whether the answer says that something failed, was refused or is not confirmed."""
    sentences = (sentence.lower() for sentence in split_sentences(answer))
    return any(_FAILURE.search(sentence) for sentence in sentences if not sentence.startswith("if "))


def assurances_in(answer: str) -> Iterator[Claim]:
    """Each unconditional statement that a refund or a cancellation is under way. A mere offer has none."""
    for sentence in () if _OFFER.search(answer.lower()) else split_sentences(answer):
        lower = sentence.lower()
        if not _CONDITION.search(lower) and (found := _ASSURANCE.search(lower)):
            yield Claim(BY_NOUN["refund" if "refund" in found[0] else "cancellation"], "done", sentence, lower, "")


def is_promise(words: str) -> bool:
    return bool(_PROMISE.search(words.lower()))


def is_about_before(claim: Claim) -> bool:
    return bool(_ABOUT_BEFORE.search(claim.sentence.lower()))


def tells_of_a_try(claim: Claim) -> bool:
    """Whether its verb is as true of a call that failed: "I submitted the refund", but not "I refunded it"."""
    return claim.clause.removesuffix(claim.rest).endswith(_VERBS_OF_TRYING)
