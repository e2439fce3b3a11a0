"""Which of an agent's reads are searches. The list in another result, such as an order's items, must stay whole."""

from typing import Any

from workflows.agent.skills.found import items_in
from workflows.agent.skills.verdicts import LONGEST_REQUEST
from workflows.engine.active import ActiveRun
from workflows.graph.file import Action, SqlAction, TableAction
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, in_words, key_of, shorten

MOST_MESSAGES, LONGEST_MESSAGE = 6, 500
_SEARCH_WORDS = frozenset({"search", "find", "list"})


def hits_of(action: Action | None, result: Result) -> list[Any]:
    """Empty unless this is a search that found something."""
    if action is None or result.outcome != "ok":
        return []
    if action.kind not in ("knowledge", "table_find"):
        words = key_of(in_words(action.name)).split("_")
        if _is_one_record(result) or _SEARCH_WORDS.isdisjoint(words):
            return []
    return items_in(result.value) or []


def choices_in(action: Action | None, result: Result) -> list[Any]:
    """What a requester's tastes may thin out: any list that was looked up, but no calculation and no one record."""
    if action is None or action.kind in ("code", "knowledge") or result.outcome != "ok" or _is_one_record(result):
        return []
    return items_in(result.value) or []


def sources_of(action: Action | None, arguments: Json) -> list[str]:
    """The tables that a call reads, or else its tool."""
    if isinstance(action, SqlAction):
        query = f"_{key_of(as_text(arguments.get('query')))}_"
        return [name for name in action.tables if f"_{key_of(name)}_" in query]
    if isinstance(action, TableAction):
        return [action.table]
    return [in_words(action.name)] if action else []


def name_of(hit: Any) -> Any:
    """What people would know it by."""
    if not isinstance(hit, dict):
        return hit
    fields = {key.lower(): value for key, value in hit.items()}
    return next(filter(None, (*map(fields.get, ("source", "name", "title")), *fields.values())), "")


def request_of(active: ActiveRun) -> Json:
    """The task, with the talk around it: "Yes, that one" means nothing alone."""
    earlier = [f"{one['role']}: {as_text(one.get('content'))}" for one in active.state.started.history or ()]
    later = [f"{'operator' if one.by else 'user'}: {one.text}" for one in active.state.said[-MOST_MESSAGES:]]
    about = {
        "earlier_messages": [shorten(one, LONGEST_MESSAGE) for one in earlier[-MOST_MESSAGES:]],
        "request": shorten(active.visit.task, LONGEST_REQUEST),
        "later_messages": [shorten(one, LONGEST_MESSAGE) for one in later],
    }
    return {name: part for name, part in about.items() if part}


def _is_one_record(result: Result) -> bool:
    return isinstance(result.value, dict) and "id" in result.value
