"""How sure an answer is: the marker in which a model says so, and how far the run's steps bear that out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from workflows.engine.state import Call
from workflows.lib.grounds.figures import FIGURE, Numbers, figures_in, readings
from workflows.lib.grounds.leaves import nodes
from workflows.lib.grounds.names import EMAIL, names_in, plain, tokens_in
from workflows.lib.terms import terms_of
from workflows.lib.values import in_words, key_of, shorten

Level = Literal["verified", "likely", "guess"]
LEVELS: tuple[Level, ...] = ("verified", "likely", "guess")
MOST_VALUES, MOST_TEXT, LONGEST_ANSWER = 100_000, 1_000_000, 50_000
_MARKER = re.compile(
    r"[ \t]?[*`_]{0,2}\[ ?(?:(?:level|confidence): ?)?(verified|likely|guess)"
    r" ?(?:[:,;–—-]([^\]\n]{0,400}))?\](?!\()[*`_]{0,2}",
    re.IGNORECASE | re.ASCII,
)
_NUMBERED_LINE = re.compile(r"^[ \t]{0,8}\d{1,2}[.)] ", re.MULTILINE)
_WITH_UNIT = re.compile(FIGURE.pattern + r"[^\W\d]*")


@dataclass(frozen=True)
class Claim:
    level: Level
    cited: tuple[str, ...] = ()


def without_markers(text: str) -> str:
    while (shorter := _MARKER.sub("", text)) != text:
        text = shorter.strip()
    return text


def claim_in(text: str) -> Claim | None:
    """Of several markers, the least sure counts."""
    if not (found := _MARKER.findall(text)):
        return None
    said = {level.lower() for level, _ in found}
    cited = (name.strip(" `\"'") for _, names in found for name in re.split(r"[,;]| and ", names))
    return Claim(next(one for one in reversed(LEVELS) if one in said), tuple(dict.fromkeys(filter(None, cited))))


def assess(answer: str, claim: Claim, calls: Sequence[Call], given: Sequence[Any]) -> tuple[Level, str]:
    """The level that stands, and why if it is lower than claimed. `given` is all that people told the agent."""
    if claim.level == "guess":
        return "guess", ""
    cited: list[Call] = []
    for name in claim.cited if claim.level == "verified" else ():
        meant = [call for call in calls if _is_named(call, name)]
        if not (worked := [call for call in meant if _worked(call)]):
            fault = "did not succeed" if meant else "was never used"
            return "guess", f"it cites “{shorten(in_words(name), 60)}”, which {fault}"
        cited += worked
    everything = _Source([given, [_shown_by(call) for call in calls if _worked(call)]])
    if missing := everything.lacks(answer, may_follow=True):
        return "guess", f"nothing in the run shows {_listed(missing)}"
    if claim.level == "likely":
        return "likely", ""
    if not cited:
        return "likely", "it cites no step"
    shown = _Source([_shown_by(call) for call in cited])
    # What was looked up is seldom repeated in the result. It cannot be made up, since `everything` has it.
    if missing := _Source([shown.text, [call.plan.arguments for call in cited]], shown.counts).lacks(answer):
        return "likely", f"the steps that it cites do not show {_listed(missing)}"
    if all(call.plan.effect == "read" for call in cited) and not shown.is_echoed_in(answer):
        return "likely", "it repeats nothing from the steps that it cites"
    return "verified", ""


class _Source:
    def __init__(self, value: Any, counts: Sequence[int] = ()) -> None:
        parts = [one for _, one in islice(nodes(value), MOST_VALUES)]
        values = (str(one) for one in parts if one is not None and not isinstance(one, dict | list))
        self.text = plain("\n".join(dict.fromkeys(values))[:MOST_TEXT])
        self.counts = [*counts, *(len(one) * 100 for path, one in nodes(value) if path and isinstance(one, list))]

    def lacks(self, answer: str, *, may_follow: bool = False) -> list[str]:
        """Its figures, IDs and addresses that are not here. With `may_follow`, simple sums and products are."""
        answer, numbers = _NUMBERED_LINE.sub("", plain(answer[:LONGEST_ANSWER])), Numbers()
        # A date is often written out, so the parts of one count by themselves.
        stamps = re.findall(r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d))?", self.text)
        parts = [int(part) for stamp in stamps for part in stamp if part]
        names = names_in(self.text) | {*map(str, parts)} | {"".join(stamp[:3]) for stamp in stamps}
        numbers.add([*self.counts, *(part * 100 for part in parts), *figures_in(self.text)])
        missing = [one for one in EMAIL.findall(answer) if one.casefold() not in names]
        answer = EMAIL.sub(" ", answer)
        backed: list[int] = []
        for found in FIGURE.finditer(answer):
            ways = [
                one for one in readings(found) if one in numbers.given or (may_follow and numbers.backs(one, backed))
            ]
            backed += ways[:1]
            if not ways and not names.issuperset(tokens_in(found[0])):
                missing.append(found[0])
        for word in _WITH_UNIT.sub(" ", answer).split():
            if any(re.search(r"\d", token) and token not in names for token in tokens_in(word)):
                missing.append(word.strip(".,;:!?()*\"'"))
        return list(dict.fromkeys(missing))

    def is_echoed_in(self, answer: str) -> bool:
        return not set(terms_of(answer[:LONGEST_ANSWER])).isdisjoint(terms_of(self.text))


def _is_named(call: Call, name: str) -> bool:
    return name == call.plan.call or key_of(name.removeprefix("functions.")) == key_of(call.plan.tool)


def _worked(call: Call) -> bool:
    """A skill's own tool only echoes the agent, unless a person answered it or it made calls of its own."""
    outcome = call.end and call.end.outcome
    return outcome == "supplied" or (outcome == "ok" and (not call.plan.skill or bool(call.inner)))


def _shown_by(call: Call) -> Any:
    assert call.end
    return {"result": call.end.result, "done": call.plan.arguments if call.plan.effect != "read" else None}


def _listed(missing: list[str]) -> str:
    return ", ".join(f"“{shorten(one, 40)}”" for one in missing[:3]) + (" and more" if missing[3:] else "")
