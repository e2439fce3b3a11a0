"""Finds where a text asks for, or promises, something that only a tool can do. English only, and sparing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from workflows.lib.english.claims import MAX_SCAN_LENGTH, split_sentences

_THE = r"(?:the|an?|my|our|your|their|his|her|its|this|that)"
_WHOM = r"(?:it|me|us|you|them|him|her)"
_SOME = rf"{_THE} (?:[\w'-]+ ){{0,2}}"
_TO = rf"(?:{_WHOM} |{_THE} \w+ )?"
# "Cancellation policy" and "refund amount" are no actions.
_ALONE = r"\b(?! (?:policy|amount|estimate|status|number|details|summary|template|draft|address)\b)"
_WORDING = {
    "refund": rf"refund (?:{_THE}|{_WHOM}|orders?)\b"
    rf"|(?:issue|give|process|make|send|grant) {_TO}(?:{_SOME})?refunds?{_ALONE}",
    "send": rf"(?:send|forward) {_TO}(?:{_SOME})?(?:e-?mails?|sms|text message|letter){_ALONE}"
    rf"|e-?mail (?:{_THE}|{_WHOM})\b",
    "cancel": rf"cancel (?:{_THE}|it|them|orders?)\b",
    "book": rf"(?:book|reserve) (?:{_THE}|{_WHOM})\b|schedule {_SOME}(?:meeting|call|appointment|visit)\b",
    "pay": rf"charge {_SOME}(?:card|customer|account)\b|(?:take|make) {_SOME}payment{_ALONE}"
    rf"|pay {_SOME}(?:invoice|bill)\b",
    "delete": rf"(?:delete|erase) {_SOME}(?:account|record|row|order|data|file)s?\b",
    "change": rf"(?:update|change|reset) {_SOME}(?:address|password|record|order|account|booking|subscription|row)s?\b",
    "create": rf"(?:create|open|file|raise) {_SOME}(?:ticket|account|record)s?\b",
}
_ACTION_PATTERNS = {action: re.compile(rf"\b(?:{wording})") for action, wording in _WORDING.items()}
_COMMAND = re.compile(
    r"(?:^\W*(?:\d+[.)] )?|[,;:] |\b(?:and|then|please) |\byou (?:can|may|should|must) |\b(?:can|could|would) you "
    r"|\b(?:make sure|be sure|remember|job is|(?:like|want|need) you) to )(?:(?:always|also|just|then|\w+ly) )?$"
)
_PROMISE = re.compile(r"\b(?:i|we)(?:'ll| will|(?:'m|'re| am| are) going to) (?:(?:also|now|\w+ly) )?$")
_DENIAL = re.compile(r"\b(?:not|never|cannot|unable|nobody|\w+n't)\b")
# In "tell them to log in and cancel the order" the action is someone else's.
_SOMEONE_ELSE = re.compile(
    r"\b(?:how|them|him|her|customers?|users?|requesters?|person|operator|colleague|team|wants?|asks?) to\b"
    r"|(?<!\byou )\b(?:can|may|will)\b(?! you)|\b(?:how|whether)\b|\b(?:as|of|into):|[\"“]"
)
_WANTS_REFUND = re.compile(rf"\bi(?: want| need| demand|'d like| would like) (?:{_SOME}refund{_ALONE}|my money back)")


@dataclass(frozen=True)
class ActionMention:
    action: str
    words: str


def requested_actions_in(text: str) -> Iterator[ActionMention]:
    for sentence in _lower_case_sentences(text):
        if (found := _WANTS_REFUND.search(sentence)) and not re.search(r"\bif\b", sentence[: found.start()]):
            yield ActionMention("refund", found[0])
        for action, before, words in _find_actions(sentence):
            # "If it cannot be repaired, refund it" denies something else.
            is_denied = _DENIAL.search(
                before.rpartition(", ")[2] if re.match(r"\W*(if|when|i|my|it|the) ", before) else before
            )
            if _COMMAND.search(before) and not is_denied and not _SOMEONE_ELSE.search(before):
                yield ActionMention(action, words)


def promised_actions_in(text: str) -> Iterator[ActionMention]:
    for sentence in _lower_case_sentences(text[:MAX_SCAN_LENGTH]):
        yield from (
            ActionMention(action, words) for action, before, words in _find_actions(sentence) if _PROMISE.search(before)
        )


def _lower_case_sentences(text: str) -> Iterator[str]:
    chunks = (text[at : at + MAX_SCAN_LENGTH] for at in range(0, len(text), MAX_SCAN_LENGTH))
    return (sentence.lower() for chunk in chunks for sentence in split_sentences(chunk))


def _find_actions(sentence: str) -> Iterator[tuple[str, str, str]]:
    """Each action that the sentence mentions, with the text before it and its own first words."""
    for action, wording in _ACTION_PATTERNS.items():
        for found in wording.finditer(sentence):
            words = re.match(r"(?:[^\s,;:.!?]+ ?){1,6}", sentence[found.start() :])
            yield action, sentence[: found.start()], words[0].strip() if words else found[0]
