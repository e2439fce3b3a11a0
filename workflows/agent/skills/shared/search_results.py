"""The list of things in a tool's result: which reads are searches, what they found, and what was asked."""

from typing import Any

from workflows.agent.skills.shared.side_requests import MAX_REQUEST_LENGTH
from workflows.engine.active import ActiveRun
from workflows.graph.file import Action
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, in_words, key_of, shorten
from workflows.tools.kinds import tool_kind_of

_USUAL_LIST_KEYS = ("rows", "passages")
MAX_CONTEXT_MESSAGES, MAX_MESSAGE_LENGTH = 6, 500
_SEARCH_WORDS = frozenset({"search", "find", "list"})


def items_in(result: Any) -> list[Any] | None:
    """The items in a result: a bare list, its rows or passages, or its only list. None if it has no such list."""
    if isinstance(result, list):
        return result
    key = _list_key_in(result)
    return None if key is None else list(result[key])


def with_items(result: Any, items: list[Any], note: str = "") -> Any:
    """A copy of the result with `items` in place of its list. `note` tells the agent what was changed."""
    if isinstance(result, list):
        return {"results": items, "note": note} if note else items
    changed = result | {_list_key_in(result): items}
    if note:
        key = "note"
        while not isinstance(earlier := changed.get(key, ""), str):  # the tool's own data, which must not be lost
            key = f"further {key}"
        changed[key] = f"{earlier} {note}".strip()
    return changed


def _list_key_in(result: Any) -> str | None:
    """The key of a result's rows or passages, or else of its only list. None if it has no such list."""
    if not isinstance(result, dict):
        return None
    lists: list[str] = [key for key, value in result.items() if isinstance(value, list)]
    return next((key for key in _USUAL_LIST_KEYS if key in lists), lists[0] if len(lists) == 1 else None)


def search_hits(action: Action | None, result: Result) -> list[Any]:
    """What a search found. Empty for any other read, whose list, such as a record's lines, must stay whole."""
    if action is None or result.outcome != "ok":
        return []
    if not tool_kind_of(action).is_search:
        words = key_of(in_words(action.name)).split("_")
        if _is_record_with_id(result) or _SEARCH_WORDS.isdisjoint(words):
            return []
    return items_in(result.value) or []


def filterable_items(action: Action | None, result: Result) -> list[Any]:
    """The items that a requester's feedback may thin out: any list looked up, but no calculation and no one record."""
    if action is None or not tool_kind_of(action).gives_choices or result.outcome != "ok" or _is_record_with_id(result):
        return []
    return items_in(result.value) or []


def sources_of(action: Action | None, arguments: Json) -> list[str]:
    """The tables that a call reads, or else its tool."""
    return tool_kind_of(action).sources(action, arguments) if action else []


def display_name(hit: Any) -> Any:
    """What people would know a hit by: its source, name or title, or else its first value."""
    if not isinstance(hit, dict):
        return hit
    fields = {key.lower(): value for key, value in hit.items()}
    return next(filter(None, (*map(fields.get, ("source", "name", "title")), *fields.values())), "")


def request_with_context(active: ActiveRun) -> Json:
    """The task and the messages around it, for a side request: "Yes, that one" means nothing alone."""
    earlier = [f"{turn['role']}: {as_text(turn.get('content'))}" for turn in active.state.history]
    later = [f"{'operator' if said.by else 'user'}: {said.text}" for said in active.state.said[-MAX_CONTEXT_MESSAGES:]]
    about = {
        "earlier_messages": [shorten(line, MAX_MESSAGE_LENGTH) for line in earlier[-MAX_CONTEXT_MESSAGES:]],
        "request": shorten(active.visit.task, MAX_REQUEST_LENGTH),
        "later_messages": [shorten(line, MAX_MESSAGE_LENGTH) for line in later],
    }
    return {name: part for name, part in about.items() if part}


def _is_record_with_id(result: Result) -> bool:
    return isinstance(result.value, dict) and "id" in result.value
