"""The engine holds the strategy in use, and moves to the next each time that a result is rejected."""

import re
from collections.abc import Iterator, Sequence

from workflows.agent.ask_person import hold_answer
from workflows.agent.skills.base import AgentDraft, Skill
from workflows.agent.skills.shared.earlier_turn import earlier_turn
from workflows.engine.events import REQUESTER, Decided, SkillUsed
from workflows.engine.state import Rejection
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.values import Json, in_words, shorten

MAX_STRATEGIES = 10
MAX_STRATEGY_LENGTH = 200
MAX_CARRIED_ANSWERS = 5
# These send an answer back for its bookkeeping or its length, which says nothing against the strategy.
_FIND_NO_FAULT = ("decomposition", "calibration", "refinement", "environment_model", "reflection")


class ReflectionSettings(Settings):
    reflection: bool = setting(
        False,
        "Reflection",
        "When its result is rejected, it switches to the next strategy and may not give the same answer again.",
        cost="About 20 tokens a turn, and one more request if it repeats a rejected answer.",
    )
    strategies: list[str] = setting(
        [],
        "Strategies",
        "In the order to try them. When all have been rejected, a person takes over.",
        placeholder="Cheapest first",
        when={"reflection": [True]},
        max_length=MAX_STRATEGIES,
    )


class Reflection(Skill[ReflectionSettings]):
    name = "reflection"
    icon = "refresh-ccw"
    section = "Learning from feedback"

    @classmethod
    def problems(cls, settings: ReflectionSettings, draft: AgentDraft) -> Iterator[Problem]:
        """Problems if there are fewer than two different strategies, or one is too long."""
        if len(listed := _strategies(settings)) < 2:
            example = "such as “Cheapest first” and “Best rated first”"
            yield Problem(f"Reflection needs two or more different strategies, {example}.", setting="strategies")
        if any(len(strategy) > MAX_STRATEGY_LENGTH for strategy in listed):
            yield Problem(f"Shorten each strategy to {MAX_STRATEGY_LENGTH} characters.", setting="strategies")

    def before_turn(self) -> None:
        """Move to the next strategy for each new rejection, and hand off when none is left."""
        if not self.acts:
            self._choose_first_strategy()
        for rejection in self._new_rejections():
            self._switch_strategy("reflected", _rejection_facts(rejection))
        if not _strategy_in(self.acts) and not self.count("used_up"):
            self.record("used_up", "no strategy is left")
            tried = ", ".join(f"“{shorten(strategy, 40)}”" for strategy in _strategies(self.settings))
            self.hand_off("repetition", f"Each of its strategies was rejected: {tried}.")

    def check_answer(self, answer: str) -> None:
        """Send back an answer that was rejected before, and hand off if it comes again."""
        if _lowercase_words(answer) not in map(_lowercase_words, _rejected_answers(self.acts)):
            return
        if self.acts[-1].act == "refused":
            hold_answer(self.active, "repetition", "It keeps giving an answer that was already rejected.")
        instruction = _strategy_instruction(_strategy_in(self.acts))
        told = f"That answer was rejected before, and was not sent. Give another. {instruction}"
        self.send_back("refused", "it gave a rejected answer again, which was not sent", told)

    def status(self) -> dict[str, str]:
        return {"Strategy": strategy} if (strategy := _strategy_in(self.acts)) else {}

    def _choose_first_strategy(self) -> None:
        """Start with the strategy that the chat last used, or the next if the requester rejected its answer."""
        listed = _strategies(self.settings)
        earlier = earlier_turn(self.active.run, self.visit.block, self.name)
        acts = earlier.acts if earlier else []
        strategy = _strategy_in(acts)
        if strategy not in listed:  # a new chat, a new list, or a person has stepped in since they were used up
            strategy = listed[-1 if earlier and earlier.complaint and not strategy else 0]
        facts: Json = {"strategy": strategy}
        if rejected := _rejected_answers(acts)[-MAX_CARRIED_ANSWERS:]:
            facts["rejected_earlier"] = rejected
        told = "" if earlier and earlier.complaint else _strategy_instruction(strategy)
        self.record("began", f"{'still using' if acts else 'using'} the strategy “{strategy}”", facts, told=told)
        if earlier and earlier.complaint:
            facts = {"rejected_by": REQUESTER, "why": earlier.complaint, "rejected_answer": earlier.answer}
            self._switch_strategy("reflected_on_chat", facts)

    def _new_rejections(self) -> list[Rejection]:
        """The rejections of a result for which the strategy has not yet changed."""
        about_results = [
            rejection for rejection in self.visit.rejections if getattr(rejection.by, "skill", "") not in _FIND_NO_FAULT
        ]
        return about_results[self.count("reflected") :]

    def _switch_strategy(self, act: str, facts: Json) -> None:
        """Journal a rejection, and tell the agent the next strategy."""
        listed, was = _strategies(self.settings), _strategy_in(self.acts)
        now = next(iter(listed[listed.index(was) + 1 :]), "") if was else ""
        title = f"“{was}” was rejected" if was else "its result was rejected again"
        what = "call" if "rejected_call" in facts else "answer"
        told = f"Your last {what} was rejected. Do not repeat it. {_strategy_instruction(now)}"
        self.record(act, f"{title}, so it switches to “{now}”" if now else title, facts | {"strategy": now}, told=told)


def _strategies(settings: ReflectionSettings) -> list[str]:
    """The builder's strategies in order, without blanks or repeats."""
    return list(dict.fromkeys(filter(None, (" ".join(text.split()) for text in settings.strategies))))


def _strategy_instruction(strategy: str) -> str:
    lead = "Where you have a choice, go by this strategy"
    return f"{lead}: {strategy}" if strategy else "Follow the operator's guidance."


def _strategy_in(acts: Sequence[SkillUsed]) -> str:
    """The strategy that these acts leave in use. Empty once all are used up."""
    return next((str(act.facts["strategy"]) for act in reversed(acts) if act.facts), "")


def _rejected_answers(acts: Sequence[SkillUsed]) -> list[str]:
    every = (act.facts or {} for act in acts)
    answers = (text for facts in every for text in (*facts.get("rejected_earlier", ()), facts.get("rejected_answer")))
    return [answer for answer in answers if answer]


def _rejection_facts(rejection: Rejection) -> Json:
    by, what = rejection.by, rejection.what
    who, why = (by.by, by.guidance) if isinstance(by, Decided) else (in_words(by.skill).capitalize(), by.title)
    result = {"rejected_answer": what} if isinstance(what, str) else {"rejected_call": in_words(what.plan.tool)}
    return {"rejected_by": who, "why": shorten(why, 300) or "No reason was given.", **result}


def _lowercase_words(answer: str) -> list[str]:
    return re.findall(r"\w+", answer.casefold())
