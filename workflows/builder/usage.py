"""Which workflows would break if a table, a column or a model lost its name."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Q

from workflows.blocks import settings_of
from workflows.blocks.block import BlockSettings
from workflows.blocks.table import TableBlock, columns_read
from workflows.graph.file import Block, SqlAction, TableAction, WorkflowFile
from workflows.models import ENDED, Run, Status, Version, Workflow

MOST_NAMED = 5


@dataclass(frozen=True)
class Use:
    workflow: Workflow
    is_published: bool  # otherwise only unfinished runs of an earlier version need it


def workflows_using_table(name: str, column: str | None = None) -> list[Use]:
    def names_it(action: TableAction) -> bool:
        return _same(action.table, name) and (
            column is None or any(_same(named, column) for named in (*action.match, *action.change))
        )

    def queries_it(action: SqlAction) -> bool:
        """It is told of the columns as they are, so it needs none by name."""
        return column is None and any(_same(table, name) for table in action.tables)

    def picks_it(block: BlockSettings) -> bool:
        return _picks(block, "table", name) and (column is None or _picks(block, "column", column))

    def reads_it(block: Block, file: WorkflowFile) -> bool:
        settings = TableBlock.model_validate(block.settings)
        return _same(settings.table, name) and settings.keys.get(column or "") in columns_read(block.id, file)

    return _uses(
        lambda file: (
            any(isinstance(action, TableAction) and names_it(action) for action in file.actions)
            or any(isinstance(action, SqlAction) and queries_it(action) for action in file.actions)
            or any(reads_it(block, file) for block in file.blocks if block.type == "table")
            or any(picks_it(settings_of(block)) for block in file.blocks)
        )
    )


def workflows_picking(source: str, name: str) -> list[Use]:
    """In a block's setting with this `source`, or in an action's field of that name."""
    return _uses(
        lambda file: (
            any(_same(getattr(action, source, None), name) for action in file.actions)
            or any(_picks(settings_of(block), source, name) for block in file.blocks)
        )
    )


def _picks(block: BlockSettings, source: str, name: str) -> bool:
    return any(_same(picked, name) for picked in block.picked(source))


def workflows_using_model(name: str) -> list[Use]:
    return _uses(
        lambda file: any(
            _same(block.settings.get("model"), name) or _picks(settings_of(block), "model", name)
            for block in file.blocks
        )
    )


def in_a_sentence(uses: list[Use]) -> str:
    """Who needs it, and what to do about that."""
    sentences = []
    if published := [use for use in uses if use.is_published]:
        sentences.append(f"It is used by {_listed(published)}. Take it out there and publish again first.")
    if earlier := [use for use in uses if not use.is_published]:
        sentences.append(f"Unfinished runs of {_listed(earlier)} still need it. Let them finish, or cancel them.")
    return " ".join(sentences)


def _uses(needs_it: Callable[[WorkflowFile], bool]) -> list[Use]:
    unfinished = Run.objects.filter(status__in=[status for status in Status if status not in ENDED], is_test=False)
    live = Q(pk__in=Workflow.objects.values("published")) | Q(pk__in=unfinished.values("version"))
    found: dict[int, Use] = {}
    for version in Version.objects.filter(live).select_related("workflow").order_by("workflow__name", "-number"):
        if version.workflow_id not in found and needs_it(version.file):
            found[version.workflow_id] = Use(version.workflow, version.workflow.published_id == version.pk)
    return list(found.values())


def _same(named: object, name: str) -> bool:
    return isinstance(named, str) and named.strip().casefold() == name.casefold()


def _listed(uses: list[Use]) -> str:
    names = [f"“{use.workflow.name}”" for use in uses[:MOST_NAMED]]
    if len(uses) > MOST_NAMED:
        names.append(f"{len(uses) - MOST_NAMED} more")
    return f"the workflow {names[0]}" if len(names) == 1 else f"the workflows {', '.join(names[:-1])} and {names[-1]}"
