"""“What it remembers about you”, in the chat and the form."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from accounts.access import ANYONE_SIGNED_IN, allow, public
from workflows.graph.block_kinds import kind_of
from workflows.models import SharedLink
from workflows.resources.memories.changes import erase_preferences, preferences_of, select_preferences
from workflows.starts.views.hosting import Access, access_by_account, access_by_link, hosted_page, sets_visitor_cookie


@allow(*ANYONE_SIGNED_IN)
@require_http_methods(["GET", "HEAD", "POST"])
@hosted_page
def private_memories(request: HttpRequest, workflow_id: int) -> HttpResponse:
    return _memories_page(request, access_by_account(request, workflow_id))


@public
@require_http_methods(["GET", "HEAD", "POST"])
@hosted_page
@sets_visitor_cookie
def shared_memories(request: HttpRequest, key: str) -> HttpResponse:
    page = SharedLink.objects.filter(key=key).values_list("page", flat=True).first()
    return _memories_page(request, access_by_link(request, page or "", key))


def memories_address(access: Access) -> str:
    """The URL of the requester's memories. Empty if there are none, and no agent here would remember anything."""
    remembers = any(kind_of(block).is_agent and block.settings.get("memory") for block in access.file.blocks)
    if not (remembers or preferences_of(access.workflow.pk, access.requester).exists()):
        return ""
    if access.link:
        return reverse("shared_memories", args=[access.link.key])
    return reverse("private_memories", args=[access.workflow.pk])


def _memories_page(request: HttpRequest, access: Access) -> HttpResponse:
    """Show what is remembered about the requester. A POST first erases the chosen memories."""
    memories, erased = preferences_of(access.workflow.pk, access.requester), 0
    if request.method == "POST":
        erased = erase_preferences(
            access.workflow, select_preferences(memories, request.POST.get("erase", "")), by=access.by
        )
    context = {"memories": memories, "erased": erased, "by_browser": access.link is not None}
    return render(request, "workflows/starts/memories.html", context)
