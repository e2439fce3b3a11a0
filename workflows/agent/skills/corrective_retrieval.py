"""The agent gets only passages that a model found relevant, and may not answer as if it had been given others."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from workflows.agent.asking import choices
from workflows.agent.skills.aside import ask_aside, read_aside
from workflows.agent.skills.found import items_in, with_items
from workflows.agent.skills.grading import Graded, corrected
from workflows.agent.skills.searches import request_of
from workflows.agent.skills.skill import Skill
from workflows.agent.skills.verdicts import LONGEST_REQUEST, answer_to, yes_or_no
from workflows.engine.state import Call
from workflows.graph.file import KnowledgeAction, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, key_of, shorten
from workflows.tools.knowledge import NOTHING_FOUND

MOST_CORRECTIONS = 2
NOTHING_RELEVANT = "No relevant match was found in the documents. Say that they do not cover it, and do not guess."
_CHECK = (
    "A search of the documents found nothing about the request. Does the reply pretend otherwise, by stating an "
    "answer as fact or by saying what the documents hold? To admit that nothing was found, to ask a question or to "
    'offer other help is not pretending. Reply with one JSON object: {"pretends": true or false}.'
)


class CorrectiveRetrievalSettings(Settings):
    corrective_retrieval: bool = setting(
        False,
        "Corrective retrieval",
        "Passages that do not help are dropped, a failed search is tried in other words, and it must say if the "
        "documents have no answer.",
        cost="One to three extra requests for each search of documents, and one to check an answer if all failed.",
    )


class CorrectiveRetrieval(Skill[CorrectiveRetrievalSettings]):
    name = "corrective_retrieval"
    label = "Corrective retrieval"
    icon = "search-check"
    section = "Searching"
    declares = CorrectiveRetrievalSettings

    @classmethod
    def problems(
        cls, settings: CorrectiveRetrievalSettings, file: WorkflowFile, tools: list[str], instructions: str
    ) -> Iterator[Problem]:
        if not any(isinstance(file.action.get(name), KnowledgeAction) for name in tools):
            told = "Corrective retrieval has nothing to do until the agent has a tool that searches documents."
            yield Problem(told, setting=cls.name, blocking=False)

    def improve(self, call: Call, result: Result) -> Result:
        if result.outcome != "ok" or not self._is_search(call, result):
            return result

        def search(query: str) -> list[Json] | None:
            again = read_aside(self.agent, self.agent.tools[call.plan.tool], {"question": query})
            if again.outcome != "ok":
                self.note("search_failed", "the second search failed", {"Searched for": query, "Cause": again.value})
                return None
            return items_in(again.value) or []

        question, found = as_text(call.plan.arguments["question"]), items_in(result.value) or []
        ask, kept = partial(ask_aside, self.agent, self.name), found
        for number, graded in enumerate(corrected(question, found, search, ask, self.visit.task)):
            self._note_grades(graded, is_second=number > 0)
            kept = graded.kept
        if not kept:
            self.note("nothing_relevant", "nothing in the documents is relevant")
            return Result("ok", NOTHING_RELEVANT)
        return Result("ok", with_items(result.value, kept) if found else {"passages": kept})

    def check_answer(self, answer: str) -> None:
        done = [act.act for act in self.acts]
        if not done or "handed_off" in done:
            return
        if source := self._dropped_source_in(answer):
            fault = f"cites {json.dumps(shorten(source, 80), ensure_ascii=False)}, which was dropped as not relevant"
        elif "nothing_relevant" in done and self._has_no_source() and self._pretends(answer):
            fault = "speaks as if something was found, but the documents had nothing relevant"
        else:
            return
        if done.count("sent_back") < MOST_CORRECTIONS:
            told = f"Your answer was not sent: it {fault}. Use only what you were given, or say that you found nothing."
            self.note("sent_back", f"sent back an answer that {fault}", told=told, sends_back=True)
        else:
            self.note("handed_off", "the answer was not put right, so it goes to a person")
            self.active.hand_off("unsupported_claim", f"It {fault}.", ("approve", *choices(None)))

    def _is_search(self, call: Call, result: Result) -> bool:
        """After a failure, the result may be that of a fallback tool of another kind."""
        found = items_in(result.value)
        has_passages = found and all(isinstance(one, dict) and {"source", "text"} <= one.keys() for one in found)
        is_of_documents = isinstance(self.active.file.action.get(call.plan.tool), KnowledgeAction)
        return is_of_documents and bool(has_passages or result.value == NOTHING_FOUND)

    def _note_grades(self, graded: Graded, *, is_second: bool) -> None:
        total = len(graded.kept) + len(graded.dropped)
        title = (
            f"kept {len(graded.kept)} of {total} passages"
            if total > 1
            else f"{'kept' if graded.kept else 'dropped'} the one passage"
        )
        if not total:
            title = "found nothing new" if is_second else "the search found nothing"
        facts = {
            "Searched for": shorten(graded.query, 200),
            "Kept": [one["source"] for one in graded.kept],
            "Dropped": [one["source"] for one in graded.dropped],
            "Kept without a grade": graded.ungraded,
        }
        act, title = ("searched_again", f"searched in other words, and {title}") if is_second else ("graded", title)
        self.note(act, title, {name: fact for name, fact in facts.items() if fact})

    def _loaded(self) -> list[Any]:
        loads = (act.loaded or {} for acts in self.visit.acts.values() for act in acts)
        return [item for load in loads for part in load.values() for item in items_in(part) or ()]

    def _dropped_source_in(self, answer: str) -> str:
        """A source is spared if another passage that it also names did reach the agent."""
        given = [one for act in self.acts for one in (act.facts or {}).get("Kept", ())]
        given += [as_text(one.get("source")) for one in self._loaded() if isinstance(one, dict)]
        spared = {key_of(one) for one in given}
        dropped = {key_of(one): one for act in self.acts for one in (act.facts or {}).get("Dropped", ())}
        # The longest first, since a section's source is the start of its subsections'.
        sources = "|".join(map(re.escape, sorted(filter(None, spared | dropped.keys()), key=len, reverse=True)))
        cited = re.findall(rf"(?<![^_])(?:{sources})(?![^_])", key_of(answer)) if dropped else []
        return next((dropped[one] for one in cited if one in dropped and one not in spared), "")

    def _has_no_source(self) -> bool:
        """Another tool, a person or what was loaded ahead may have had the answer."""
        results = (call.end for call in self.visit.calls if call.end and not call.plan.skill)
        has_result = any(end.outcome in ("ok", "supplied") and end.result != NOTHING_RELEVANT for end in results)
        return not (has_result or self.visit.guidance or self._loaded())

    def _pretends(self, answer: str) -> bool:
        about = {**request_of(self.active), "reply": shorten(answer, LONGEST_REQUEST)}
        ask = partial(ask_aside, self.agent, self.name)
        verdict = answer_to(ask, "to check the answer", _CHECK, about, {"pretends": {"type": "boolean"}})
        return yes_or_no(verdict.get("pretends")) is True
