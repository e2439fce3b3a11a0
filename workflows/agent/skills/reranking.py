"""A model scores what a search found. The engine does the sorting and the cutting."""

from typing import Any

from workflows.agent.skills.base import Skill
from workflows.agent.skills.shared.search_results import display_name, request_with_context, search_hits, with_items
from workflows.agent.skills.shared.side_requests import ask_for_verdicts, asker
from workflows.engine.call import Call
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, shorten

MAX_SCORED, TOP_SCORE = 30, 10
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
        placeholder="Well rated, and in stock",
        when={"reranking": [True]},
        max_length=1000,
    )
    keep_best: int = setting(5, "Results to keep", when={"reranking": [True]}, between=(1, MAX_SCORED))


class Reranking(Skill[RerankingSettings]):
    name = "reranking"
    icon = "arrow-down-wide-narrow"
    section = "Searching"

    def revise_read(self, call: Call, result: Result) -> Result:
        """Sort a search's hits by the model's scores, and keep the best and the unscored."""
        hits = search_hits(self.active.file.action.get(call.plan.tool), result)
        if len(hits) < 2:
            return result
        scores = self._scores(call, hits[:MAX_SCORED])
        if not scores:
            self.record("not_ranked", "the model gave no scores, so the results stay as they were found")
            return result
        ranked, limit = sorted(scores, key=lambda place: -scores[place]), self.settings.keep_best
        unscored = [hit for place, hit in enumerate(hits) if place not in scores]  # nothing says that they are poor
        lines = [{"Result": shorten(as_text(display_name(hits[at])), 80), "Score": scores[at]} for at in ranked]
        facts = {"Kept": lines[:limit], "Left out": lines[limit:], "Kept without a score": len(unscored)}
        kept = [*(_with_relevance_field(hits[place], scores[place]) for place in ranked[:limit]), *unscored]
        self.record("ranked", f"kept {len(kept)} of {len(hits)}, best first", {k: v for k, v in facts.items() if v})
        note = f"Best first, by relevance out of {TOP_SCORE}."
        if left_out := len(hits) - len(kept):
            note += f" {left_out} more, which scored no higher, {'is' if left_out == 1 else 'are'} not shown."
        return Result("ok", with_items(result.value, kept, note))

    def _scores(self, call: Call, hits: list[Any]) -> dict[int, float]:
        """Ask the model to score the hits. Gives each usable score by the hit's place in the list."""
        criteria = self.settings.rank_by.strip().rstrip(".")
        briefing = _SCORE.format(criteria=f" This also counts: {criteria}." if criteria else "")
        about = {**request_with_context(self.active), "searched_for": shorten(as_text(call.open_arguments), 500)}
        verdicts = ask_for_verdicts(hits, asker(self), "to score the results", briefing, about, "integer")
        return {place: score for place, verdict in enumerate(verdicts) if (score := _parse_score(verdict)) is not None}


def _parse_score(verdict: Any) -> float | None:
    """A verdict as a score from 0 to TOP_SCORE. None if it is not one."""
    try:
        score = float(as_text(verdict))
    except ValueError:
        return None
    return (int(score) if score.is_integer() else round(score, 2)) if 0 <= score <= TOP_SCORE else None


def _with_relevance_field(hit: Any, score: float) -> Json:
    has_room = isinstance(hit, dict) and "relevance" not in hit
    return {**(hit if has_room else {"item": hit}), "relevance": score}
