"""The tools by which any visitor of a shared link could reach anyone's records.

The invariant: a link takes requests only while a builder has agreed to every open tool behind it. That is checked at
each visit, so it holds whatever opened a tool: a publish, a workflow used as a tool, a rule removed, or an upgrade.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

from django.conf import settings
from django.utils.module_loading import import_string

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from workflows.blocks import label_of, settings_of
from workflows.graph.business_rules import BusinessRule
from workflows.graph.file import REQUESTER_SOURCE, WorkflowFile
from workflows.lib.references import references_in
from workflows.lib.values import as_text, canonical, in_words
from workflows.models import SharedLink, Workflow
from workflows.models.workflow import find_published_version
from workflows.tools.kinds import tool_kind_of
from workflows.tools.reach import Reach, identifies_requester, is_kept_to_requester


@dataclass(frozen=True)
class OpenTool:
    """A tool or block of the workflow with this id. `action` is the tool's name, and empty for a block."""

    workflow: int
    label: str
    reach: Reach
    action: str = ""

    @property
    def key(self) -> str:
        """The same while it reaches the same records, whatever it is called."""
        return sha256(canonical([self.workflow, self.reach.extent]).encode()).hexdigest()[:16]


class NeedsAgreement(Refused):
    def __init__(self, tools: Sequence[OpenTool], what: str) -> None:
        names = ", ".join(dict.fromkeys(f"“{tool.label}”" for tool in tools))
        super().__init__(
            f"{what} would let any visitor reach anyone's records through {names}. "
            "Limit each to the requester's own, or say that you mean it."
        )


def open_tools(workflow_id: int, file: WorkflowFile) -> list[OpenTool]:
    """Those of this file, and of the published workflows that it uses as tools."""
    return [
        tool
        for member, its_file in workflow_family(workflow_id, file).items()
        for tool in _open_in_file(member, its_file, "" if member == workflow_id else f"{its_file.name} › ")
    ]


def workflow_family(workflow_id: int, file: WorkflowFile) -> dict[int, WorkflowFile]:
    """The file and those of the workflows that it runs, at any depth, by each workflow's id."""
    found, waiting = {workflow_id: file}, [file]
    while waiting:
        parent = waiting.pop()
        used = {name for block in parent.blocks for name in getattr(settings_of(block), "tools", ())}
        for action in (action for action in parent.actions if action.name in used):
            version = find_published_version(tool_kind_of(action).child_workflow(action))
            if version and version.workflow_id not in found:
                found[version.workflow_id] = version.file
                waiting.append(found[version.workflow_id])
    return found


def unagreed_tools(link: SharedLink) -> list[OpenTool]:
    """The open tools behind a link to which no builder has agreed. While there is one, the link is paused."""
    published = link.workflow.published
    found = open_tools(link.workflow_id, published.file) if published else []
    return [tool for tool in found if tool.key not in link.agreed]


def paused_links() -> list[SharedLink]:
    links = SharedLink.objects.filter(workflow__is_archived=False).select_related("workflow__published")
    return [link for link in links.defer("workflow__draft").order_by("pk") if unagreed_tools(link)]


def links_that_reach(workflow: Workflow) -> list[SharedLink]:
    """The workflow's own links, and those of workflows that use it as a tool."""
    return [
        link
        for link in SharedLink.objects.select_related("workflow__published").defer("workflow__draft")
        if (published := link.workflow.published) and workflow.pk in workflow_family(link.workflow_id, published.file)
    ]


def opened_by_publishing(workflow: Workflow, draft: WorkflowFile) -> list[tuple[SharedLink, list[OpenTool]]]:
    """Each link that publishing the draft would pause, with the tools that the draft opens for it."""
    if workflow.published is None or not (after := open_tools(workflow.pk, draft)):
        return []
    before = {tool.key for tool in open_tools(workflow.pk, workflow.published.file)}
    new = [tool for tool in after if tool.key not in before]
    links = links_that_reach(workflow) if new else []
    return [(link, tools) for link in links if (tools := [tool for tool in new if tool.key not in link.agreed])]


def agree_to(link: SharedLink, tools: Sequence[OpenTool], by: User | None) -> None:
    """Records a builder's word that any visitor of the link may use these tools. Call it in a transaction."""
    link.refresh_from_db(fields=["agreed"], from_queryset=SharedLink.objects.select_for_update(no_key=True))
    if new := [tool for tool in tools if tool.key not in link.agreed]:
        link.agreed = sorted({*link.agreed, *(tool.key for tool in new)})
        link.save(update_fields=["agreed"])
        listed = [f"{tool.label}: any visitor can {tool.reach.words}" for tool in new]
        audit.record(by, "link.opened", link.workflow, page=link.page, tools=listed)


def _open_in_file(workflow_id: int, file: WorkflowFile, prefix: str) -> Iterator[OpenTool]:
    def is_open(reach: Reach) -> bool:
        return REQUESTER_SOURCE in file.block or not is_kept_to_requester(reach)

    seen: set[str] = set()
    for block in file.blocks:
        block_settings = settings_of(block)
        for reach in filter(is_open, block_settings.reaches()):
            yield OpenTool(workflow_id, prefix + label_of(block), reach)
        for name in getattr(block_settings, "tools", ()):
            if name in seen or (action := file.action.get(name)) is None:
                continue
            # What a block gives the tool is as much out of a visitor's hands as a fixed input.
            as_used = action.model_copy(update={"fixed": action.fixed | block_settings.arguments()})
            pairs = zip(*map(tool_kind_of(action).reaches, (action, as_used)), strict=True)
            if reaches := [reach for reach, narrowed in pairs if is_open(narrowed)]:
                seen.add(name)
                if not _has_ownership_rule(workflow_id, file, name):
                    label = prefix + in_words(name).capitalize()
                    yield from (OpenTool(workflow_id, label, reach, name) for reach in reaches)


def _has_ownership_rule(workflow_id: int, file: WorkflowFile, tool: str) -> bool:
    """Whether a business rule that stops calls of the tool depends on who the verified requester is."""
    rules: Sequence[BusinessRule] = import_string(settings.HANDRAIL_BUSINESS_RULES)(workflow_id, file)
    for rule in (rule for rule in rules if rule.tool == tool and rule.otherwise != "watch"):
        paths = references_in(rule.require)
        sources = {path.partition(".")[0] for path in paths}
        asked = [lookup.arguments for name, lookup in rule.lookups.items() if name in sources]
        if identifies_requester([*paths, *references_in(as_text(asked))]):
            return True
    return False
