"""Stakes, reversibility and doubt decide who is asked, both when the agent asks and when it should have."""

import json
from functools import cached_property

from workflows.agent.asking import ASK_WITH_A_GUESS, best_guess_of, choices, hold_call
from workflows.agent.skills.doubts import Doubts, Sign
from workflows.agent.skills.earlier_turn import earlier_turn
from workflows.agent.skills.requester_question import ASKED_REQUESTER, can_reach_requester
from workflows.agent.skills.skill import Skill
from workflows.agent.skills.whom_to_ask import Course, Situation
from workflows.engine.events import CallFinished
from workflows.engine.state import Call
from workflows.engine.tool import Tool
from workflows.graph.settings import Settings, setting
from workflows.lib.grounds.leaves import leaves
from workflows.lib.grounds.names import plain, tokens_in
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, in_words, shorten

MOST_GUESSES = 3


class KnowingWhenToAskSettings(Settings):
    knowing_when_to_ask: bool = setting(
        False,
        "Knowing when to ask",
        "When in doubt it goes on, asks the requester or asks an operator, depending on the stakes and on whether "
        "the tool is marked “Can be undone”.",
        cost="No extra request, and about 100 tokens a turn.",
    )


class KnowingWhenToAsk(Skill[KnowingWhenToAskSettings]):
    name = "knowing_when_to_ask"
    label = "Knowing when to ask"
    icon = "message-circle-question-mark"
    section = "Judgement"
    declares = KnowingWhenToAskSettings

    @classmethod
    def own_tools(cls, settings: KnowingWhenToAskSettings) -> tuple[Tool, ...]:
        return (ASK_WITH_A_GUESS,)

    def before_turn(self) -> None:
        if self.visit.turns or self.acts:
            return
        earlier = earlier_turn(self.active.run, self.visit.block, self.name)
        asked = earlier.acts[-1] if earlier and earlier.is_the_last else None
        if asked and asked.act == ASKED_REQUESTER and (done := (asked.facts or {}).get("already_done")):
            told = f"Before your question you made these changes, which stand: {json.dumps(done, ensure_ascii=False)}"
            self.note("took_up", "taking up the work from before its question", {"already_done": done}, told=told)

    def carry_out(self, call: Call) -> Result:
        asked, guess = call.plan.arguments, best_guess_of(call)
        is_for_staff = bool(asked.get("for_operator"))
        if not (guess or is_for_staff or self._count("asked_for_guess")):
            self.note("asked_for_guess", "asked for a best guess to go with the question")
            return Result("ok", "Nobody was asked. Ask again with your best_guess.")
        is_open = not guess or asked.get("doubt") == "much" or self._count("went_on_guessing") >= MOST_GUESSES
        tool = self.agent.tools.get(asked.get("next_tool", ""))
        situation = self._situation(tool, tool is not None and tool.effect == "high_stakes", is_open)
        facts = {"question": asked["question"], "best_guess": guess, **situation.facts}
        course, why = self._course(situation, call, is_for_staff or not guess)
        if course == "go on" and not is_for_staff:
            self.note("went_on_guessing", "nobody needs to be asked, so it goes on with its best guess", facts)
            return Result("ok", "Nobody was asked, since little is at stake. Go on with your best guess.")
        if course != "ask the requester":
            why = "The agent asked for a person." if is_for_staff else why
            self.note("asked_operator", "the question goes to an operator", facts | {"why": why})
            self.active.hand_off("asked", why, choices(call), call.plan.call)
        self._ask_requester(call, asked["question"], facts)
        return Result("ok", "The question is your reply to the requester.")

    def repeats(self, call: Call) -> str:
        is_made = _change_in(call) in self._noted("took_up", "already_done")
        return "this change was already made before the question to the requester" if is_made else ""

    def objection(self, call: Call) -> str:
        plan = call.plan
        if plan.effect == "read" or plan.skill:
            return ""
        settled = self._noted("asked_operator", "doubts")
        found = [*self._doubts.about(call, self.visit.task, self.visit.guidance), *self._guesses_in(call)]
        if not (signs := [sign for sign in found if sign.why not in settled]):
            return ""
        picks, tool = [sign.pick for sign in signs if sign.pick], in_words(plan.tool)
        is_much = len({bool(sign.pick) for sign in signs}) > 1
        situation = self._situation(self.agent.tools[plan.tool], plan.effect == "high_stakes", is_much)
        facts = {"about_to": tool, "doubts": [sign.why for sign in signs], **situation.facts}
        course, why = self._course(situation, call, len(picks) < len(signs))
        if course == "go on":
            self.note("went_on", f"“{tool}” can be undone, so it goes on despite a doubt", facts)
        elif course == "ask the requester":
            pick = " and ".join(dict.fromkeys(picks))
            question = f"Before I go ahead ({tool}), I want to be sure. Do you mean {pick}?"
            self._ask_requester(call, question, facts | {"best_guess": f"Yes, {pick}"})
            return "The requester is asked first."
        else:
            self.note("asked_operator", f"an operator is asked before “{tool}”", facts | {"why": why})
            hold_call(self.active, call, "asked", " ".join([*(sign.why for sign in signs[:3]), why]))
        return ""

    @cached_property
    def _doubts(self) -> Doubts:
        return Doubts(self.active.state, self.visit.calls)

    def _situation(self, tool: Tool | None, is_high_stakes: bool, is_much: bool) -> Situation:
        action = self.active.file.action.get(tool.name) if tool else None
        can_be_undone = tool is None or tool.effect == "read" or bool(action and action.can_be_undone)
        return Situation(is_high_stakes, can_be_undone, "much" if is_much else "little")

    def _course(self, situation: Situation, call: Call, is_for_staff: bool) -> tuple[Course, str]:
        if situation.course != "ask the requester":
            return situation.course, str(situation)
        if is_for_staff:
            return "ask an operator", str(situation)
        if call.plan.within or self._count(ASKED_REQUESTER) or not can_reach_requester(self.active):
            return "ask an operator", f"{situation} The requester cannot be asked here."
        return situation.course, str(situation)

    def _ask_requester(self, call: Call, question: str, facts: Json) -> None:
        for other in [one for one in self.visit.open_calls if one is not call]:
            self.active.add(CallFinished(other.plan.call, "skipped", "The requester is asked a question first."))
        done = [_change_in(one) for one in self.visit.calls if one.changed_something]
        if done := [*self._noted("took_up", "already_done"), *done]:
            facts = facts | {"already_done": done}
        self.note(ASKED_REQUESTER, "the requester is asked", facts, answer=question)

    def _guesses_in(self, write: Call) -> list[Sign]:
        """The agent may have said that nothing much hung on its question."""
        guesses = [as_text(act.facts["best_guess"]) for act in self.acts if act.act == "went_on_guessing" and act.facts]
        values = [as_text(value) for _, value in leaves(write.plan.arguments)] if guesses else []
        guessed = {token for guess in guesses for token in tokens_in(plain(guess))}
        told = set(tokens_in(plain(self.visit.task))) if guesses else set()
        used = (shorten(one, 80) for one in values if (own := set(tokens_in(plain(one))) - told) and own <= guessed)
        return [Sign(f"“{one}” is the agent's own guess.", one) for one in used]

    def _count(self, act: str) -> int:
        return sum(one.act == act for one in self.acts)

    def _noted(self, act: str, fact: str) -> list[str]:
        return [text for one in self.acts if one.act == act and one.facts for text in one.facts.get(fact, ())]


def _change_in(call: Call) -> str:
    values = ", ".join(f"{in_words(name)}: {as_text(value)}" for name, value in sorted(call.plan.arguments.items()))
    return f"{in_words(call.plan.tool)} ({values})"
