"""Which workflows would break if a table, a column or a model lost its name."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Q

from workflows.graph.block_kinds import REGISTERED
from workflows.graph.file import Block, WorkflowFile
from workflows.models import ENDED, Run, Status, Version, Workflow

MAX_WORKFLOWS_NAMED = 5


@dataclass(frozen=True)
class WorkflowUse:
    workflow: Workflow
    is_published: bool  # otherwise only unfinished runs of an earlier version need it


def workflows_using(source: str, name: str, column: str | None = None) -> list[WorkflowUse]:
    """The workflows that need this table, model, connection, collection or workflow, or this column of a table."""

    def is_needed(names_needed: Callable[[str], list[str]]) -> bool:
        return _has_name(name, names_needed(source)) and (column is None or _has_name(column, names_needed("column")))

    def is_needed_by(block: Block, file: WorkflowFile) -> bool:
        settings = REGISTERED[block.type].model_validate(block.settings)  # an unknown type fails, and allows nothing
        return is_needed(lambda source: settings.names_needed(source, block, file))

    return _find_uses(
        lambda file: (
            any(is_needed(action.names_needed) for action in file.actions)
            or any(is_needed_by(block, file) for block in file.blocks)
        )
    )


def describe_uses(uses: list[WorkflowUse]) -> str:
    """Say which workflows need the thing, and what to do about that."""
    sentences = []
    if published := [use for use in uses if use.is_published]:
        sentences.append(f"It is used by {_list_names(published)}. Take it out there and publish again first.")
    if earlier := [use for use in uses if not use.is_published]:
        sentences.append(f"Unfinished runs of {_list_names(earlier)} still need it. Let them finish, or cancel them.")
    return " ".join(sentences)


def _find_uses(needs_it: Callable[[WorkflowFile], bool]) -> list[WorkflowUse]:
    """The workflows with a version that passes `needs_it` and is published or has unfinished runs."""
    unfinished = Run.objects.filter(status__in=[status for status in Status if status not in ENDED], is_test=False)
    live = Q(pk__in=Workflow.objects.values("published")) | Q(pk__in=unfinished.values("version"))
    found: dict[int, WorkflowUse] = {}
    for version in Version.objects.filter(live).select_related("workflow").order_by("workflow__name", "-number"):
        if version.workflow_id not in found and needs_it(version.file):
            found[version.workflow_id] = WorkflowUse(version.workflow, version.workflow.published_id == version.pk)
    return list(found.values())


def _has_name(name: str, names: list[str]) -> bool:
    """Whether the name is among the names, ignoring case and the spaces around them."""
    return any(other.strip().casefold() == name.casefold() for other in names)


def _list_names(uses: list[WorkflowUse]) -> str:
    names = [f"“{use.workflow.name}”" for use in uses[:MAX_WORKFLOWS_NAMED]]
    if len(uses) > MAX_WORKFLOWS_NAMED:
        names.append(f"{len(uses) - MAX_WORKFLOWS_NAMED} more")
    return f"the workflow {names[0]}" if len(names) == 1 else f"the workflows {', '.join(names[:-1])} and {names[-1]}"
