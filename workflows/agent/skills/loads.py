"""What a builder can have loaded ahead of an agent's first turn, and reading it."""

from collections.abc import Iterable
from typing import Literal

from workflows.graph.settings import Settings, setting
from workflows.lib.values import Json, as_text
from workflows.models import Table
from workflows.resources.knowledge.limits import LONGEST_PASSAGE, LONGEST_QUESTION, USUAL_HITS
from workflows.resources.knowledge.search import collection_named, whole
from workflows.tools.knowledge import cited
from workflows.tools.table import by_name

MOST_LOADS, MOST_LOADED = 5, 12_000  # the latter in characters
ROOM_FOR_A_SEARCH = USUAL_HITS * (LONGEST_PASSAGE + 200)


class Load(Settings):
    what: Literal["table", "documents", "search"] = setting(
        "table",
        "Load",
        labels={"table": "A whole table", "documents": "All of a collection", "search": "What a search finds"},
    )
    table: str = setting("", "Table", source="table", when={"what": ["table"]}, most=120)
    collection: str = setting("", "Collection", source="collection", when={"what": ["documents", "search"]}, most=120)
    question: str = setting(
        "",
        "Search for",
        "Leave it empty to search for the agent's task.",
        widget="template-line",
        when={"what": ["search"]},
        most=LONGEST_QUESTION,
    )

    @property
    def kind(self) -> str:
        return "table" if self.what == "table" else "collection"

    @property
    def picked_name(self) -> str:
        return self.table if self.what == "table" else self.collection

    @property
    def subject(self) -> str:
        return f"the {self.kind} “{self.picked_name}”"

    def contents(self) -> Iterable[Json] | None:
        """Its rows or passages, read only as far as they are used. None if it is gone."""
        if self.what == "table":
            table = Table.objects.filter(name__iexact=self.table).first()
            if table is None:
                return None
            return (by_name(table, row.cells) for row in table.rows.order_by("pk").iterator(50))
        collection = collection_named(self.collection)
        return map(cited, whole(collection)) if collection else None


def fitting(items: Iterable[Json], room: int) -> tuple[list[Json], bool]:
    """The first ones that fit in so many characters, and whether that is all of them."""
    taken: list[Json] = []
    for item in items:
        if (room := room - size_of([item])) < 0:
            return taken, False
        taken.append(item)
    return taken, True


def size_of(items: list[Json]) -> int:
    return len(as_text(items)) if items else 0
