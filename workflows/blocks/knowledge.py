from collections.abc import Iterator, Sequence
from typing import Any

from workflows.blocks.block import Done, Named
from workflows.blocks.calling import Calling
from workflows.engine.tool import Tool
from workflows.graph.file import KnowledgeAction, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.values import Json, as_text
from workflows.resources.knowledge.limits import LONGEST_QUESTION, MOST_HITS, USUAL_HITS
from workflows.resources.knowledge.search import collection_named
from workflows.tools.knowledge import NOTHING_FOUND, knowledge_fault, knowledge_tool

FOUND, NONE_FOUND = Named("found", "Found"), Named("nothing", "Nothing found")
_PARTS = tuple(Named(name, name.capitalize()) for name in ("text", "source", "document", "heading", "page"))


class Knowledge(Calling):
    type_name = "knowledge"
    label = "Knowledge search"
    explanation = "Finds the passages of your documents that answer a question, each with its source."
    icon = "book-open"
    group = "Data"
    palette_order = 50

    collection: str = setting("", "Collection", source="collection", most=120)
    question: str = setting(
        "", "Search for", "A question or key words.", widget="template-line", suggest=["message"], most=LONGEST_QUESTION
    )
    most: int = setting(USUAL_HITS, "Passages to give, at most", between=(1, MOST_HITS))

    def tool(self, name: str) -> Tool:
        return knowledge_tool(self._action(name), self.most)

    def arguments(self) -> dict[str, str]:
        return {"question": self.question}

    def finished(self, result: Any) -> Done:
        passages = [{part.name: one.get(part.name, "") for part in _PARTS} for one in _passages(result)]
        output = {
            "text": "\n\n".join(f"[{one['source']}]\n{one['text']}" for one in passages),
            "sources": "; ".join(dict.fromkeys(as_text(one["source"]) for one in passages)),
            "passages": passages,
        }
        return Done(output, (FOUND if passages else NONE_FOUND).name)

    def ways(self) -> Sequence[Named]:
        return (FOUND, NONE_FOUND)

    def gives(self) -> Sequence[Named]:
        return (
            Named("text", "Passages, with their sources"),
            Named("sources", "Sources"),
            Named("passages", "List of passages", _PARTS),
        )

    def summary(self) -> str:
        return f"{self.collection}: {self.question}" if self.collection and self.question else self.collection

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if fault := knowledge_fault(self._action()):
            yield Problem(f"This block {fault}.", setting="collection")
        elif (collection := collection_named(self.collection)) and not collection.documents.exists():
            told = f"“{collection.name}” has no documents yet. Add some under Knowledge."
            yield Problem(told, setting="collection", blocking=False)
        if not self.question.strip():
            yield Problem("Say what to search for.", setting="question")

    def _action(self, name: str = "knowledge") -> KnowledgeAction:
        return KnowledgeAction.model_construct(name=name, kind="knowledge", collection=self.collection)


def _passages(result: Any) -> list[Json]:
    """What a person wrote in place of a search is one passage, which says where it came from."""
    if isinstance(result, dict) and isinstance(result.get("passages"), list):
        return [one for one in result["passages"] if isinstance(one, dict)]
    text = as_text(result).strip()
    return [{"source": "A person's answer", "text": text}] if text and text != NOTHING_FOUND else []
