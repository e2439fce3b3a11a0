"""The page "Share and start"."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from accounts.access import allow, current_user
from accounts.models import Role, User
from accounts.refusal import Refused
from accounts.secrets import UnreadableSecret, decrypt, encrypt
from workflows.blocks.start import Start, start_of
from workflows.engine import daily_cap
from workflows.engine.identity import mail_server
from workflows.graph.fields import InputField
from workflows.lib.values import Json
from workflows.llm.servers import price_of
from workflows.models import Schedule, Webhook, Workflow
from workflows.resources.forms import FieldsForm
from workflows.starts import links, schedules, webhooks
from workflows.starts.chats import message_field
from workflows.starts.forms import CapForm, TimingForm
from workflows.starts.links import absolute_url, curl_command, sample_input
from workflows.starts.open_tools import NeedsAgreement, unagreed_tools
from workflows.starts.timing import Timing
from workflows.tools.reach import identifies_requester

TIMES_SHOWN = 4
_LINK_ACTIONS: dict[str, Callable[[Workflow, str, User], object]] = {
    "share": links.share_link,
    "replace": links.replace_link,
    "stop": links.stop_sharing,
}
_OTHER_ACTIONS: dict[tuple[str, str], Callable[[Workflow, User], None]] = {
    ("webhook", "remove"): webhooks.remove_webhook,
    ("schedule", "pause"): schedules.pause_schedule,
    ("schedule", "resume"): schedules.resume_schedule,
    ("schedule", "remove"): schedules.remove_schedule,
}


@dataclass(frozen=True)
class _ScheduleForms:
    timing: TimingForm
    input: FieldsForm


@allow(Role.BUILDER)
@require_http_methods(["GET", "POST"])
@never_cache
def workflow_starts(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Show the page "Share and start", and apply what is changed on it."""
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    if workflow.published is None:
        return render(request, "workflows/starts/share.html", {"workflow": workflow})
    start = start_of(workflow.published.file)
    schedule = Schedule.objects.filter(workflow=workflow).first()
    part, _, verb = request.POST.get("action", "").partition(":")
    is_saving = (part, verb) == ("schedule", "save")
    forms = _schedule_forms(request, start, schedule, is_saving)
    day = daily_cap.usage_today(workflow.pk)
    typed = request.POST if (part, verb) == ("cap", "save") else None
    cap_form = CapForm(typed, initial={"tokens": f"{day.tokens:,}", "money": day.money})
    if cap_form.is_valid():
        daily_cap.set_cap(workflow, **cap_form.cleaned_data, by=current_user(request))
        return redirect(f"{request.path}#{part}")
    if request.method == "POST" and not cap_form.is_bound:
        try:
            if not is_saving:
                _change_link_webhook_or_schedule(request, workflow, part, verb)
                return redirect(f"{request.path}#{part}")
            if forms.timing.is_valid() and forms.input.is_valid():
                schedules.set_schedule(workflow, forms.timing.timing(), forms.input.answers(), current_user(request))
                return redirect(f"{request.path}#{part}")
        except NeedsAgreement:
            return redirect(f"{reverse('workflow_access', args=[workflow.pk])}?for={part}")
        except Refused as refusal:
            messages.error(request, str(refusal))
    context = {
        "workflow": workflow,
        "has_changes": workflow.has_unpublished_changes(),
        "is_local": not settings.HANDRAIL_URL,
        "needed": [field.name for field in start.form if field.required],
        "needs_files": any(field.required and field.kind == "files" for field in start.form),
        "fits_chat": message_field(start) is not None,
        "links": {
            link.page: absolute_url(request, reverse(f"shared_{link.page}", args=[link.key]))
            for link in workflow.links.all()
        },
        "paused": [link.page for link in workflow.links.all() if unagreed_tools(link)],
        "cannot_verify": any(identifies_requester(action.references) for action in workflow.published.file.actions)
        and mail_server() is None,
        "forms": forms,
        "cap_form": cap_form,
        "api_example": curl_command(
            absolute_url(request, f"/api/v1/workflows/{workflow.pk}/runs"), "$TOKEN", {"input": sample_input(start)}
        ),
    }
    context |= _webhook_context(request, workflow, start) | _schedule_context(workflow, schedule) | _cap_context(day)
    return render(request, "workflows/starts/share.html", context)


@allow(Role.BUILDER)
@require_GET
def schedule_times(request: HttpRequest) -> HttpResponse:
    """Preview the next few times of the timing in the query. Nothing is saved."""
    form = TimingForm.of(None, request.GET)
    return render(request, "workflows/starts/times.html", _next_times_context(form.timing()) if form.is_valid() else {})


def _change_link_webhook_or_schedule(request: HttpRequest, workflow: Workflow, part: str, verb: str) -> None:
    by = current_user(request)
    if part in ("form", "chat") and verb in _LINK_ACTIONS:
        _LINK_ACTIONS[verb](workflow, part, by)
    elif (part, verb) == ("webhook", "secret"):
        # Kept only across the redirect, so that reloading the page does not make yet another.
        request.session[f"webhook {workflow.pk}"] = encrypt(webhooks.make_secret(workflow, by))
    elif (part, verb) in _OTHER_ACTIONS:
        _OTHER_ACTIONS[part, verb](workflow, by)
    else:
        raise BadRequest


def _schedule_forms(request: HttpRequest, start: Start, schedule: Schedule | None, is_sent: bool) -> _ScheduleForms:
    fields: list[InputField] = [field for field in start.form if field.kind != "files"]
    given = FieldsForm.of(request, fields, is_sent=is_sent)
    given.initial = schedule.input if schedule else {}
    timing = Timing(**schedule.timing) if schedule else None
    return _ScheduleForms(TimingForm.of(timing, request.POST if is_sent else None), given)


def _webhook_context(request: HttpRequest, workflow: Workflow, start: Start) -> Json:
    """The webhook's address and curl example. A new secret is taken out of the session, so it shows only once."""
    webhook = Webhook.objects.filter(workflow=workflow).first()
    kept = request.session.pop(f"webhook {workflow.pk}", None)
    if webhook is None:
        return {}
    secret, address = None, absolute_url(request, webhooks.path_of(webhook))
    with suppress(UnreadableSecret):  # the key was rotated meanwhile, and the page offers to make another
        secret = kept and decrypt(kept)
    example = curl_command(address, secret or "$SECRET", sample_input(start))
    return {"webhook": webhook, "webhook_address": address, "secret": secret, "webhook_example": example}


def _cap_context(day: daily_cap.DailyUsage) -> Json:
    unpriced = [f"“{model}”" for model in sorted(day.spent.unpriced) if price_of(model) is None]
    return {"day": day, "tokens_used": f"{day.spent.tokens:,} of {day.tokens:,}", "unpriced": unpriced}


def _schedule_context(workflow: Workflow, schedule: Schedule | None) -> Json:
    if schedule is None:
        return {}
    problem = schedules.schedule_problem(workflow, schedule.input)
    context = {"schedule": schedule, "schedule_problem": problem, "is_held": schedules.waits_for_last_run(schedule)}
    return context | _next_times_context(Timing(**schedule.timing))


def _next_times_context(timing: Timing) -> Json:
    def format_local(time: datetime) -> str:
        local = time.astimezone(ZoneInfo(timing.zone))
        return f"{local:%a} {local.day} {local:%b, %H:%M}"

    times = [format_local(time) for time in islice(timing.times_after(timezone.now()), TIMES_SHOWN)]
    return {"timing": timing, "zone": timing.zone.replace("_", " "), "times": times}
