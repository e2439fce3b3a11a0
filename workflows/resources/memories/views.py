from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Max, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods

from accounts import audit
from accounts.access import allow, current_user
from accounts.models import Role
from workflows.models import Preference, Workflow, requesters
from workflows.resources.memories.changes import erase_preferences, select_preferences

PAGE_SIZE = 25


@allow(Role.BUILDER)
@require_http_methods(["GET", "HEAD", "POST"])
def workflow_memories(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """List the requesters' likes and dislikes, auditing the look. A POST erases one, a requester's, or all."""
    workflow, user = get_object_or_404(Workflow.objects.defer("draft"), pk=workflow_id), current_user(request)
    visible = Preference.objects.visible_to(user).filter(workflow=workflow)
    if request.method == "POST":
        whose = request.POST.get("requester", "")
        among = visible.filter(requester=whose) if whose else visible
        count = erase_preferences(workflow, select_preferences(among, request.POST.get("erase", "")), by=user)
        messages.success(request, "1 memory is erased." if count == 1 else f"{count} memories are erased.")
        return redirect(request.get_full_path())
    query = request.GET.get("q", "").strip()[:200]
    found = visible.filter(Q(item__icontains=query) | requesters.search_filter(query)) if query else visible
    people = found.values("requester").annotate(latest=Max("updated_at")).order_by("-latest", "requester")
    page = Paginator(people, PAGE_SIZE).get_page(request.GET.get("page"))
    by_requester: dict[str, list[Preference]] = {person["requester"]: [] for person in page}
    for preference in visible.filter(requester__in=by_requester).order_by("-updated_at"):
        by_requester[preference.requester].append(preference)
    if by_requester:
        audit.record_seen(user, f"the memories of “{workflow.name}”")
    rows = [(requester, requesters.display_name(requester), listed) for requester, listed in by_requester.items()]
    context = {"workflow": workflow, "page": page, "rows": rows, "wanted": query}
    return render(request, "workflows/resources/memories/list.html", context)


urlpatterns = [path("workflows/<int:workflow_id>/memories/", workflow_memories, name="workflow_memories")]
