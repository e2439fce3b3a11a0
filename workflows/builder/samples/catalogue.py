"""Each folder under templates/ is a template: template.json, and the files of its sample data."""

import json
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable

from django.db import transaction

from accounts.models import User
from workflows.blocks import BLOCKS
from workflows.builder.samples.data import install_with_data
from workflows.lib.values import Json
from workflows.models import Run, Workflow
from workflows.resources.uploads import store_upload
from workflows.runner.runs import start_run


@dataclass(frozen=True)
class Template:
    folder: Traversable
    data: Json

    @property
    def blocks(self) -> list[tuple[str, str]]:
        """The icon and label of each kind of block in it."""
        kinds = dict.fromkeys(block["type"] for block in self.data["workflow"]["blocks"])
        return [(BLOCKS[kind].icon, BLOCKS[kind].label) for kind in kinds if kind not in ("start", "end")]

    @property
    def files(self) -> list[str]:
        """What the sample run uploads."""
        return [name for names in self.data.get("try_files", {}).values() for name in names]


def templates() -> dict[str, Template]:
    folders = files("workflows.builder.samples").joinpath("templates").iterdir()
    found = [
        Template(one, json.loads(one.joinpath("template.json").read_text("utf-8"))) for one in folders if one.is_dir()
    ]
    return {one.folder.name: one for one in sorted(found, key=lambda one: one.data["order"])}


@transaction.atomic
def use_template(template: Template, by: User) -> Workflow:
    return install_with_data(template.data, template.folder, by=by)


def run_on_sample_data(template: Template, workflow: Workflow, by: User) -> Run:
    uploads = {
        field: [store_upload(name, template.folder.joinpath(name).read_bytes()).as_value for name in names]
        for field, names in template.data.get("try_files", {}).items()
    }
    return start_run(workflow, template.data["try"] | uploads, by=by)
