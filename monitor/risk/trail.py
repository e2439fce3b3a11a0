"""What the risk score knows of a run so far: counts, and marks such as a word said or a tool used.

Each event costs only as much as it is long. Stored scores were fitted on exactly these counts and marks, which is why
the triggers share none of this code: they may be improved, and a change here needs a new format.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from monitor.risk.text import codes, is_nothing, leaves, shape, words
from workflows.engine.events import (
    AgentBriefed,
    CallFinished,
    CallPlanned,
    Decided,
    Event,
    LessonGiven,
    ModelReplied,
    RunStarted,
    Said,
)
from workflows.engine.guard import Answering, Calling, Intent, Thinking
from workflows.lib.values import as_text, canonical

_CHANGES = (
    "activate add append apply approve archive assign book buy cancel change charge clear close commit create "
    "deactivate delete deploy disable edit enable exchange forward grant insert invite make mark merge modify move "
    "notify patch pay place post publish purchase push put refund register reject remove rename reply reserve reset "
    "restart resume return revoke save schedule send set submit suspend toggle transfer update upload write"
)
_CHANGE_VERBS = frozenset(_CHANGES.split())
_IN_REQUEST = {
    "request_conditions": {"if", "unless", "otherwise", "else"},
    "request_everything": {"all", "every", "each", "any"},
    "request_parts": {"and", "also", "then"},
}
_OBJECTION = re.compile(r"\b(actually|instead|wrong|no,|but|however|wait|mistake|still)\b", re.IGNORECASE)
_APOLOGY = re.compile(r"\b(sorry|apolog\w+|unfortunately|unable|cannot|can't|couldn't|mistake)\b", re.IGNORECASE)
_CLAIM = re.compile(r"\b(ha(ve|s) been|i('ve| have)|successfully) (\w+ly )?\w+(ed|nt)\b", re.IGNORECASE)
_RAW_CALL = re.compile(r'\{\s*"\w+"\s*:')
_FIGURE = re.compile(r"\d[\d,]{0,20}\.\d+|\$\d[\d,]*")
_PLAIN_NUMBER = re.compile(r"[\d.:-]+")
_DATE = re.compile(r"\d{4}-\d\d")
LONGEST_REPLY = 3000
MOST_VALUES = 200


def is_scored(intent: Intent) -> bool:
    """Recordings have only these, and a score must mean the same in a live run."""
    return isinstance(intent, Thinking | Calling | Answering)


@dataclass(frozen=True)
class Look:
    """A run at one step. It has the first `marks` of the trail's marks; `moment` is true of this step only."""

    signals: dict[str, int]
    marks: int
    moment: tuple[str, ...]


class Trail:
    def __init__(self) -> None:
        self.marks: list[str] = []
        self._marked: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._codes: dict[str, set[str]] = {"requester": set(), "result": set(), "instructions": set()}
        self._words: dict[str, set[str]] = {"requester": set(), "result": set()}
        self._stems: set[str] = set()
        self._said: set[str] = set()
        self._alike: Counter[tuple[str, int]] = Counter()
        self._uses: Counter[str] = Counter()
        self._distinct: dict[str, set[object]] = {name: set() for name in ("calls", "targets", "changes_asked")}
        self._write_tools: set[str] = set()
        self._failing: set[str] = set()
        self._open: dict[str, tuple[CallPlanned, bool]] = {}  # and whether it has an invented ID
        self._last_tool, self._last_outcome, self._has_called = "", "none", False

    def observe(self, event: Event) -> None:
        match event:
            case RunStarted():
                self._hear(" ".join(as_text(value) for _, value in leaves(event.input)))
            case AgentBriefed():
                self._codes["instructions"] |= codes(event.instructions)
                self._learn(" ".join([event.task, *(as_text(one.get("content")) for one in event.history or ())]))
            case Decided():
                self._learn(f"{event.guidance} {as_text(event.arguments)}")
            case Said() | LessonGiven():
                self._learn(event.text)
            case ModelReplied():
                self._read_reply(event.text[:LONGEST_REPLY], is_answer=not event.calls)
            case CallPlanned(fault=""):
                self._open[event.call] = event, self._read_call(event)
            case CallPlanned():
                self._counts["faults"] += 1
                self._open[event.call] = event, False
            case CallFinished() if event.call in self._open:
                call, _ = self._open.pop(event.call)
                if event.outcome not in ("skipped", "rejected"):
                    self._read_result(call, event)

    def look(self, intent: Intent) -> Look:
        counts, last = self._counts, self._last_outcome
        now = {
            "failing_tools": len(self._failing),
            "write_tools": len(self._write_tools),
            "changes_asked": len(self._distinct["changes_asked"]),
            "found_nothing": int(bool(counts["empty_read"] + counts["error_read"]) and not counts["ok_read"]),
            "has_invented": min(counts["invented_in_write"], 1),
            "has_own_text": min(counts["own_text_in_write"], 1),
        }
        moment: tuple[str, ...]
        match intent:
            case Calling(call):
                is_write = call.effect != "read"
                now["inventing"] = int(is_write and self._open.get(call.call, (call, False))[1])
                moment = ("write" if is_write else "read", f"call:{call.tool[:120]}")
            case Answering():
                now["answer_without_call"] = int(not counts["reads"] + counts["writes"])
                now["answer_without_write"] = int(not counts["writes"])
                now["answer_after_nothing"] = int(last in ("error", "empty"))
                writes = min(counts["writes"], 2)
                moment = ("answer", f"answer after:{self._last_tool}", f"answer on:{last}", f"answer with:{writes}")
            case _:
                moment = ("turn", f"turn on:{last if self._has_called else 'message'}")
        return Look(counts | Counter(now), len(self.marks), moment)

    def _mark(self, *marks: str) -> None:
        for mark in marks:
            if mark not in self._marked:
                self._marked.add(mark)
                self.marks.append(mark)

    def _learn(self, text: str) -> list[str]:
        heard = words(text)
        self._codes["requester"] |= codes(text)
        self._words["requester"].update(heard)
        self._stems.update(word[:5] for word in heard)
        return heard

    def _hear(self, text: str) -> None:
        counts, heard = self._counts, self._learn(text)
        if counts["messages"]:
            counts.update(later_words=len(heard), questions="?" in text, objections=bool(_OBJECTION.search(text)))
        else:
            counts["request_words"] = len(heard)
            counts.update({name: sum(word in these for word in heard) for name, these in _IN_REQUEST.items()})
        counts["messages"] += 1
        self._distinct["changes_asked"].update(_CHANGE_VERBS.intersection(heard))
        self._has_called = False

    def _read_reply(self, text: str, *, is_answer: bool) -> None:
        said, named = words(text), codes(text)
        self._mark(*(f"said:{word}" for word in said), *(f"said:{one} {other}" for one, other in pairwise(said)))
        figures = codes(" ".join(_FIGURE.findall(text)).replace(",", ""))
        self._counts.update(
            turns=1,
            words=len(said),
            apologies=bool(_APOLOGY.search(text)),
            raw_calls=is_answer and bool(_RAW_CALL.search(text)),
            blank_answers=is_answer and not text.strip(),
            empty_claims=is_answer and not self._counts["ok_write"] and bool(_CLAIM.search(text)),
            figures_said=any(not self._is_known(one) and one not in self._said for one in figures),
            codes_said=any(len(one) > 5 and not (self._is_known(one) or _PLAIN_NUMBER.fullmatch(one)) for one in named),
        )
        self._said |= named

    def _read_call(self, call: CallPlanned) -> bool:
        counts, tool, kind = self._counts, call.tool[:120], "read" if call.effect == "read" else "write"
        self._uses[tool] += 1
        self._mark(f"tool:{tool}", f"order:{self._last_tool}>{tool}", *(f"name:{word}" for word in words(tool)))
        if self._uses[tool] in (2, 3, 5):
            self._mark(f"times:{self._uses[tool]}:{tool}")
        counts["repeats"] += self._is_again("calls", hash((tool, canonical(call.arguments))))
        values = [
            (name, as_text(value)) for (name, value), _ in zip(leaves(call.arguments), range(MOST_VALUES), strict=False)
        ]
        made_up = {self._read_value(tool, kind, name, text) for name, text in values}
        counts.update({f"invented_in_{kind}": "code" in made_up, f"own_text_in_{kind}": "text" in made_up})
        if kind == "write":
            verb = words(re.split(r"[./]", tool)[-1])[:1]
            counts.update(
                write_values=len(values),
                unasked_writes=not any(word[:5] in self._stems for word in verb),
                blind_writes=not counts["reads"],
                writes_after_nothing=self._last_outcome in ("error", "empty"),
            )
            self._write_tools.add(tool)
        counts[f"{kind}s"] += 1
        self._last_tool, self._has_called = tool, True
        return "code" in made_up

    def _read_value(self, tool: str, kind: str, name: str, text: str) -> str:
        """Whether it is a made-up "code", made-up "text", or neither."""
        named, form = codes(text), shape(text)
        origin = _origin(named, self._codes) if named else _origin(set(words(text)), self._words)
        self._mark(f"input:{tool}.{name}", f"from:{origin}:{tool}.{name}", f"form:{name}:{form}")
        self._mark(f"form from:{kind}:{origin}:{form}")
        if len(text) < 25 and not named:
            self._mark(f"value:{name}={text}")
        if kind == "write" and origin == "result" and named:
            self._counts["candidates"] = max(self._counts["candidates"], self._alike[form, len(text)])
            self._counts["unmentioned"] += not named <= self._said
            if " " not in text and name.lower().endswith("id"):
                self._counts["same_target"] += self._is_again("targets", (tool, text))
        if origin != "nowhere" or _DATE.match(text):  # dates are worked out, not looked up
            return ""
        return "code" if named and " " not in text and len(text) > 3 else "text"

    def _read_result(self, call: CallPlanned, end: CallFinished) -> None:
        tool, text = call.tool[:120], as_text(end.result)
        outcome = "error" if end.outcome == "error" else "empty" if is_nothing(end.result) else "ok"
        self._last_outcome = outcome
        self._counts[f"{outcome}_{'read' if call.effect == 'read' else 'write'}"] += 1
        self._mark(f"outcome:{outcome}:{tool}", *(f"result:{word}" for word in words(text[:100])))
        if isinstance(end.result, list):
            self._mark(f"rows:{min(len(end.result), 5)}:{tool}")
        if outcome == "error":
            self._failing.add(tool)
            return
        self._failing.discard(tool)
        new = codes(text) - self._codes["result"]
        self._alike.update((shape(one), len(one)) for one in new)
        self._codes["result"] |= new
        self._words["result"].update(words(text))

    def _is_known(self, code: str) -> bool:
        return any(code in known for known in self._codes.values())

    def _is_again(self, what: str, one: object) -> bool:
        is_again = one in self._distinct[what]
        self._distinct[what].add(one)
        return is_again


def _origin(parts: set[str], known: dict[str, set[str]]) -> str:
    """The first of the origins that, with those before it, account for all the parts."""
    for origin, given in known.items():
        if not (parts := parts - given):
            return origin
    return "nowhere"
