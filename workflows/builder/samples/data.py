"""Gives a sample or a template its own tables and documents. It never touches ones that are already there."""

from collections.abc import Callable
from importlib.resources.abc import Traversable
from itertools import count

from accounts.models import User
from workflows.builder import drafts
from workflows.graph.file import read_workflow
from workflows.lib.values import Json
from workflows.models import Table, Workflow
from workflows.resources.knowledge.changes import add_document, create_collection
from workflows.resources.knowledge.search import collection_named
from workflows.resources.tables.changes import create_table


def install_with_data(sample: Json, folder: Traversable, *, by: User | None) -> Workflow:
    file = sample["workflow"]
    for table in sample.get("tables", ()):
        name = _free_name(file, "table", table["name"], lambda one: Table.objects.filter(name__iexact=one).exists())
        create_table(name, table["columns"], by=by, rows=table["rows"])
    for documents in sample.get("collections", ()):
        collection = create_collection(_free_name(file, "collection", documents["name"], collection_named), by=by)
        for name in documents["files"]:
            add_document(collection, name, folder.joinpath(name).read_bytes(), by=by)
    workflow = drafts.create_workflow(read_workflow(file), by=by)
    return drafts.publish(workflow.pk, by=by).workflow


def _free_name(file: Json, setting: str, wanted: str, is_taken: Callable[[str], object]) -> str:
    """Points the workflow at the name too."""
    name = next(one for n in count(1) if not is_taken(one := wanted if n == 1 else f"{wanted} {n}"))
    for part in (*file.get("actions", ()), *(block["settings"] for block in file["blocks"])):
        for holder in (part, *part.get("load_ahead", ())):
            if holder.get(setting) == wanted:
                holder[setting] = name
    if setting == "table":
        _rename_in_sql(file, wanted, name)
    return name


def _rename_in_sql(file: Json, old: str, new: str) -> None:
    """A scripted query names its tables in double quotes."""
    tools = {action["name"]: action for action in file.get("actions", ()) if action.get("kind") == "sql"}
    for action in tools.values():
        action["tables"] = [new if one == old else one for one in action["tables"]]
    for call in (call for scene in file.get("practice", ()) for call in scene.get("calls", ())):
        if call["tool"] in tools:
            call["arguments"]["query"] = call["arguments"]["query"].replace(f'"{old}"', f'"{new}"')
