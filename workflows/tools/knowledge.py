import asyncio

from django.db import connection

from workflows.engine.tool import Tool
from workflows.graph.file import KnowledgeAction
from workflows.lib.references import references_in
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text
from workflows.resources.knowledge.audiences import reader_names
from workflows.resources.knowledge.limits import DEFAULT_HITS
from workflows.resources.knowledge.search import Hit, collection_named, search
from workflows.tools.kind import ToolKind
from workflows.tools.reach import BY_EMAIL, Fix, Reach

NOTHING_FOUND = "Nothing was found. Try other words, or say that the documents do not cover it."
_CITE = "Answer only from the passages it gives, and cite the source of each one that you use."
_PARAMETERS: Json = {
    "type": "object",
    "properties": {"question": {"type": "string", "description": "What to find out, as a question or key words"}},
    "required": ["question"],
    "additionalProperties": False,
}


def knowledge_tool(action: KnowledgeAction, limit: int = DEFAULT_HITS) -> Tool:
    async def send(arguments: Json, _key: str) -> Result:
        reader = reader_names(arguments.get("audience")) if action.audience else []
        return await asyncio.to_thread(_search_collection, action, as_text(arguments.get("question")), limit, reader)

    purpose = action.description.strip().rstrip(".") or f"Search the documents in “{action.collection}”"
    inputs = _PARAMETERS["properties"] | ({"audience": {}} if action.audience else {})
    parameters = _PARAMETERS | {"properties": inputs}
    return Tool(action.name, f"{purpose}. {_CITE}", "read", parameters, send, fixed=action.fixed_inputs)


def knowledge_settings_fault(action: KnowledgeAction) -> str:
    if not action.collection:
        return "has no collection yet. Choose one"
    return "" if collection_named(action.collection) else _missing_collection_message(action)


def _missing_collection_message(action: KnowledgeAction) -> str:
    return f"uses the collection “{action.collection}”, which does not exist. Choose another, or add it under Knowledge"


def _search_collection(action: KnowledgeAction, question: str, limit: int, reader: list[str]) -> Result:
    try:
        if (collection := collection_named(action.collection)) is None:
            return Result("error", f"This tool {_missing_collection_message(action)}.")
        hits = search(collection, question, limit, reader)
        return Result("ok", {"passages": [hit_as_json(hit) for hit in hits]} if hits else NOTHING_FOUND)
    finally:
        connection.close()


def hit_as_json(hit: Hit) -> Json:
    parts = {"source": hit.source, "document": hit.document, "heading": hit.heading, "page": hit.page, "text": hit.text}
    return {name: part for name, part in parts.items() if part}


def _audiences_reached(action: KnowledgeAction) -> list[Reach]:
    """Documents with no audience are for everyone. Those of any audience but the requester's own are not."""
    if not action.audience:
        return []
    whose = "any audience" if references_in(action.audience) else f"“{action.audience}”"
    words = f"read the documents for {whose} in “{action.collection}”"
    extent = {"collection": action.collection.casefold(), "audience": action.audience}
    fix = Fix("The audience is their email", {"audience": BY_EMAIL})
    return [Reach(words, extent, lambda: [fix], [action.audience])]


KNOWLEDGE = ToolKind(
    knowledge_tool,
    reaches=_audiences_reached,
    fault=knowledge_settings_fault,
    only_reads=True,
    is_search=True,
    gives_passages=True,
    gives_choices=False,
)
