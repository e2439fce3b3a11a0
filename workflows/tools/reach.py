"""Which records a tool reaches whoever is asking, and the settings that would keep it to the requester's own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from workflows.graph.file import REQUESTER_SOURCE, Owner, ServiceAction
from workflows.lib.references import references_in
from workflows.lib.values import Json, as_text, in_words, key_of
from workflows.models import Table

BY_EMAIL, BY_ID = (f"{{{{{REQUESTER_SOURCE}.{field}}}}}" for field in ("email", "id"))
_SAMPLE_ROWS = 50


@dataclass(frozen=True)
class Fix:
    """`settings` replace those of the tool. `is_likely` if the data or the names suggest that it is the right one."""

    label: str
    settings: Json
    is_likely: bool = False


@dataclass(frozen=True)
class Reach:
    """`words` follow "Any visitor can …". Agreeing to it holds for as long as `extent` stays the same."""

    words: str
    extent: Json
    fixes: Callable[[], Sequence[Fix]] = tuple  # not worked out at every visit, since that reads tables
    limited_by: Sequence[Any] = ()  # the fixed values and templates that narrow it


def identifies_requester(paths: Iterable[str]) -> bool:
    """Whether one of these values says which verified requester is asking. A name does not."""
    return any(f"{{{{{path}}}}}" in (BY_EMAIL, BY_ID) for path in paths)


def is_kept_to_requester(reach: Reach) -> bool:
    """Whether the requester alone fills something that narrows it. With a typed ending, one ID could become another."""
    inserted = (references_in(value) for value in reach.limited_by if isinstance(value, str))
    return any(paths and all(identifies_requester([path]) for path in paths) for paths in inserted)


def owner_choices(table: Table | None) -> Iterator[tuple[str, Owner, bool]]:
    """For each column, how it could name a row's owner: in words, as a setting, and whether it seems to."""
    rows = list(table.rows.order_by("pk").values_list("cells", flat=True)[:_SAMPLE_ROWS]) if table else []
    for column in table.columns if table else ():
        cells = [cell for row in rows if (cell := row.get(column["key"], "").strip())]
        is_email = all("@" in cell for cell in cells) if cells else "mail" in key_of(column["name"])
        owner = Owner(column=column["name"], value=BY_EMAIL if is_email else BY_ID)
        yield f"“{owner.column}” holds their {'email' if is_email else 'ID'}", owner, is_email


def service_reach(action: ServiceAction, service: str, extent: Json) -> list[Reach]:
    """Handrail cannot see into a service, so any of its tools counts until the requester fills one of its inputs."""
    inputs = [name for name in action.parameters.get("properties", {}) if name not in action.fixed]
    fixes = [
        Fix(f"“{in_words(name)}” is their {what}", {"fixed": action.fixed | {name: value}}, is_likely)
        for name in inputs
        for what, value, is_likely in (("email", BY_EMAIL, "mail" in key_of(name)), ("ID", BY_ID, False))
    ]
    words = f"have it {'read' if action.effect == 'read' else 'change'} whatever it reaches at {service}"
    given = {"inputs": sorted(inputs), "fixed": sorted(references_in(as_text(action.fixed)))}
    return [
        Reach(words, extent | given | {"reads": action.effect == "read"}, lambda: fixes, list(action.fixed.values()))
    ]
