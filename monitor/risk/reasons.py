"""Why a score is high, in plain words, with a sentence for each signal. It quotes only the run being scored."""

from collections.abc import Iterator, Sequence

from monitor.risk.features import StepFeatures
from monitor.risk.score import Scorer
from workflows.lib.values import in_words

# What the risk score counts. The keys are stored in fitted scores. More of any of them never lowers the risk.
SIGNALS = {
    "turns": "it has taken many turns ({n})",
    "words": "the agent has written a lot ({n} words)",
    "messages": "the requester has written many times ({n})",
    "later_words": "the requester has had to explain a lot ({n} words)",
    "questions": "the requester has asked back ({n}×)",
    "objections": "the requester has objected or changed their mind ({n}×)",
    "request_words": "the request is long ({n} words)",
    "request_conditions": "the request depends on a condition",
    "request_everything": "the request is about all or every one of something",
    "request_parts": "the request has several parts",
    "changes_asked": "the requester asks for changes ({n} kinds)",
    "apologies": "the agent has apologised or given up ({n}×)",
    "raw_calls": "the agent wrote a call as text instead of making it",
    "blank_answers": "the agent gave an empty answer",
    "empty_claims": "the agent says that it did something, with nothing changed",
    "figures_said": "the agent gave figures that it had not been given ({n}×)",
    "codes_said": "the agent named IDs that it had not been given ({n}×)",
    "faults": "the agent made calls that were not valid ({n})",
    "repeats": "the agent has repeated calls ({n})",
    "reads": "it has made many look-ups ({n})",
    "writes": "it makes changes ({n})",
    "write_tools": "it makes changes of several kinds ({n})",
    "write_values": "its changes have many values ({n})",
    "same_target": "it changes the same thing again",
    "candidates": "it picked from many like IDs ({n})",
    "unmentioned": "a change uses values that the agent never mentioned ({n})",
    "unasked_writes": "it makes a kind of change that the requester did not name",
    "blind_writes": "it changes something before looking anything up",
    "writes_after_nothing": "it changes something straight after a failed or empty call",
    "invented_in_read": "a look-up uses an ID or address that came from nowhere",
    "invented_in_write": "changes use IDs or addresses that came from nowhere ({n})",
    "has_invented": "a change uses an ID or address that came from nowhere",
    "inventing": "the change it is about to make uses an ID or address that came from nowhere",
    "own_text_in_read": "a look-up uses words that came from nowhere",
    "own_text_in_write": "changes use words that came from nowhere ({n})",
    "has_own_text": "a change uses words that came from nowhere",
    "empty_read": "look-ups found nothing ({n})",
    "error_read": "look-ups failed ({n})",
    "error_write": "changes failed ({n})",
    "failing_tools": "errors have not been put right ({n})",
    "found_nothing": "no look-up has found anything",
    "answer_without_call": "it answers without having used a tool",
    "answer_without_write": "it answers without having changed anything",
    "answer_after_nothing": "it answers straight after a failed or empty call",
}


MAX_REASONS = 3
SIGNAL_GROUPS = {
    "invented_in_write": "inventing",
    "has_invented": "inventing",
    "has_own_text": "own_text_in_write",
    "write_tools": "writes",
}
_ORIGINS = {"requester": "the requester", "result": "a tool", "instructions": "its instructions", "nowhere": "nowhere"}
_OUTCOMES = {"ok": "answered", "empty": "found nothing", "error": "failed"}


def top_risk_reasons(scorer: Scorer, marks: Sequence[str], features: StepFeatures) -> list[str]:
    """What adds most to the score, in words, the greatest first. The scorer must have just scored this step."""
    marks = marks[: features.mark_count]
    parts = [*_signal_reasons(scorer, features), *_mark_reasons(scorer, marks), _moment_reason(scorer, features)]
    return [words for amount, words in sorted(parts, reverse=True)[:MAX_REASONS] if amount > 0 and words]


def _signal_reasons(scorer: Scorer, features: StepFeatures) -> Iterator[tuple[float, str]]:
    """Yield (contribution to the score, sentence) for each group of counted signals."""
    grouped: dict[str, list[tuple[float, str]]] = {}
    for name in scorer.weights.signals.keys() & SIGNALS.keys():
        if count := features.signals.get(name, 0):
            part = scorer.signal_contribution(name, features), SIGNALS[name].format(n=f"{count:,}")
            grouped.setdefault(SIGNAL_GROUPS.get(name, name), []).append(part)
    for parts in grouped.values():
        yield sum(amount for amount, _ in parts), max(parts)[1]


def _mark_reasons(scorer: Scorer, marks: Sequence[str]) -> Iterator[tuple[float, str]]:
    """Yield (contribution to the score, sentence) for the agent's wording, and for its calls."""
    known, scale = scorer.weights.marks, scorer.mark_scale
    split = ((known[mark][0] * scale, mark.partition(":")) for mark in marks if mark in known)
    weighed = sorted(((amount, kind, text) for amount, (kind, _, text) in split), reverse=True)
    if said := [(amount, text) for amount, kind, text in weighed if kind == "said"]:
        shown = ", ".join([f"“{text}”" for amount, text in said if amount > 0 and text[0].isalpha()][:3])
        yield sum(amount for amount, _ in said), shown and f"the agent's wording is like that of failed runs ({shown})"
    done = [(amount, describe_mark(kind, text)) for amount, kind, text in weighed if kind != "said"]
    example = next((f": {words}" for amount, words in done if amount > 0 and words), "")
    yield sum(amount for amount, _ in done), f"its calls are like those of failed runs{example}"


def describe_mark(kind: str, text: str) -> str:
    """A mark, such as kind "tool" and text "refund", as a phrase for people; "" if its kind has none."""
    first, _, rest = text.partition(":")
    match kind:
        case "tool":
            return f"it uses {_quote_tool(text)}"
        case "times":
            return f"it uses {_quote_tool(rest)} {first} times or more"
        case "outcome":
            return f"{_quote_tool(rest)} {_OUTCOMES[first]}"
        case "from":
            tool, _, name = rest.rpartition(".")
            return f"“{in_words(name)}” in {_quote_tool(tool)} came from {_ORIGINS[first]}"
        case "order":
            before, _, tool = text.partition(">")
            return f"it uses {_quote_tool(tool)} {f'after {_quote_tool(before)}' if before else 'first'}"
    return ""


def _moment_reason(scorer: Scorer, features: StepFeatures) -> tuple[float, str]:
    """The contribution to the score of the kind of step that the run is at, and a sentence for it."""
    amount, (kind, detail, *_) = scorer.moment_contribution(features), features.moment
    tool = detail.partition(":")[2]
    if kind == "answer":
        when = f"after {_quote_tool(tool)}" if tool else "before any call"
        return amount, f"runs that answer {when} have often failed"
    if kind == "turn":
        return amount, "runs have often failed from here"
    return amount, f"runs that use {_quote_tool(tool)} have often failed"


def _quote_tool(name: str) -> str:
    return f"“{in_words(name)}”"
