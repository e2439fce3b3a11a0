"""Which workflows would break if a table, a column or a model lost its name."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Q

from workflows.graph.block_kinds import REGISTERED
from workflows.graph.file import Block, WorkflowFile
from workflows.models import ENDED, Run, Status, Version, Workflow

MOST_NAMED = 5


@dataclass(frozen=True)
class Use:
    workflow: Workflow
    is_published: bool  # otherwise only unfinished runs of an earlier version need it


def workflows_using(source: str, name: str, column: str | None = None) -> list[Use]:
    """The workflows that need this table, model, connection, collection or workflow, or this column of a table."""

    def is_needed(names_needed: Callable[[str], list[str]]) -> bool:
        return _is_among(name, names_needed(source)) and (column is None or _is_among(column, names_needed("column")))

    def is_needed_by(block: Block, file: WorkflowFile) -> bool:
        settings = REGISTERED[block.type].model_validate(block.settings)  # an unknown type fails, and allows nothing
        return is_needed(lambda source: settings.names_needed(source, block, file))

    return _uses(
        lambda file: (
            any(is_needed(action.names_needed) for action in file.actions)
            or any(is_needed_by(block, file) for block in file.blocks)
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


def _is_among(name: str, names: list[str]) -> bool:
    return any(other.strip().casefold() == name.casefold() for other in names)


def _listed(uses: list[Use]) -> str:
    names = [f"“{use.workflow.name}”" for use in uses[:MOST_NAMED]]
    if len(uses) > MOST_NAMED:
        names.append(f"{len(uses) - MOST_NAMED} more")
    return f"the workflow {names[0]}" if len(names) == 1 else f"the workflows {', '.join(names[:-1])} and {names[-1]}"
