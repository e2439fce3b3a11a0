"""What a score has learned, in plain words."""

import math
import re
from dataclasses import dataclass

from monitor.risk.reasons import SIGNAL_GROUPS, SIGNALS, describe_mark
from monitor.risk.score import RARITY_FLOOR, Weights

MAX_SIGNS = 6
MIN_STRENGTH = 0.01
_COUNT = re.compile(r" \(\{n\}[^)]*\)")


@dataclass(frozen=True)
class Sign:
    words: str
    strength: int  # in percent of the strongest


@dataclass(frozen=True)
class ScoreExplanation:
    signs: list[Sign]
    wording: list[str]


def explain_score(weights: Weights) -> ScoreExplanation:
    """The score's strongest signs and words. Strength is what one adds to a usual run on appearing or doubling."""
    grouped: dict[str, list[tuple[float, str]]] = {}
    for name in weights.signals.keys() & SIGNALS.keys():
        part = weights.signals[name][0] * math.log(2), _COUNT.sub("", SIGNALS[name])
        grouped.setdefault(SIGNAL_GROUPS.get(name, name), []).append(part)
    amounts = {max(parts)[1]: sum(amount for amount, _ in parts) for parts in grouped.values()}
    scale, said = 1 / math.sqrt((1 + RARITY_FLOOR) * weights.usual_rarity), []
    for mark, (weight, _) in weights.marks.items():
        kind, _colon, text = mark.partition(":")
        if kind == "said" and weight * scale >= MIN_STRENGTH and text.replace(" ", "").isalpha():
            said.append((weight, text))
        elif words := _describe_mark_or_blank(kind, text):
            amounts[words] = max(weight * scale, amounts.get(words, 0))
    strongest = sorted(((amount, words) for words, amount in amounts.items() if amount >= MIN_STRENGTH), reverse=True)
    signs = [Sign(words, round(100 * amount / strongest[0][0])) for amount, words in strongest[:MAX_SIGNS]]
    return ScoreExplanation(signs, [text for _, text in sorted(said, reverse=True)[:MAX_SIGNS]])


def _describe_mark_or_blank(kind: str, text: str) -> str:
    try:
        return describe_mark(kind, text)
    except KeyError:  # a score that came through the API may hold any mark
        return ""
