"""What the canvas in the browser is told of blocks and of one workflow."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache

from accounts.templatetags.screens import icon
from workflows.agent import practice
from workflows.blocks import BLOCKS, label_of
from workflows.blocks.block import Named
from workflows.builder.checks import problems_in, read_blocks
from workflows.graph.file import WorkflowFile
from workflows.lib.references import REFERENCE
from workflows.lib.values import Json, in_words, shorten
from workflows.llm.servers import default_label
from workflows.models import ModelServer


@cache
def catalogue() -> list[Json]:
    """Shared, so nobody may change it. Making the schemas takes longer than all the rest of a page."""
    return [
        {
            "type": name,
            "label": kind.label,
            "description": kind.explanation,
            "icon": kind.icon,
            "svg": icon(kind.icon),
            "group": kind.group,
            "has_input": name != "start",
            "single": name == "start",
            "item_port": kind.item_port,
            "ports": [asdict(port) for port in kind.model_validate(kind.initial).ports()],
            "initial": kind.initial,
            "settings": kind.form_schema(),
        }
        for name, kind in BLOCKS.items()
    ]


def analysis(file: WorkflowFile) -> Json:
    return {"problems": [asdict(problem) for problem in problems_in(file)], "blocks": _shapes(file)}


def read_only_boot(file: WorkflowFile) -> Json:
    """For anyone who may watch a run, so it leaves out settings and addresses."""
    blocks = [block.model_copy(update={"settings": {}}).model_dump(exclude_none=True) for block in file.blocks]
    return {
        "file": file.as_json() | {"blocks": blocks, "actions": [], "notes": [], "practice": []},
        "catalogue": catalogue(),
        "analysis": {"problems": [], "blocks": {name: one | {"summary": ""} for name, one in _shapes(file).items()}},
    }


def model_choices(file: WorkflowFile) -> list[Json]:
    label = default_label()
    default = f"The default ({label})" if label else practice.LABEL if file.practice else "The default (none yet)"
    names = ModelServer.objects.order_by("name").values_list("name", flat=True)
    return [{"value": "", "label": default}, *({"value": name, "label": name} for name in names)]


def _shapes(file: WorkflowFile) -> dict[str, Json]:
    known = read_blocks(file)[0]
    outputs = {identifier: settings.outputs_among(known) for identifier, settings in known.items()}
    return {
        identifier: {
            "ports": [asdict(port) for port in settings.ports()],
            "outputs": [asdict(output) for output in outputs[identifier]],
            "summary": shorten(
                REFERENCE.sub(lambda found: _as_on_a_chip(found[1], file, outputs), settings.summary()), 90
            ),
        }
        for identifier, settings in known.items()
    }


def _as_on_a_chip(path: str, file: WorkflowFile, outputs: Mapping[str, Sequence[Named]]) -> str:
    source, _, name = path.partition(".")
    holders = [one for one in outputs.get(source, ()) if f"{name}.".startswith(f"{one.name}.")]
    output = max(holders, key=lambda one: len(one.name), default=Named("", ""))
    rest = [in_words(part).capitalize() for part in name.removeprefix(output.name).split(".")]
    owner = label_of(file.block[source]) if source in file.block else in_words(source).capitalize()
    return " › ".join(filter(None, [owner, output.label, *rest]))
