import re
import zlib

from django import forms
from django.contrib import messages
from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe
from django.views.decorators.vary import vary_on_headers
from django_htmx.http import HttpResponseClientRefresh

from accounts import audit
from accounts.access import ANYONE_SIGNED_IN, allow, current_user
from accounts.models import Role, User
from accounts.refusal import Conflict, Refused
from accounts.sockets import poll_response
from monitor.learning.labels import label_of, mark_run
from monitor.run_page.live import RunFeed, limited_run_context, render_access_lost
from monitor.run_page.progress import RunProgress, render_initial_panels
from monitor.run_page.prompt_snapshot import rebuild_prompt
from monitor.run_page.timeline import build_steps
from workflows.builder.canvas import read_only_canvas_data
from workflows.engine import journal
from workflows.engine.turns import earlier_turns
from workflows.lib.values import in_words
from workflows.models import Run, Status, Workflow
from workflows.models.run import Runs
from workflows.runner.runs import cancel_run

PAGE_SIZE = 50
FIRST_MESSAGES, LAST_MESSAGES = 20, 180
MAX_VISIBILITY_BATCH = 5000


class RunFilterForm(forms.Form):
    workflow = forms.ModelChoiceField(
        Workflow.objects.only("name").order_by("name"), required=False, empty_label="All workflows"
    )
    status = forms.ChoiceField(choices=[("", "Any status"), *Status.choices], required=False)
    parent = forms.IntegerField(min_value=1, max_value=2**62, required=False)
    before = forms.IntegerField(min_value=1, required=False)


@allow(*ANYONE_SIGNED_IN)
@require_safe
@vary_on_headers("HX-Request")
def run_list(request: HttpRequest) -> HttpResponse:
    """A filtered page of runs, with items only under their parent. An htmx refresh gets rows, or 204 if unchanged."""
    filters = RunFilterForm(request.GET)
    filters.is_valid()  # what is not valid is left out, and the page says so
    chosen = {name: value for name, value in filters.cleaned_data.items() if value}
    wanted = {"pk__lt" if name == "before" else name: value for name, value in chosen.items()}
    # Items are listed under the run that they belong to, or 500 of them would bury everything else.
    listed = Run.objects.all() if "parent" in chosen else Run.objects.filter(is_item=False)
    if "parent" in chosen and "workflow" in chosen:
        # The sum keeps SQLite from the workflow's index, by which it would read all its runs to find a few parts.
        listed = listed.alias(owner=F("workflow_id") + 0).filter(owner=wanted.pop("workflow").pk)
    rows = _newest_followed_runs(listed.filter(**wanted), current_user(request), PAGE_SIZE + 1)
    seen = str(zlib.crc32(repr([(run.pk, run.status, run.waits_for, run.workflow.name) for run in rows]).encode()))
    is_refresh = "HX-Request" in request.headers
    if is_refresh and request.GET.get("seen") == seen:
        return HttpResponse(status=204)  # so that nothing moves under the reader
    older = rows[PAGE_SIZE - 1].pk if len(rows) > PAGE_SIZE else None
    context = {"filters": filters, "chosen": chosen, "runs": rows[:PAGE_SIZE], "older": older, "seen": seen}
    return render(request, "monitor/run_page/list_rows.html" if is_refresh else "monitor/run_page/list.html", context)


@allow(*ANYONE_SIGNED_IN)
@require_safe
def run_page(request: HttpRequest, run_id: int) -> HttpResponse:
    """Show a run and audit the viewing. A status poll, or a user who may not see it all, gets the limited page."""
    user = current_user(request)
    run = _visible_runs(request).select_related("workflow", "version", "started_by").filter(pk=run_id).first()
    if run is None or ("HX-Request" in request.headers and "status" in request.GET):
        return _limited_page(request, run_id)
    audit.record_seen(user, run)
    progress = RunProgress(run)
    steps, _ = progress.advance()
    context = {
        "run": run,
        "steps": steps,
        "asked": progress.state.input["item"] if run.is_item else progress.state.input,
        "panels": render_initial_panels(progress, user),
        "boot": read_only_canvas_data(progress.timeline.file),
    }
    return render(request, "monitor/run_page/page.html", context)


@allow(*ANYONE_SIGNED_IN)
@require_safe
def run_live(request: HttpRequest, run_id: int) -> HttpResponse:
    """Return what the run page's socket would send first, for a browser that has none."""
    user, after = current_user(request), request.GET.get("after", "")
    run = _visible_runs(request).select_related("version").filter(pk=run_id).first()
    if run is None:
        return poll_response(request, render_access_lost(run_id, user))
    audit.record_seen(user, run)
    return poll_response(
        request, RunFeed(run, int(after) if re.fullmatch("[0-9]{1,9}", after) else 0).next_message(user)
    )


@allow(*ANYONE_SIGNED_IN)
@require_safe
def step_detail(request: HttpRequest, run_id: int, seq: int, number: int) -> HttpResponse:
    run = get_object_or_404(_visible_runs(request).select_related("version"), pk=run_id)
    audit.record_seen(current_user(request), run)
    steps = build_steps(journal.read(run.pk), run.version.file, earlier_turns(run) if seq == 1 else ())
    details = next((step.details for step in steps if step.seq == seq), ())
    if number >= len(details):
        raise Http404
    return render(request, "monitor/run_page/step_detail.html", {"detail": details[number]})


@allow(*ANYONE_SIGNED_IN)
@require_POST
def cancel_run_view(request: HttpRequest, run_id: int) -> HttpResponse:
    try:
        cancel_run(get_object_or_404(_visible_runs(request), pk=run_id), current_user(request))
    except Conflict as conflict:
        messages.warning(request, str(conflict))
    return redirect("run", run_id=run_id)


def _newest_followed_runs(listed: Runs, user: User, count: int) -> list[Run]:
    """The newest runs that the user follows, checked in batches: else PostgreSQL would first follow every limit."""
    followed = Run.objects.followed_by(user).select_related("workflow", "started_by").defer("output", "workflow__draft")
    rows: list[Run] = []
    older, size = listed, count + count // 2
    while ids := list(older.order_by("-pk").values_list("pk", flat=True)[:size]):
        rows += followed.filter(pk__in=ids).order_by("-pk")[: count - len(rows)]
        if len(rows) == count or len(ids) < size:
            break
        older, size = listed.filter(pk__lt=ids[-1]), min(4 * size, MAX_VISIBILITY_BATCH)
    return rows


def _visible_runs(request: HttpRequest) -> Runs:
    return Run.objects.visible_to(current_user(request))


def _limited_page(request: HttpRequest, run_id: int) -> HttpResponse:
    """Show a limited run's result to whoever started it. The page polls to ask whether its `status` still holds."""
    context = limited_run_context(run_id, current_user(request))
    if not isinstance(run := context["run"], Run):
        raise Http404
    if "HX-Request" not in request.headers:
        return render(request, "monitor/run_page/limited_page.html", context)
    is_fresh = request.GET.get("status") == run.status + run.waits_for
    return HttpResponse(status=204) if is_fresh else HttpResponseClientRefresh()


@allow(*ANYONE_SIGNED_IN)
@require_safe
def turn_page(request: HttpRequest, run_id: int, number: int) -> HttpResponse:
    """Show what the model was sent in turn `number`, or with `?raw` the request as JSON. Audits the viewing."""
    user = current_user(request)
    run = get_object_or_404(_visible_runs(request).select_related("workflow", "version"), pk=run_id)
    if (seen := rebuild_prompt(run, number)) is None:
        raise Http404
    audit.record_seen(user, run)
    if "raw" in request.GET:
        return JsonResponse(seen.request(), json_dumps_params={"indent": 2, "ensure_ascii": False})
    first, rest = seen.shown[:FIRST_MESSAGES], seen.shown[FIRST_MESSAGES:]
    context = {
        "run": run,
        "seen": seen,
        "who": "agent" if seen.is_agent else "model",
        "messages_shown": [*first, *rest[-LAST_MESSAGES:]],
        "gap_after": len(first),
        "left_out": max(len(rest) - LAST_MESSAGES, 0),
        "tools": [(in_words(tool["name"]), tool) for tool in seen.tools],
        "tokens": f"{seen.tokens:,}",
        "budget": f"{seen.budget:,}" if seen.budget else "",
        "counted": f"{getattr(seen.outcome.event, 'tokens_in', 0):,}",
    }
    return render(request, "monitor/run_page/turn.html", context)


_MARKS = {"right": True, "wrong": False, "none": None}


@allow(Role.OPERATOR)
@require_POST
def mark_right_or_wrong(request: HttpRequest, run_id: int) -> HttpResponse:
    user = current_user(request)
    run = get_object_or_404(_visible_runs(request), pk=run_id)
    try:
        if (chosen := request.POST.get("mark", "")) not in _MARKS:
            raise Refused("Choose Right or Wrong.")
        mark_run(run, _MARKS[chosen], user)
    except Refused as refusal:
        return HttpResponse(str(refusal), content_type="text/plain; charset=utf-8", status=422)
    return render(request, "monitor/run_page/label.html", {"run": run, "label": label_of(run)})
