from collections.abc import Iterator, Sequence
from typing import Any

from workflows.blocks.block import BlockResult, Outlet
from workflows.blocks.calling import Calling
from workflows.engine.tool import Tool
from workflows.graph.file import KnowledgeAction, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.values import Json, as_text
from workflows.resources.knowledge.limits import DEFAULT_HITS, MAX_HITS, MAX_QUESTION_LENGTH
from workflows.resources.knowledge.search import collection_named
from workflows.tools.knowledge import NOTHING_FOUND, knowledge_settings_fault, knowledge_tool

FOUND, NONE_FOUND = Outlet("found", "Found"), Outlet("nothing", "Nothing found")
_PARTS = tuple(Outlet(name, name.capitalize()) for name in ("text", "source", "document", "heading", "page"))


class Knowledge(Calling):
    type_name = "knowledge"
    label = "Knowledge search"
    explanation = "Finds the passages of your documents that answer a question, each with its source."
    icon = "book-open"
    group = "Data"
    palette_order = 50

    collection: str = setting("", "Collection", source="collection", max_length=120)
    question: str = setting(
        "",
        "Search for",
        "A question or key words.",
        widget="template-line",
        suggest=["message"],
        max_length=MAX_QUESTION_LENGTH,
    )
    most: int = setting(DEFAULT_HITS, "Passages to give, at most", between=(1, MAX_HITS))

    def tool(self, name: str) -> Tool:
        return knowledge_tool(self._as_action(name), self.most)

    def arguments(self) -> dict[str, str]:
        return {"question": self.question}

    def result_from_call(self, result: Any) -> BlockResult:
        passages = [{part.name: passage.get(part.name, "") for part in _PARTS} for passage in _passages(result)]
        output = {
            "text": "\n\n".join(f"[{passage['source']}]\n{passage['text']}" for passage in passages),
            "sources": "; ".join(dict.fromkeys(as_text(passage["source"]) for passage in passages)),
            "passages": passages,
        }
        return BlockResult(output, (FOUND if passages else NONE_FOUND).name)

    def success_ports(self) -> Sequence[Outlet]:
        return (FOUND, NONE_FOUND)

    def success_outputs(self) -> Sequence[Outlet]:
        return (
            Outlet("text", "Passages, with their sources"),
            Outlet("sources", "Sources"),
            Outlet("passages", "List of passages", _PARTS),
        )

    def summary(self) -> str:
        return f"{self.collection}: {self.question}" if self.collection and self.question else self.collection

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if fault := knowledge_settings_fault(self._as_action()):
            yield Problem(f"This block {fault}.", setting="collection")
        elif (collection := collection_named(self.collection)) and not collection.documents.exists():
            message = f"“{collection.name}” has no documents yet. Add some under Knowledge."
            yield Problem(message, setting="collection", blocking=False)
        if not self.question.strip():
            yield Problem("Say what to search for.", setting="question")

    def _as_action(self, name: str = "knowledge") -> KnowledgeAction:
        return KnowledgeAction.model_construct(name=name, kind="knowledge", collection=self.collection)


def _passages(result: Any) -> list[Json]:
    """The passages in a result. What a person wrote in place of a search is one, which says where it came from."""
    if isinstance(result, dict) and isinstance(result.get("passages"), list):
        return [passage for passage in result["passages"] if isinstance(passage, dict)]
    text = as_text(result).strip()
    return [{"source": "A person's answer", "text": text}] if text and text != NOTHING_FOUND else []
