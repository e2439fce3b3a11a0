"""The list of things that a search found, within a tool's result."""

from typing import Any

_USUAL = ("rows", "passages")


def items_in(result: Any) -> list[Any] | None:
    """A bare list, a table's rows, a search's passages, or the one list in an object. None if it is none of these."""
    if isinstance(result, list):
        return result
    key = _key_in(result)
    return None if key is None else list(result[key])


def with_items(result: Any, items: list[Any], note: str = "") -> Any:
    """A copy of a result in which `items_in` finds a list. `note` tells the agent what was changed."""
    if isinstance(result, list):
        return {"results": items, "note": note} if note else items
    changed = result | {_key_in(result): items}
    if note:
        key = "note"
        while not isinstance(earlier := changed.get(key, ""), str):  # the tool's own data, which must not be lost
            key = f"further {key}"
        changed[key] = f"{earlier} {note}".strip()
    return changed


def _key_in(result: Any) -> str | None:
    if not isinstance(result, dict):
        return None
    lists: list[str] = [key for key, value in result.items() if isinstance(value, list)]
    return next((key for key in _USUAL if key in lists), lists[0] if len(lists) == 1 else None)
