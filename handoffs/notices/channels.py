"""The admin's page of where notices go, and of those that did not get there."""

import uuid

from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from handoffs.models.notice import Delivery, Mailer, Subscription
from handoffs.notices import changes, webhooks
from handoffs.notices.forms import MailerForm, WebhookForm
from handoffs.notices.sending import try_sending
from workflows.lib import event_loop


@allow(Role.ADMIN)
@sensitive_post_parameters()
def channels_page(request: HttpRequest) -> HttpResponse:
    """Show the mail server, webhooks and failed deliveries. A POST adds a webhook, and shows any secret this once."""
    form = WebhookForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            if secret := changes.add_webhook(**form.cleaned_data, by=current_user(request)):
                return _render_page(request, WebhookForm(), secret=secret, secret_for=form.cleaned_data["name"])
            messages.success(request, f"“{form.cleaned_data['name']}” is added. Use Test to post to it.")
            return redirect("notice_channels")
        except Refused as refusal:
            form.add_error("name", str(refusal))
    return _render_page(request, form)


@allow(Role.ADMIN)
@require_POST
def set_mailer(request: HttpRequest) -> HttpResponse:
    if (form := MailerForm(request.POST)).is_valid():
        changes.set_mailer(chosen := form.cleaned_data["connection"], by=current_user(request))
        messages.success(request, f"Notices are emailed through “{chosen}”." if chosen else "No notices are emailed.")
    else:
        messages.error(request, "That connection has been removed. Choose another.")
    return redirect("notice_channels")


@allow(Role.ADMIN)
@require_POST
def send_test_message(request: HttpRequest, pk: int) -> HttpResponse:
    webhook = get_object_or_404(Subscription, pk=pk, person=None)
    key = f"msg_{uuid.uuid4().hex}"
    if webhook.way == Subscription.Way.SIGNED:
        sending = webhooks.post(webhook, {"type": "test", "timestamp": timezone.now().isoformat(), "data": {}}, key)
    else:
        sending = webhooks.post_text(webhook, "This is a test from Handrail.", key)
    if failure := event_loop.submit(try_sending(sending)).result():
        messages.error(request, f"The test of “{webhook}” failed. {failure}")
    else:
        messages.success(request, f"It works: “{webhook}” took a test message.")
    return redirect("notice_channels")


@allow(Role.ADMIN)
@require_POST
def remove_webhook(request: HttpRequest, pk: int) -> HttpResponse:
    changes.remove_webhook(webhook := get_object_or_404(Subscription, pk=pk, person=None), by=current_user(request))
    messages.success(request, f"“{webhook}” is removed.")
    return redirect("notice_channels")


@allow(Role.ADMIN)
@require_POST
def retry_deliveries(request: HttpRequest, pk: int) -> HttpResponse:
    changes.retry_failed_deliveries(subscription := get_object_or_404(Subscription, pk=pk), by=current_user(request))
    messages.success(request, f"Sending to “{subscription}” again. Reload in a moment to see how it went.")
    return redirect("notice_channels")


def _render_page(request: HttpRequest, form: WebhookForm, **more: str) -> HttpResponse:
    columns = ("subscription", "subscription__name", "subscription__address", "error")
    failed = Delivery.objects.exclude(error="").values(*columns)
    failures = failed.annotate(count=Count("pk"), since=Min("created_at"), next=Min("due_at"))
    context = {
        "form": form,
        "mailer": MailerForm(initial={"connection": Mailer.objects.values_list("connection", flat=True).first()}),
        "webhooks": Subscription.objects.filter(person=None).select_related("team").order_by("name"),
        "failures": failures.order_by("since")[:50],
        "addresses": Subscription.objects.filter(person__is_active=True).count(),
        "has_address": bool(settings.HANDRAIL_URL),
    }
    response = render(request, "handoffs/notices/channels.html", context | more)
    add_never_cache_headers(response)  # it may show a secret
    return response
