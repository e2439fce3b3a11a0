"""Prints the manual's block reference: `python manage.py block_reference > docs/blocks.md`."""

from collections.abc import Iterator
from typing import Any

from django.core.management import BaseCommand

from workflows.blocks import BLOCKS
from workflows.blocks.block import BlockSettings, Outlet
from workflows.lib.values import Json, as_text

HEAD = """# Blocks

Generated from the blocks by `python manage.py block_reference`. Names in `code` are those of the \
[workflow file](api.md#the-workflow-file)."""


class Command(BaseCommand):
    help = "Prints the block reference of the docs."

    def handle(self, *_args: Any, **_options: Any) -> None:
        self.stdout.write("\n\n".join([HEAD, *(_block_section(name, kind) for name, kind in BLOCKS.items())]))


def _block_section(name: str, kind: type[BlockSettings]) -> str:
    schema = kind.form_schema()
    rows = ["| Setting | Name | Notes |", "|---|---|---|", *_setting_rows(schema, schema.get("$defs", {}), "")]
    variants = list(_block_variants(kind, schema))
    ports = _join_labels([port for variant in variants for port in variant.ports()])
    outputs = _join_labels([output for variant in variants for output in variant.outputs()])
    facts = [f"{label}: {found}." for label, found in (("Ways out", ports), ("Gives", outputs)) if found]
    return "\n\n".join([f"## {kind.label} (`{name}`)", kind.explanation, "\n".join(rows), *facts])


def _setting_rows(schema: Json, definitions: Json, inside: str) -> Iterator[str]:
    for name, setting in schema["properties"].items():
        yield f"| {'↳ ' if inside else ''}{setting['title']} | `{inside}{name}` | {_setting_notes(setting)} |"
        if target := setting.get("items", {}).get("$ref"):
            yield from _setting_rows(definitions[target.rpartition("/")[2]], definitions, f"{inside}{name}[].")


def _setting_notes(setting: Json) -> str:
    labels = setting.get("x-labels", {})
    choices = [f"`{value}` ({labels[value]})" if value in labels else f"`{value}`" for value in setting.get("enum", ())]
    default = setting.get("default")
    notes = [
        setting.get("description"),
        "x-cost" in setting and f"Cost: {setting['x-cost']}",
        choices and f"One of {', '.join(choices)}.",
        default not in (None, "", [], {}) and f"Default: `{as_text(default)}`.",
        setting.get("x-widget", "").startswith("template") and "May hold values.",
        "maxLength" in setting and f"Up to {setting['maxLength']:,} characters.",
        "maxItems" in setting and f"Up to {setting['maxItems']:,}.",
        "maximum" in setting and f"From {setting.get('minimum', 0):,} to {setting['maximum']:,}.",
    ]
    return " ".join(note for note in notes if isinstance(note, str))


def _block_variants(kind: type[BlockSettings], schema: Json) -> Iterator[BlockSettings]:
    """Yield the block with each choice of each setting, since its ports and outputs depend on them."""
    yield kind.model_validate(kind.initial)
    for name, setting in schema["properties"].items():
        for choice in setting.get("enum", ()):
            yield kind.model_validate(kind.initial | {name: choice})


def _join_labels(things: list[Outlet]) -> str:
    """Each port or output once, though variants of a block may give it on different paths."""
    return ", ".join(dict.fromkeys(f"{thing.label} (`{thing.name}`)" for thing in things))
