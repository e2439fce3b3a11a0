import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from workflows.lib.values import as_text, in_words, key_of

# Each line is words that models use for one another.
_SYNONYMS = [
    line.split()
    for line in (
        "start trigger begin webhook",
        "end finish stop",
        "ai_step llm prompt",
        "condition if branch",
        "classify classifier classification router",
        "extract extractor extraction",
        "for_each loop",
        "http http_request request api",
        "ask approval human",
        "notify email send_email",
        "wait delay",
        "instructions prompt system_prompt",
        "text task input",
        "classes categories labels",
        "kind type",
        "text string",
        "number integer float decimal",
        "yes_no boolean",
        "yes true",
        "no false else",
        "is equals",
        "is_not not_equals",
        "over greater_than",
        "under less_than",
        "blocks nodes steps",
        "links edges connections",
        "actions tools",
        "settings config",
        "from source",
        "to target",
    )
]
_NEGATION = re.compile(r"(?:^|_)(?:not?_|un)")


def normalise_name(name: Any) -> str:
    return key_of(in_words(as_text(name)[:200]))


def closest_name(wanted: Any, known: Iterable[str], labels: Mapping[str, str] | None = None) -> str | None:
    """The known name that was meant, if any, and never its negation. `labels` gives some of them a second name."""
    names = list(known)
    if (text := as_text(wanted)) in names:
        return text
    spellings = {normalise_name(label): name for name, label in (labels or {}).items() if name in names}
    spellings |= {normalise_name(name): name for name in names}
    if not (key := normalise_name(wanted)):
        return None
    synonyms = [word for words in _SYNONYMS if key in words for word in words]
    close = [
        word
        for word in get_close_matches(key, spellings, cutoff=0.8)
        if bool(_NEGATION.search(word)) == bool(_NEGATION.search(key)) and _digits(word) == _digits(key)
    ]
    return next((spellings[word] for word in (key, *synonyms, *close) if word in spellings), None)


def with_known_keys(given: Any, known: Iterable[str], labels: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Respell a dict's keys as the known names. An exact key wins over a near one, and any other is dropped."""
    names = list(known)
    if not isinstance(given, dict):
        return {}
    near = {closest_name(key, names, labels): value for key, value in given.items() if key not in names}
    return {name: value for name, value in (near | given).items() if name in names and value is not None}


def _digits(word: str) -> str:
    return re.sub(r"\D", "", word)
