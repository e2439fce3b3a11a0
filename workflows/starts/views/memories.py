"""“What it remembers about you”, in the chat and the form."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from accounts.access import ANYONE_SIGNED_IN, allow, public
from workflows.graph.block_kinds import kind_of
from workflows.models import SharedLink
from workflows.resources.memories.changes import chosen, erase, remembered
from workflows.starts.views.hosting import Entrance, by_account, by_link, hosted, knows_the_browser


@allow(*ANYONE_SIGNED_IN)
@require_http_methods(["GET", "HEAD", "POST"])
@hosted
def private_memories(request: HttpRequest, workflow_id: int) -> HttpResponse:
    return _memories(request, by_account(request, workflow_id))


@public
@require_http_methods(["GET", "HEAD", "POST"])
@hosted
@knows_the_browser
def shared_memories(request: HttpRequest, key: str) -> HttpResponse:
    page = SharedLink.objects.filter(key=key).values_list("page", flat=True).first()
    return _memories(request, by_link(request, page or "", key))


def memories_address(entrance: Entrance) -> str:
    """Empty if nothing is remembered, and no agent here would remember anything."""
    remembers = any(kind_of(block).is_agent and block.settings.get("memory") for block in entrance.file.blocks)
    if not (remembers or remembered(entrance.workflow.pk, entrance.requester).exists()):
        return ""
    if entrance.link:
        return reverse("shared_memories", args=[entrance.link.key])
    return reverse("private_memories", args=[entrance.workflow.pk])


def _memories(request: HttpRequest, entrance: Entrance) -> HttpResponse:
    theirs, erased = remembered(entrance.workflow.pk, entrance.requester), 0
    if request.method == "POST":
        erased = erase(entrance.workflow, chosen(theirs, request.POST.get("erase", "")), by=entrance.by)
    context = {"memories": theirs, "erased": erased, "by_browser": entrance.link is not None}
    return render(request, "workflows/starts/memories.html", context)
