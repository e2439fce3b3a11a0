"""Stakes, reversibility and doubt decide who is asked, both when the agent asks and when it should have."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Literal

from workflows.agent.ask_person import ASK_WITH_A_GUESS, best_guess_of, hold_call
from workflows.agent.skills.base import Skill
from workflows.agent.skills.shared.earlier_turn import ASKED_REQUESTER
from workflows.agent.skills.shared.search_results import items_in
from workflows.engine import journal
from workflows.engine.active import ActiveRun
from workflows.engine.call import Call
from workflows.engine.events import CallFinished, SkillUsed
from workflows.engine.state import RunState
from workflows.engine.tool import Tool
from workflows.graph.settings import Settings, setting
from workflows.lib.grounding.leaves import leaves, name_words
from workflows.lib.grounding.names import normalize_unicode, tokens_in
from workflows.lib.references import fill
from workflows.lib.result import Result
from workflows.lib.terms import search_terms_in
from workflows.lib.values import Json, as_text, canonical, in_words, shorten
from workflows.models import Run

MAX_GUESSES = 3
MAX_MATCHES = 200
_IDENTIFYING = frozenset({"id", "number", "no", "key", "code", "ref", "reference", "sku", "email", "name"})
_ALL_OF_THEM = re.compile(r"\b(?:both|all (?:of )?(?:my|our|them)|each of|every one)\b", re.IGNORECASE)
_YES = re.compile(r"\W*(?:yes|yeah|yep|ok|okay|sure|correct|right|go ahead|please do)\b", re.IGNORECASE)
Doubt = Literal["little", "much"]
Course = Literal["go on", "ask the requester", "ask an operator"]
# (high stakes, can be undone) → with little doubt, with much doubt
WHOM_TO_ASK: dict[tuple[bool, bool], tuple[Course, Course]] = {
    (False, True): ("go on", "ask the requester"),
    (False, False): ("ask the requester", "ask an operator"),
    (True, True): ("ask the requester", "ask an operator"),
    (True, False): ("ask an operator", "ask an operator"),
}
_STAND_IN = "\0"


class KnowingWhenToAskSettings(Settings):
    knowing_when_to_ask: bool = setting(
        False,
        "Knowing when to ask",
        "When in doubt it goes on, asks the requester or asks an operator, depending on the stakes and on whether "
        "the tool is marked “Can be undone”.",
        cost="No extra request, and about 100 tokens a turn.",
    )


@dataclass(frozen=True)
class DoubtSign:
    """A reason to doubt a write. `pick` is a choice that the requester can confirm; with none, only staff can."""

    why: str
    pick: str = ""


class DoubtFinder:
    """Finds reasons to doubt a write, whether or not the agent has any. It reads each earlier call once."""

    def __init__(self, state: RunState, calls: Sequence[Call]) -> None:
        self._state, self._calls, self._read = state, calls, 0
        self._waiting: list[Call] = []
        self._matches: dict[str, tuple[str, list[Any], int]] = {}  # by a value that only one match has
        self._failed: dict[str, Call] = {}  # by tool
        self._replies: list[str] = []

    def signs_for(self, write: Call, task: str, guidance: str) -> list[DoubtSign]:
        """The reasons to doubt this write: a match that nobody named was picked, or a look-up failed."""
        unread, self._read = [*self._waiting, *self._calls[self._read :]], len(self._calls)
        self._waiting = [call for call in unread if call.end is None]
        for call in unread:
            self._take_in(call)
        failed = [
            DoubtSign(f"The look-up “{in_words(tool)}” (call {call.number}) failed, and has not worked since.")
            for tool, call in self._failed.items()
        ]
        return [*self._unnamed_picks(write, task, guidance), *failed[-3:]]

    def _take_in(self, call: Call) -> None:
        """Remember a finished call's matches, its failure, or the reply that a person gave to it."""
        plan, end = call.plan, call.end
        if end and end.outcome == "supplied":
            self._replies.append(as_text(end.result))
        if end is None or plan.effect != "read" or plan.skill or plan.fault:
            return
        if end.outcome == "error":
            self._failed[plan.tool] = call
        elif end.outcome in ("ok", "supplied"):
            # The same look-up through another tool makes up for it too.
            asked = canonical(plan.arguments)
            others = ((tool, failed) for tool, failed in self._failed.items() if tool != plan.tool)
            self._failed = {tool: failed for tool, failed in others if canonical(failed.plan.arguments) != asked}
            if len(items := (items_in(end.result) or [])[:MAX_MATCHES]) > 1:
                for place, own in enumerate(_unique_to_each([_identifiers(item) for item in items])):
                    self._matches |= dict.fromkeys(own, (plan.tool, items, place))

    def _unnamed_picks(self, write: Call, task: str, guidance: str) -> Iterator[DoubtSign]:
        """A sign for each argument that picks one of several matches, which nobody named or confirmed."""
        values = dict.fromkeys(as_text(value).strip() for _, value in leaves(write.plan.arguments))
        if not (picks := [value for value in values if value.casefold() in self._matches]):
            return
        history = self._state.history
        now = " \n".join([task, *(said.text for said in self._state.said), *self._replies, guidance])
        if _ALL_OF_THEM.search(now):
            return
        # "Not ticket 17" rules out 17, if the tool or one of its arguments is about tickets.
        nouns = [*name_words(write.plan.tool)[1:], *chain(*map(name_words, write.plan.arguments))]
        ruled_out = re.compile(rf"\b(?:not|except) (?:(?:{'|'.join(['the', 'my', *nouns])}) )?\S+", re.IGNORECASE)
        earlier = (as_text(message.get("content")) for message in history if message["role"] == "user")
        named = _naming_words(ruled_out.sub(" ", " \n".join([*earlier, now])))
        named -= _naming_words(" ".join(ruled_out.findall(now)))
        confirmed = _naming_words(as_text(history[-1].get("content"))) if history and _YES.match(task) else set()
        seen: set[tuple[int, int]] = set()
        for pick in picks:
            tool, items, place = self._matches[pick.casefold()]
            texts = (" \n".join(as_text(value) for _, value in leaves(item)) for item in items)
            own = _unique_to_each(list(map(_naming_words, texts)))
            is_confirmed = [at for at, words in enumerate(own) if words & confirmed] == [place]
            is_spelled_out = re.search(rf"(?<![\w-]){re.escape(pick)}(?![\w-])", ruled_out.sub(" ", now), re.I)
            if not (own[place] & named or is_confirmed or is_spelled_out or (id(items), place) in seen):
                found = f"“{in_words(tool).capitalize()}” found {len(items)} matches"
                pick = shorten(pick, 80)
                yield DoubtSign(f"{found}, and the agent picked “{pick}”, which the requester did not name.", pick)
            seen.add((id(items), place))


@dataclass(frozen=True)
class Situation:
    """The three things that decide between going on, asking the requester and asking an operator."""

    is_high_stakes: bool
    can_be_undone: bool
    doubt: Doubt

    @property
    def course(self) -> Course:
        return WHOM_TO_ASK[self.is_high_stakes, self.can_be_undone][self.doubt == "much"]

    @property
    def facts(self) -> Json:
        stakes = "high" if self.is_high_stakes else "low"
        return {"stakes": stakes, "can_be_undone": "yes" if self.can_be_undone else "no", "doubt": self.doubt}

    def __str__(self) -> str:
        stakes, undone = "high" if self.is_high_stakes else "low", "can" if self.can_be_undone else "cannot"
        doubt = "much" if self.doubt == "much" else "a little"
        return f"The stakes are {stakes}, what comes next {undone} be undone, and there is {doubt} doubt."


class KnowingWhenToAsk(Skill[KnowingWhenToAskSettings]):
    name = "knowing_when_to_ask"
    icon = "message-circle-question-mark"
    section = "Judgement"
    own_tools = (ASK_WITH_A_GUESS,)

    def run_own_tool(self, call: Call) -> Result:
        """Serve ask_person: go on with the best guess, ask the requester, or hand off to an operator."""
        asked, guess = call.plan.arguments, best_guess_of(call)
        is_for_staff = bool(asked.get("for_operator"))
        if not (guess or is_for_staff or self.count("asked_for_guess")):
            self.record("asked_for_guess", "asked for a best guess to go with the question")
            return Result("ok", "Nobody was asked. Ask again with your best_guess.")
        is_open = not guess or asked.get("doubt") == "much" or self.count("went_on_guessing") >= MAX_GUESSES
        tool = self.agent.tools.get(asked.get("next_tool", ""))
        situation = self._situation(tool, tool is not None and tool.effect == "high_stakes", is_open)
        facts = {"question": asked["question"], "best_guess": guess, **situation.facts}
        course, why = self._choose_course(situation, call, is_for_staff or not guess)
        if course == "go on" and not is_for_staff:
            self.record("went_on_guessing", "nobody needs to be asked, so it goes on with its best guess", facts)
            return Result("ok", "Nobody was asked, since little is at stake. Go on with your best guess.")
        if course != "ask the requester":
            why = "The agent asked for a person." if is_for_staff else why
            self.record("asked_operator", "the question goes to an operator", facts | {"why": why})
            self.hand_off("asked", why, call)
        self._ask_requester(call, asked["question"], facts)
        return Result("ok", "The question is your reply to the requester.")

    def check_call(self, call: Call) -> str:
        """Before a write that is in doubt, go on, ask the requester or ask an operator."""
        plan = call.plan
        if plan.effect == "read" or plan.skill:
            return ""
        settled = self._recorded_texts("asked_operator", "doubts")
        found = [*self._doubts.signs_for(call, self.visit.task, self.visit.guidance), *self._guesses_in(call)]
        if not (signs := [sign for sign in found if sign.why not in settled]):
            return ""
        picks, tool = [sign.pick for sign in signs if sign.pick], in_words(plan.tool)
        is_much = len({bool(sign.pick) for sign in signs}) > 1
        situation = self._situation(self.agent.tools[plan.tool], plan.effect == "high_stakes", is_much)
        facts = {"about_to": tool, "doubts": [sign.why for sign in signs], **situation.facts}
        course, why = self._choose_course(situation, call, len(picks) < len(signs))
        if course == "go on":
            self.record("went_on", f"“{tool}” can be undone, so it goes on despite a doubt", facts)
        elif course == "ask the requester":
            pick = " and ".join(dict.fromkeys(picks))
            question = f"Before I go ahead ({tool}), I want to be sure. Do you mean {pick}?"
            self._ask_requester(call, question, facts | {"best_guess": f"Yes, {pick}"})
            return "The requester is asked first."
        else:
            self.record("asked_operator", f"an operator is asked before “{tool}”", facts | {"why": why})
            hold_call(self.active, call, "asked", " ".join([*(sign.why for sign in signs[:3]), why]))
        return ""

    @cached_property
    def _doubts(self) -> DoubtFinder:
        return DoubtFinder(self.active.state, self.visit.calls)

    def _situation(self, tool: Tool | None, is_high_stakes: bool, is_much: bool) -> Situation:
        """The situation before a call of this tool. With no tool, nothing would need undoing."""
        action = self.active.file.action.get(tool.name) if tool else None
        can_be_undone = tool is None or tool.effect == "read" or bool(action and action.can_be_undone)
        return Situation(is_high_stakes, can_be_undone, "much" if is_much else "little")

    def _choose_course(self, situation: Situation, call: Call, is_for_staff: bool) -> tuple[Course, str]:
        """Whom to ask, and why. An operator stands in where the requester cannot or should not be asked."""
        if situation.course != "ask the requester":
            return situation.course, str(situation)
        if is_for_staff:
            return "ask an operator", str(situation)
        if call.plan.within or self.count(ASKED_REQUESTER) or not can_reach_requester(self.active):
            return "ask an operator", f"{situation} The requester cannot be asked here."
        return situation.course, str(situation)

    def _ask_requester(self, call: Call, question: str, facts: Json) -> None:
        """Make the question the agent's answer, and skip its other open calls."""
        for other in [planned for planned in self.visit.open_calls if planned is not call]:
            self.active.add(CallFinished(other.plan.call, "skipped", "The requester is asked a question first."))
        self.record(ASKED_REQUESTER, "the requester is asked", facts, answer=question)

    def _guesses_in(self, write: Call) -> list[DoubtSign]:
        """A sign for each argument of the write that comes only from a guess that the agent went on with."""
        guesses = [as_text(act.facts["best_guess"]) for act in self.acts if act.act == "went_on_guessing" and act.facts]
        values = [as_text(value) for _, value in leaves(write.plan.arguments)] if guesses else []
        guessed = {token for guess in guesses for token in tokens_in(normalize_unicode(guess))}
        told = set(tokens_in(normalize_unicode(self.visit.task))) if guesses else set()
        used = (
            value for value in values if (own := set(tokens_in(normalize_unicode(value))) - told) and own <= guessed
        )
        return [DoubtSign(f"“{pick}” is the agent's own guess.", pick) for pick in (shorten(text, 80) for text in used)]

    def _recorded_texts(self, act: str, fact: str) -> list[str]:
        """The texts listed under `fact` in every such act of this skill."""
        recorded = (earlier.facts or {} for earlier in self.acts if earlier.act == act)
        return [text for facts in recorded for text in facts.get(fact, ())]


def _identifiers(item: Any) -> set[str]:
    """The values that identify an item: its ID and name, or else its first value."""
    values = [(path, text) for path, value in leaves(item) if (text := as_text(value).strip().casefold())]
    marked = {text for path, text in values if path and _IDENTIFYING.intersection(name_words(path[-1]))}
    return marked or {text for _, text in values[:1]}


def _unique_to_each(sets: list[set[str]]) -> list[set[str]]:
    """Each set without the members that it shares with another."""
    once: set[str] = set()
    shared: set[str] = set()
    for members in sets:
        shared |= once & members
        once |= members
    return [members - shared for members in sets]


def _naming_words(text: str) -> set[str]:
    """The words and codes of a text that could name a thing."""
    return {word for word in (*search_terms_in(text), *tokens_in(normalize_unicode(text))) if _can_name(word)}


def _can_name(word: str) -> bool:
    """Whether a word could name a thing. A stop word cannot, and a short number is as likely a count."""
    return len(word) > 2 and bool(search_terms_in(word)) if word.isalpha() or word.isdecimal() else True


def can_reach_requester(active: ActiveRun) -> bool:
    """Whether the agent's answer goes straight to a chat. A block between would take a question for an answer."""
    run, block = active.run, active.visit.block
    after = [active.file.block[target] for target in active.file.targets(block, "next", first="next")]
    if not run.turn or run.parent_id or len(after) != 1 or not after[0].is_end:
        return False
    end = after[0].settings
    shown = fill(as_text(end.get("output")), {block: {"answer": _STAND_IN}}).text
    return end.get("gives", "text") == "text" and _STAND_IN in shown


def best_guess_in(run: Run) -> str:
    """The reply that one click sends, if the run ended on a question to the requester. Otherwise empty."""
    for line in reversed(journal.read(run.pk, max(run.last_seq - 20, 0), only=(SkillUsed,))):
        if isinstance(act := line.event, SkillUsed) and act.act == ASKED_REQUESTER and act.facts and act.answer:
            return as_text(act.facts["best_guess"]) if act.answer in as_text(run.output) else ""
    return ""
