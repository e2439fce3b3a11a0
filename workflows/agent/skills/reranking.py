"""A model scores what a search found. The engine does the sorting and the cutting."""

from functools import partial
from typing import Any

from workflows.agent.skills.aside import ask_aside
from workflows.agent.skills.found import with_items
from workflows.agent.skills.searches import hits_of, name_of, request_of
from workflows.agent.skills.skill import Skill
from workflows.agent.skills.verdicts import verdicts_on
from workflows.engine.state import Call
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, shorten

MOST_SCORED, TOP_SCORE = 30, 10
_SCORE = (
    f"A search found these numbered items. Score how well each fits the request, from 0 (not at all) to {TOP_SCORE} "
    "(perfectly).{criteria} Reply with one JSON object that gives each item's number its score."
)


class RerankingSettings(Settings):
    reranking: bool = setting(
        False,
        "Re-rank results",
        "A model scores what a search found, and the agent gets only the best, in order.",
        cost="One extra request for each search that finds several things.",
    )
    rank_by: str = setting(
        "",
        "What makes a result good",
        "Besides fitting the request.",
        widget="text",
        placeholder="Well rated, and close to the centre",
        when={"reranking": [True]},
        most=1000,
    )
    keep_best: int = setting(5, "Results to keep", when={"reranking": [True]}, between=(1, MOST_SCORED))


class Reranking(Skill[RerankingSettings]):
    name = "reranking"
    label = "Re-rank results"
    icon = "arrow-down-wide-narrow"
    section = "Searching"
    declares = RerankingSettings

    def improve(self, call: Call, result: Result) -> Result:
        hits = hits_of(self.active.file.action.get(call.plan.tool), result)
        if len(hits) < 2:
            return result
        scores = self._scores(call, hits[:MOST_SCORED])
        if not scores:
            self.note("not_ranked", "the model gave no scores, so the results stay as they were found")
            return result
        ranked, most = sorted(scores, key=lambda place: -scores[place]), self.settings.keep_best
        unscored = [hit for place, hit in enumerate(hits) if place not in scores]  # nothing says that they are poor
        lines = [{"Result": shorten(as_text(name_of(hits[place])), 80), "Score": scores[place]} for place in ranked]
        facts = {"Kept": lines[:most], "Left out": lines[most:], "Kept without a score": len(unscored)}
        kept = [*(_scored(hits[place], scores[place]) for place in ranked[:most]), *unscored]
        self.note("ranked", f"kept {len(kept)} of {len(hits)}, best first", {k: v for k, v in facts.items() if v})
        note = f"Best first, by relevance out of {TOP_SCORE}."
        if left_out := len(hits) - len(kept):
            note += f" {left_out} more, which scored no higher, {'is' if left_out == 1 else 'are'} not shown."
        return Result("ok", with_items(result.value, kept, note))

    def _scores(self, call: Call, hits: list[Any]) -> dict[int, float]:
        """By each one's place in the list."""
        criteria = self.settings.rank_by.strip().rstrip(".")
        briefing = _SCORE.format(criteria=f" This also counts: {criteria}." if criteria else "")
        about = {**request_of(self.active), "searched_for": shorten(as_text(call.plan.arguments), 500)}
        ask = partial(ask_aside, self.agent, self.name)
        verdicts = verdicts_on(hits, ask, "to score the results", briefing, about, "integer")
        return {place: score for place, verdict in enumerate(verdicts) if (score := _score(verdict)) is not None}


def _score(verdict: Any) -> float | None:
    try:
        score = float(as_text(verdict))
    except ValueError:
        return None
    return (int(score) if score.is_integer() else round(score, 2)) if 0 <= score <= TOP_SCORE else None


def _scored(hit: Any, score: float) -> Json:
    has_room = isinstance(hit, dict) and "relevance" not in hit
    return {**(hit if has_room else {"item": hit}), "relevance": score}
