"""Installs samples (each JSON file here) and templates (each folder under templates/) with their data."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from itertools import count

from django.db import transaction

from accounts.models import User
from workflows.blocks import BLOCKS
from workflows.builder import drafts
from workflows.lib.values import Json
from workflows.models import InstalledSample, Run, Table, Workflow
from workflows.resources.knowledge.changes import add_document, create_collection
from workflows.resources.knowledge.search import collection_named
from workflows.resources.tables.changes import create_table
from workflows.resources.tables.kinds import CellKind
from workflows.resources.uploads import store_upload
from workflows.runner.runs import start_run


@dataclass(frozen=True)
class Template:
    """A folder under templates/: its template.json, and the files of its sample data."""

    folder: Traversable
    data: Json

    @property
    def blocks(self) -> list[tuple[str, str]]:
        """The icon and label of each kind of block in it."""
        kinds = dict.fromkeys(block["type"] for block in self.data["workflow"]["blocks"])
        return [(BLOCKS[kind].icon, BLOCKS[kind].label) for kind in kinds if kind not in ("start", "end")]

    @property
    def files(self) -> list[str]:
        """The names of the files that the sample run uploads."""
        return [name for names in self.data.get("try_files", {}).values() for name in names]


def load_templates() -> dict[str, Template]:
    folders = [path for path in files("workflows.builder.samples").joinpath("templates").iterdir() if path.is_dir()]
    found = [Template(path, json.loads(path.joinpath("template.json").read_text("utf-8"))) for path in folders]
    return {template.folder.name: template for template in sorted(found, key=lambda entry: entry.data["order"])}


@transaction.atomic
def install_template(template: Template, by: User) -> Workflow:
    return install_with_data(template.data, template.folder, by=by)


def run_on_sample_data(template: Template, workflow: Workflow, by: User) -> Run:
    uploads = {
        field: [store_upload(name, template.folder.joinpath(name).read_bytes()).as_value for name in names]
        for field, names in template.data.get("try_files", {}).items()
    }
    return start_run(workflow, template.data["try"] | uploads, by=by)


def install_with_data(sample: Json, folder: Traversable, *, by: User | None) -> Workflow:
    """Publish a sample's workflow with its policy, tables and documents, never touching any that are already there."""
    file = sample["workflow"]
    for table in sample.get("tables", ()):
        name = _claim_name(file, "table", table["name"], lambda new: Table.objects.filter(name__iexact=new).exists())
        kinds = {column: CellKind.of(kind) for column, kind in table.get("kinds", {}).items()}
        create_table(name, table["columns"], by=by, rows=table["rows"], kinds=kinds)
    for documents in sample.get("collections", ()):
        collection = create_collection(_claim_name(file, "collection", documents["name"], collection_named), by=by)
        for name in documents["files"]:
            add_document(collection, name, folder.joinpath(name).read_bytes(), by=by)
    workflow, _ = drafts.create_with_policy(file | {"policy": sample.get("policy")}, by=by)
    return drafts.publish(workflow.pk, by=by).workflow


def _claim_name(file: Json, setting: str, wanted: str, is_taken: Callable[[str], object]) -> str:
    """Find an unused name for a table or a collection, and point the workflow at it."""
    name = next(option for n in count(1) if not is_taken(option := wanted if n == 1 else f"{wanted} {n}"))
    for part in (*file.get("actions", ()), *(block["settings"] for block in file["blocks"])):
        for holder in (part, *part.get("load_ahead", ())):
            if holder.get(setting) == wanted:
                holder[setting] = name
    if setting == "table":
        _rename_table_in_sql(file, wanted, name)
    return name


def _rename_table_in_sql(file: Json, old: str, new: str) -> None:
    """Rename a table in SQL tools and in scripted queries, which name their tables in double quotes."""
    tools = {action["name"]: action for action in file.get("actions", ()) if action.get("kind") == "sql"}
    for action in tools.values():
        action["tables"] = [new if table == old else table for table in action["tables"]]
    for call in (call for scene in file.get("practice", ()) for call in scene.get("calls", ())):
        if call["tool"] in tools:
            call["arguments"]["query"] = call["arguments"]["query"].replace(f'"{old}"', f'"{new}"')


def install_new_samples() -> list[Workflow]:
    """Install the samples not yet installed, and return them."""
    installed = set(InstalledSample.objects.values_list("name", flat=True))
    new = []
    for path in sorted(files("workflows.builder.samples").iterdir(), key=str):
        name = path.name.removesuffix(".json")
        if name != path.name and name not in installed:
            sample = json.loads(path.read_text("utf-8"))
            workflow = install_with_data(sample, files("workflows.builder.samples"), by=None)
            InstalledSample.objects.create(name=name, workflow=workflow)
            new.append(workflow)
    return new
