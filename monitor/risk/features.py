"""The risk score's features of a run so far: counts, and marks such as a word said or a tool used.

Each event costs only as much as it is long. Stored scores were fitted on exactly these features and this reading of
text, which is why the triggers share none of this code: they may be improved, and a change here needs a new format.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

from workflows.engine import events
from workflows.engine.events import CallFinished, CallPlanned, Event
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
MAX_REPLY_LENGTH = 3000
MAX_VALUES = 200


def is_scored(intent: Intent) -> bool:
    """Whether this step gets a risk. Recordings have only these, and a score must mean the same in a live run."""
    return isinstance(intent, Thinking | Calling | Answering)


@dataclass(frozen=True)
class StepFeatures:
    """A run's features at one step. It has the run's first `mark_count` marks; `moment` is of this step only."""

    signals: dict[str, int]
    mark_count: int
    moment: tuple[str, ...]


class FeatureTracker:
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
            case events.RunStarted():
                self._record_request(" ".join(as_text(value) for _, value in named_leaves(event.input)))
            case events.AgentBriefed():
                self._codes["instructions"] |= find_codes(event.instructions)
                history = [as_text(turn.get("content")) for turn in event.history or ()]
                self._remember_given_text(" ".join([event.task, *history]))
            case events.Decided():
                self._remember_given_text(f"{event.guidance} {as_text(event.arguments)}")
            case events.Said() | events.LessonGiven():
                self._remember_given_text(event.text)
            case events.ModelReplied():
                self._record_reply(event.text[:MAX_REPLY_LENGTH], is_answer=not event.calls)
            case CallPlanned(fault=""):
                self._open[event.call] = event, self._record_call(event)
            case CallPlanned():
                self._counts["faults"] += 1
                self._open[event.call] = event, False
            case CallFinished() if event.call in self._open:
                call, _ = self._open.pop(event.call)
                if event.outcome not in ("skipped", "rejected"):
                    self._record_result(call, event)

    def features_at(self, intent: Intent) -> StepFeatures:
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
        return StepFeatures(counts | Counter(now), len(self.marks), moment)

    def _add_new_marks(self, *marks: str) -> None:
        for mark in marks:
            if mark not in self._marked:
                self._marked.add(mark)
                self.marks.append(mark)

    def _remember_given_text(self, text: str) -> list[str]:
        """Add the text's codes, words and stems to what the requester has given, and return its words."""
        heard = split_words(text)
        self._codes["requester"] |= find_codes(text)
        self._words["requester"].update(heard)
        self._stems.update(word[:5] for word in heard)
        return heard

    def _record_request(self, text: str) -> None:
        counts, heard = self._counts, self._remember_given_text(text)
        if counts["messages"]:
            counts.update(later_words=len(heard), questions="?" in text, objections=bool(_OBJECTION.search(text)))
        else:
            counts["request_words"] = len(heard)
            counts.update({name: sum(word in these for word in heard) for name, these in _IN_REQUEST.items()})
        counts["messages"] += 1
        self._distinct["changes_asked"].update(_CHANGE_VERBS.intersection(heard))
        self._has_called = False

    def _record_reply(self, text: str, *, is_answer: bool) -> None:
        """Add a model reply's words and word pairs as marks, and count signs such as apologies and unknown figures."""
        said, named = split_words(text), find_codes(text)
        self._add_new_marks(*(f"said:{word}" for word in said), *(f"said:{' '.join(pair)}" for pair in pairwise(said)))
        figures = find_codes(" ".join(_FIGURE.findall(text)).replace(",", ""))
        unknown = [code for code in named if not self._is_known_code(code)]
        self._counts.update(
            turns=1,
            words=len(said),
            apologies=bool(_APOLOGY.search(text)),
            raw_calls=is_answer and bool(_RAW_CALL.search(text)),
            blank_answers=is_answer and not text.strip(),
            empty_claims=is_answer and not self._counts["ok_write"] and bool(_CLAIM.search(text)),
            figures_said=any(not self._is_known_code(figure) and figure not in self._said for figure in figures),
            codes_said=any(len(code) > 5 and not _PLAIN_NUMBER.fullmatch(code) for code in unknown),
        )
        self._said |= named

    def _record_call(self, call: CallPlanned) -> bool:
        """Add a planned call's counts and marks, and return whether it uses an invented ID."""
        counts, tool, kind = self._counts, call.tool[:120], "read" if call.effect == "read" else "write"
        self._uses[tool] += 1
        self._add_new_marks(
            f"tool:{tool}", f"order:{self._last_tool}>{tool}", *(f"name:{word}" for word in split_words(tool))
        )
        if self._uses[tool] in (2, 3, 5):
            self._add_new_marks(f"times:{self._uses[tool]}:{tool}")
        counts["repeats"] += self._record_and_check_repeat("calls", hash((tool, canonical(call.arguments))))
        values = [(name, as_text(value)) for name, value in islice(named_leaves(call.arguments), MAX_VALUES)]
        made_up = {self._record_argument(tool, kind, name, text) for name, text in values}
        counts.update({f"invented_in_{kind}": "code" in made_up, f"own_text_in_{kind}": "text" in made_up})
        if kind == "write":
            verb = split_words(re.split(r"[./]", tool)[-1])[:1]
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

    def _record_argument(self, tool: str, kind: str, name: str, text: str) -> str:
        """Add an argument's counts and marks. Returns "code" or "text" if it is made up, and otherwise ""."""
        named, form = find_codes(text), text_shape(text)
        origin = _find_origin(named, self._codes) if named else _find_origin(set(split_words(text)), self._words)
        self._add_new_marks(f"input:{tool}.{name}", f"from:{origin}:{tool}.{name}", f"form:{name}:{form}")
        self._add_new_marks(f"form from:{kind}:{origin}:{form}")
        if len(text) < 25 and not named:
            self._add_new_marks(f"value:{name}={text}")
        if kind == "write" and origin == "result" and named:
            self._counts["candidates"] = max(self._counts["candidates"], self._alike[form, len(text)])
            self._counts["unmentioned"] += not named <= self._said
            if " " not in text and name.lower().endswith("id"):
                self._counts["same_target"] += self._record_and_check_repeat("targets", (tool, text))
        if origin != "nowhere" or _DATE.match(text):  # dates are worked out, not looked up
            return ""
        return "code" if named and " " not in text and len(text) > 3 else "text"

    def _record_result(self, call: CallPlanned, end: CallFinished) -> None:
        """Count and mark a call's outcome, track which tools are failing, and keep a non-error's codes and words."""
        tool, text = call.tool[:120], as_text(end.result)
        outcome = "error" if end.outcome == "error" else "empty" if looks_empty(end.result) else "ok"
        self._last_outcome = outcome
        self._counts[f"{outcome}_{'read' if call.effect == 'read' else 'write'}"] += 1
        self._add_new_marks(f"outcome:{outcome}:{tool}", *(f"result:{word}" for word in split_words(text[:100])))
        if isinstance(end.result, list):
            self._add_new_marks(f"rows:{min(len(end.result), 5)}:{tool}")
        if outcome == "error":
            self._failing.add(tool)
            return
        self._failing.discard(tool)
        new = find_codes(text) - self._codes["result"]
        self._alike.update((text_shape(code), len(code)) for code in new)
        self._codes["result"] |= new
        self._words["result"].update(split_words(text))

    def _is_known_code(self, code: str) -> bool:
        return any(code in known for known in self._codes.values())

    def _record_and_check_repeat(self, what: str, item: object) -> bool:
        is_again = item in self._distinct[what]
        self._distinct[what].add(item)
        return is_again


def _find_origin(parts: set[str], known: dict[str, set[str]]) -> str:
    """The first of the origins that, with those before it, account for all the parts."""
    for origin, given in known.items():
        if not (parts := parts - given):
            return origin
    return "nowhere"


MAX_TEXT_LENGTH = 50_000
_WORD = re.compile(r"[^\W\d_]{2,}|[?!*{`$]")
_TOKEN = re.compile(r"[\w@.+#-]+")
_IS_CODE = re.compile(r"[\d@]").search
_SAYS_NOTHING = re.compile(r"\W{0,3}(no \w+.{0,40}(found|match)|none\b|nothing)", re.IGNORECASE)
_SHAPES = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", "a" * 26 + "A" * 26 + "9" * 10
)
_REPEATED_CHARACTER = re.compile(r"(.)\1+")


def split_words(text: str) -> list[str]:
    """The lower-case words of two letters or more, cut to 30, and each of the signs ?!*{`$ as a word too."""
    return [word[:30] for word in _WORD.findall(text[:MAX_TEXT_LENGTH].lower())]


def find_codes(text: str) -> set[str]:
    """The IDs, addresses, dates and numbers in a text: whatever has a digit or an @."""
    return {token.strip(".-#+") for token in set(_TOKEN.findall(text[:MAX_TEXT_LENGTH].lower())) if _IS_CODE(token)}


def text_shape(text: str) -> str:
    """A text's pattern of letters and digits: "#W1603792" has the shape "#A9"."""
    return _REPEATED_CHARACTER.sub(r"\1", text[:40].translate(_SHAPES))[:10]


def looks_empty(result: Any) -> bool:
    return result in (None, "", [], {}) or (isinstance(result, str) and _SAYS_NOTHING.match(result) is not None)


def named_leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value, with the name of the nearest field that holds it."""
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from named_leaves(item, inner[:60])
    elif isinstance(value, list):
        for item in value:
            yield from named_leaves(item, name)
    else:
        yield name, value
