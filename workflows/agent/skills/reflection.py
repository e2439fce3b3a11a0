"""The engine holds the strategy in use, and moves to the next each time that a result is rejected."""

import re
from collections.abc import Iterator, Sequence

from workflows.agent.asking import choices, hold_answer
from workflows.agent.skills.earlier_turn import earlier_turn
from workflows.agent.skills.skill import Skill
from workflows.engine.events import REQUESTER, Decided, SkillUsed
from workflows.engine.state import Rejection
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.values import Json, in_words, shorten

MOST_STRATEGIES = 10
LONGEST_STRATEGY = 200
CARRIED_ANSWERS = 5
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
        most=MOST_STRATEGIES,
    )


class Reflection(Skill[ReflectionSettings]):
    name = "reflection"
    label = "Reflection"
    icon = "refresh-ccw"
    section = "Learning from feedback"
    declares = ReflectionSettings

    @classmethod
    def problems(
        cls, settings: ReflectionSettings, file: WorkflowFile, tools: list[str], instructions: str
    ) -> Iterator[Problem]:
        if len(listed := _listed(settings)) < 2:
            example = "such as “Cheapest first” and “Best rated first”"
            yield Problem(f"Reflection needs two or more different strategies, {example}.", setting="strategies")
        if any(len(one) > LONGEST_STRATEGY for one in listed):
            yield Problem(f"Shorten each strategy to {LONGEST_STRATEGY} characters.", setting="strategies")

    def before_turn(self) -> None:
        if not self.acts:
            self._begin()
        for rejection in self._unconsidered():
            self._reflect("reflected", _facts_of(rejection))
        if not _strategy_in(self.acts) and all(act.act != "used_up" for act in self.acts):
            self.note("used_up", "no strategy is left")
            tried = ", ".join(f"“{shorten(one, 40)}”" for one in _listed(self.settings))
            self.active.hand_off("repetition", f"Each of its strategies was rejected: {tried}.", choices(None))

    def check_answer(self, answer: str) -> None:
        if _words(answer) not in map(_words, _rejected_in(self.acts)):
            return
        if self.acts[-1].act == "refused":
            hold_answer(self.active, "repetition", "It keeps giving an answer that was already rejected.")
        told = f"That answer was rejected before, and was not sent. Give another. {_use(_strategy_in(self.acts))}"
        self.note("refused", "it gave a rejected answer again, which was not sent", told=told, sends_back=True)

    def status(self) -> dict[str, str]:
        return {"Strategy": strategy} if (strategy := _strategy_in(self.acts)) else {}

    def _begin(self) -> None:
        listed = _listed(self.settings)
        earlier = earlier_turn(self.active.run, self.visit.block, self.name)
        acts = earlier.acts if earlier else []
        strategy = _strategy_in(acts)
        if strategy not in listed:  # a new chat, a new list, or a person has stepped in since they were used up
            strategy = listed[-1 if earlier and earlier.complaint and not strategy else 0]
        facts: Json = {"strategy": strategy}
        if rejected := _rejected_in(acts)[-CARRIED_ANSWERS:]:
            facts["rejected_earlier"] = rejected
        told = "" if earlier and earlier.complaint else _use(strategy)
        self.note("began", f"{'still using' if acts else 'using'} the strategy “{strategy}”", facts, told=told)
        if earlier and earlier.complaint:
            facts = {"rejected_by": REQUESTER, "why": earlier.complaint, "rejected_answer": earlier.answer}
            self._reflect("reflected_on_chat", facts)

    def _unconsidered(self) -> list[Rejection]:
        about_results = [one for one in self.visit.rejections if getattr(one.by, "skill", "") not in _FIND_NO_FAULT]
        return about_results[sum(act.act == "reflected" for act in self.acts) :]

    def _reflect(self, act: str, facts: Json) -> None:
        listed, was = _listed(self.settings), _strategy_in(self.acts)
        now = next(iter(listed[listed.index(was) + 1 :]), "") if was else ""
        title = f"“{was}” was rejected" if was else "its result was rejected again"
        what = "call" if "rejected_call" in facts else "answer"
        told = f"Your last {what} was rejected. Do not repeat it. {_use(now)}"
        self.note(act, f"{title}, so it switches to “{now}”" if now else title, facts | {"strategy": now}, told=told)


def _listed(settings: ReflectionSettings) -> list[str]:
    return list(dict.fromkeys(filter(None, (" ".join(one.split()) for one in settings.strategies))))


def _use(strategy: str) -> str:
    return (
        f"Where you have a choice, go by this strategy: {strategy}" if strategy else "Follow the operator's guidance."
    )


def _strategy_in(acts: Sequence[SkillUsed]) -> str:
    """Empty once they are used up."""
    return next((str(act.facts["strategy"]) for act in reversed(acts) if act.facts), "")


def _rejected_in(acts: Sequence[SkillUsed]) -> list[str]:
    every = (act.facts or {} for act in acts)
    return [one for facts in every for one in (*facts.get("rejected_earlier", ()), facts.get("rejected_answer")) if one]


def _facts_of(rejection: Rejection) -> Json:
    by, what = rejection.by, rejection.what
    who, why = (by.by, by.guidance) if isinstance(by, Decided) else (in_words(by.skill).capitalize(), by.title)
    result = {"rejected_answer": what} if isinstance(what, str) else {"rejected_call": in_words(what.plan.tool)}
    return {"rejected_by": who, "why": shorten(why, 300) or "No reason was given.", **result}


def _words(answer: str) -> list[str]:
    return re.findall(r"\w+", answer.casefold())
