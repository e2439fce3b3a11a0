"""Sharing a page whose tools are not limited to the requester, with the builder's word that this is meant."""

from workflows.starts.links import share_link
from workflows.starts.open_tools import open_tools


def share_openly(workflow, page, by):
    workflow.refresh_from_db()
    agreed = {tool.key for tool in open_tools(workflow.pk, workflow.published.file)}
    return share_link(workflow, page, by, agreed)


def agree_in_browser(page):
    """On the page that follows “Share the … by link” if a tool is open."""
    page.get_by_label("Any visitor may do all this").check()
    page.get_by_role("button", name="Share it as it is").click()
