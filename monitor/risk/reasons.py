"""Why a score is high, in plain words. It quotes only the run that is being scored."""

from collections.abc import Iterator, Sequence

from monitor.risk.score import Scorer
from monitor.risk.signals import SIGNALS
from monitor.risk.trail import Look
from workflows.lib.values import in_words

MOST_REASONS = 3
ONE_REASON = {
    "invented_in_write": "inventing",
    "has_invented": "inventing",
    "has_own_text": "own_text_in_write",
    "write_tools": "writes",
}
_ORIGINS = {"requester": "the requester", "result": "a tool", "instructions": "its instructions", "nowhere": "nowhere"}
_OUTCOMES = {"ok": "answered", "empty": "found nothing", "error": "failed"}


def reasons(scorer: Scorer, marks: Sequence[str], look: Look) -> list[str]:
    """What adds most to the score, the greatest first. The scorer must have just scored this look."""
    parts = [*_of_signals(scorer, look), *_of_marks(scorer, marks[: look.marks]), _of_moment(scorer, look)]
    return [words for amount, words in sorted(parts, reverse=True)[:MOST_REASONS] if amount > 0 and words]


def _of_signals(scorer: Scorer, look: Look) -> Iterator[tuple[float, str]]:
    grouped: dict[str, list[tuple[float, str]]] = {}
    for name in scorer.weights.signals.keys() & SIGNALS.keys():
        if count := look.signals.get(name, 0):
            part = scorer.of_signal(name, look), SIGNALS[name].format(n=f"{count:,}")
            grouped.setdefault(ONE_REASON.get(name, name), []).append(part)
    for parts in grouped.values():
        yield sum(amount for amount, _ in parts), max(parts)[1]


def _of_marks(scorer: Scorer, marks: Sequence[str]) -> Iterator[tuple[float, str]]:
    known, scale = scorer.weights.marks, scorer.mark_scale
    split = ((known[mark][0] * scale, mark.partition(":")) for mark in marks if mark in known)
    weighed = sorted(((amount, kind, text) for amount, (kind, _, text) in split), reverse=True)
    if said := [(amount, text) for amount, kind, text in weighed if kind == "said"]:
        shown = ", ".join([f"“{text}”" for amount, text in said if amount > 0 and text[0].isalpha()][:3])
        yield sum(amount for amount, _ in said), shown and f"the agent's wording is like that of failed runs ({shown})"
    done = [(amount, mark_in_words(kind, text)) for amount, kind, text in weighed if kind != "said"]
    example = next((f": {words}" for amount, words in done if amount > 0 and words), "")
    yield sum(amount for amount, _ in done), f"its calls are like those of failed runs{example}"


def mark_in_words(kind: str, text: str) -> str:
    first, _, rest = text.partition(":")
    match kind:
        case "tool":
            return f"it uses {_tool(text)}"
        case "times":
            return f"it uses {_tool(rest)} {first} times or more"
        case "outcome":
            return f"{_tool(rest)} {_OUTCOMES[first]}"
        case "from":
            tool, _, name = rest.rpartition(".")
            return f"“{in_words(name)}” in {_tool(tool)} came from {_ORIGINS[first]}"
        case "order":
            before, _, tool = text.partition(">")
            return f"it uses {_tool(tool)} {f'after {_tool(before)}' if before else 'first'}"
    return ""


def _of_moment(scorer: Scorer, look: Look) -> tuple[float, str]:
    amount, (kind, detail, *_) = scorer.of_moment(look), look.moment
    tool = detail.partition(":")[2]
    if kind == "answer":
        return amount, f"runs that answer {f'after {_tool(tool)}' if tool else 'before any call'} have often failed"
    return (
        amount,
        "runs have often failed from here" if kind == "turn" else f"runs that use {_tool(tool)} have often failed",
    )


def _tool(name: str) -> str:
    return f"“{in_words(name)}”"
