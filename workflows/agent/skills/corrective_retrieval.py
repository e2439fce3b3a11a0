"""The agent gets only passages that a model found relevant, and may not answer as if it had been given others."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from workflows.agent.ask_person import ANSWER_CHOICES
from workflows.agent.skills.base import MAX_CORRECTIONS, AgentDraft, Skill, results_of
from workflows.agent.skills.shared.search_results import items_in, request_with_context, with_items
from workflows.agent.skills.shared.side_requests import (
    MAX_REQUEST_LENGTH,
    Ask,
    ask_for_json,
    ask_for_verdicts,
    asker,
    read_aside,
    yes_or_no,
)
from workflows.engine.call import Call
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.terms import search_terms_in
from workflows.lib.values import Json, as_text, key_of, shorten
from workflows.tools.kinds import tool_kind_of
from workflows.tools.knowledge import NOTHING_FOUND

NOTHING_RELEVANT = "No relevant match was found in the documents. Say that they do not cover it, and do not guess."
_CHECK = (
    "A search of the documents found nothing about the request. Does the reply pretend otherwise, by stating an "
    "answer as fact or by saying what the documents hold? To admit that nothing was found, to ask a question or to "
    'offer other help is not pretending. Reply with one JSON object: {"pretends": true or false}.'
)
MAX_QUERY_LENGTH = 200
_GRADE = (
    "A search found these numbered passages. For each, decide whether it helps to answer the question. "
    "Reply with one JSON object that gives each passage's number true if it helps, or false if it does not."
)
_REWRITE = (
    "A search of a company's documents by key words found nothing that answers the question. Write a better search: "
    'a few key words and synonyms that such a document would use. Reply with one JSON object: {"query": "..."}.'
)


class CorrectiveRetrievalSettings(Settings):
    corrective_retrieval: bool = setting(
        False,
        "Corrective retrieval",
        "Passages that do not help are dropped, a failed search is tried in other words, and it must say if the "
        "documents have no answer.",
        cost="One to three extra requests for each search of documents, and one to check an answer if all failed.",
    )


@dataclass(frozen=True)
class GradedSearch:
    """The passages of one search, graded. One that got no clear grade is kept, and counted in `ungraded`."""

    query: str
    kept: list[Json]
    dropped: list[Json]
    ungraded: int = 0


class CorrectiveRetrieval(Skill[CorrectiveRetrievalSettings]):
    name = "corrective_retrieval"
    icon = "search-check"
    section = "Searching"

    @classmethod
    def problems(cls, settings: CorrectiveRetrievalSettings, draft: AgentDraft) -> Iterator[Problem]:
        """A warning if none of the agent's tools searches documents."""
        if not any(_searches_documents(draft.file, name) for name in draft.tools):
            told = "Corrective retrieval has nothing to do until the agent has a tool that searches documents."
            yield Problem(told, setting=cls.name, blocking=False)

    def revise_read(self, call: Call, result: Result) -> Result:
        """Keep only the relevant passages of a search of documents, searching again if there are none."""
        if result.outcome != "ok" or not self._is_document_search(call, result):
            return result

        def search(query: str) -> list[Json] | None:
            """The passages that the same tool finds for `query`. A failure is journalled, and gives None."""
            again = read_aside(self.agent, self.agent.tools[call.plan.tool], {"question": query})
            if again.outcome != "ok":
                self.record("search_failed", "the second search failed", {"Searched for": query, "Cause": again.value})
                return None
            return items_in(again.value) or []

        question, found = as_text(call.plan.arguments["question"]), items_in(result.value) or []
        ask, kept = asker(self), found
        for number, graded in enumerate(graded_searches(question, found, search, ask, self.visit.task)):
            self._record_grades(graded, is_second=number > 0)
            kept = graded.kept
        if not kept:
            self.record("nothing_relevant", "nothing in the documents is relevant")
            return Result("ok", NOTHING_RELEVANT)
        return Result("ok", with_items(result.value, kept) if found else {"passages": kept})

    def check_answer(self, answer: str) -> None:
        """Send back, and at last hand off, an answer that cites a dropped source or pretends that one was found."""
        done = [act.act for act in self.acts]
        if not done or "handed_off" in done:
            return
        if source := self._dropped_source_in(answer):
            fault = f"cites {json.dumps(shorten(source, 80), ensure_ascii=False)}, which was dropped as not relevant"
        elif "nothing_relevant" in done and self._has_no_source() and self._pretends(answer):
            fault = "speaks as if something was found, but the documents had nothing relevant"
        else:
            return
        if done.count("sent_back") < MAX_CORRECTIONS:
            told = f"Your answer was not sent: it {fault}. Use only what you were given, or say that you found nothing."
            self.send_back("sent_back", f"sent back an answer that {fault}", told)
        else:
            self.record("handed_off", "the answer was not put right, so it goes to a person")
            self.active.hand_off("unsupported_claim", f"It {fault}.", ANSWER_CHOICES)

    def _is_document_search(self, call: Call, result: Result) -> bool:
        """Whether this is a search of documents with passages or none, and not the result of some fallback tool."""
        found = items_in(result.value)
        has_passages = found and all(isinstance(item, dict) and {"source", "text"} <= item.keys() for item in found)
        is_of_documents = _searches_documents(self.active.file, call.plan.tool)
        return is_of_documents and bool(has_passages or result.value == NOTHING_FOUND)

    def _record_grades(self, graded: GradedSearch, *, is_second: bool) -> None:
        total = len(graded.kept) + len(graded.dropped)
        title = f"kept {len(graded.kept)} of {total} passages"
        if total == 1:
            title = f"{'kept' if graded.kept else 'dropped'} the one passage"
        if not total:
            title = "found nothing new" if is_second else "the search found nothing"
        facts = {
            "Searched for": shorten(graded.query, 200),
            "Kept": [passage["source"] for passage in graded.kept],
            "Dropped": [passage["source"] for passage in graded.dropped],
            "Kept without a grade": graded.ungraded,
        }
        act, title = ("searched_again", f"searched in other words, and {title}") if is_second else ("graded", title)
        self.record(act, title, {name: fact for name, fact in facts.items() if fact})

    def _preloaded_items(self) -> list[Any]:
        loads = (act.loaded or {} for acts in self.visit.acts.values() for act in acts)
        return [item for load in loads for part in load.values() for item in items_in(part) or ()]

    def _dropped_source_in(self, answer: str) -> str:
        """A dropped source that the answer cites, or empty. It is spared if another of its passages was kept."""
        given = [source for act in self.acts for source in (act.facts or {}).get("Kept", ())]
        given += [as_text(item.get("source")) for item in self._preloaded_items() if isinstance(item, dict)]
        spared = {key_of(source) for source in given}
        dropped = {key_of(source): source for act in self.acts for source in (act.facts or {}).get("Dropped", ())}
        # The longest first, since a section's source is the start of its subsections'.
        sources = "|".join(map(re.escape, sorted(filter(None, spared | dropped.keys()), key=len, reverse=True)))
        cited = re.findall(rf"(?<![^_])(?:{sources})(?![^_])", key_of(answer)) if dropped else []
        return next((dropped[key] for key in cited if key in dropped and key not in spared), "")

    def _has_no_source(self) -> bool:
        """Whether nothing else could have given the answer: no other tool, no person, and nothing loaded ahead."""
        results = results_of(call for call in self.visit.calls if not call.plan.skill)
        has_result = any(result != NOTHING_RELEVANT for result in results)
        return not (has_result or self.visit.guidance or self._preloaded_items())

    def _pretends(self, answer: str) -> bool:
        """Ask the model whether the answer speaks as if the documents had covered the request."""
        about = {**request_with_context(self.active), "reply": shorten(answer, MAX_REQUEST_LENGTH)}
        verdict = ask_for_json(asker(self), "to check the answer", _CHECK, about, {"pretends": {"type": "boolean"}})
        return yes_or_no(verdict.get("pretends")) is True


def graded_searches(
    question: str, found: list[Json], search: Callable[[str], list[Json] | None], ask: Ask, request: str = ""
) -> Iterator[GradedSearch]:
    """Grade what was `found` and, if none is relevant, search once more in other words. The last is the outcome.

    `search` gives None if it failed. `request` is what the question was asked for.
    """
    about = {"asked_for": shorten(request, MAX_REQUEST_LENGTH)} if request and request != question else {}
    about["question"] = shorten(question, MAX_REQUEST_LENGTH)
    yield (first := _ask_model_to_grade(question, found, about, ask))
    if first.kept:
        return
    query = ask_for_json(ask, "to rewrite the search", _REWRITE, about, {"query": {"type": "string"}}).get("query")
    query = shorten(query, MAX_QUERY_LENGTH) if isinstance(query, str) else ""
    if (
        (terms := set(search_terms_in(query)))
        and terms != set(search_terms_in(question))
        and (again := search(query)) is not None
    ):
        yield _ask_model_to_grade(query, [passage for passage in again if passage not in first.dropped], about, ask)


def _ask_model_to_grade(query: str, passages: list[Json], about: Json, ask: Ask) -> GradedSearch:
    """Split the passages into kept and dropped by a model's yes or no. One with no clear verdict is kept."""
    texts = [f"{passage.get('heading', '')}: {passage['text']}".removeprefix(": ") for passage in passages]
    verdicts = ask_for_verdicts(texts, ask, "to grade the passages", _GRADE, about, "boolean") if passages else []
    grades = list(map(yes_or_no, verdicts))
    return GradedSearch(
        query,
        kept=[passage for passage, grade in zip(passages, grades, strict=True) if grade is not False],
        dropped=[passage for passage, grade in zip(passages, grades, strict=True) if grade is False],
        ungraded=grades.count(None),
    )


def _searches_documents(file: WorkflowFile, tool: str) -> bool:
    return tool in file.action and tool_kind_of(file.action[tool]).gives_passages
