import uuid

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect

from accounts.access import ANYONE_SIGNED_IN, allow, public
from accounts.refusal import Refused
from workflows.resources.forms import FieldsForm
from workflows.resources.uploads import takes_files
from workflows.starts.submissions import form_idempotency_key, submit_form
from workflows.starts.views.hosting import (
    Access,
    access_by_account,
    access_by_link,
    hosted_page,
    http_status,
    sets_visitor_cookie,
)
from workflows.starts.views.memories import memories_address


@allow(*ANYONE_SIGNED_IN)
@takes_files
@require_http_methods(["GET", "HEAD", "POST"])
@hosted_page
def private_form(request: HttpRequest, workflow_id: int) -> HttpResponse:
    return _form_page(request, access_by_account(request, workflow_id))


@public
@takes_files
@require_http_methods(["GET", "HEAD", "POST"])
@hosted_page
@sets_visitor_cookie
def shared_form(request: HttpRequest, key: str) -> HttpResponse:
    return _form_page(request, access_by_link(request, "form", key))


def _form_page(request: HttpRequest, access: Access) -> HttpResponse:
    """Show the form, or start a run from a valid one, within the rate limits, and redirect to its receipt."""
    start, is_htmx, refusal = access.start, "HX-Request" in request.headers, None
    form = FieldsForm.of(request, start.form)
    for field in start.form:
        if field.kind == "files":  # a server cannot fill these in again after an error
            form.fields[field.key].widget.attrs["hx-preserve"] = "true"
    if form.is_valid():
        try:
            access.check_rate_limits(request)
            key = form_idempotency_key(request)
            receipt = submit_form(
                access.workflow, form, key, by=access.by, link=access.link, requester=access.requester
            )
            address = reverse("receipt", args=[receipt.key])
            return HttpResponseClientRedirect(address) if is_htmx else redirect(address)
        except Refused as refused:
            access.record_refusal(refused)
            refusal = refused
    texts = [field for field in start.form if field.kind.endswith("text")]
    context = {
        "file": access.file,
        "memories_address": memories_address(access),
        "form": form,
        "refusal": refusal,
        "warning": None if form.is_bound else access.cap_warning(),
        "key": uuid.uuid4().hex,
        "examples": [text for text in start.examples if text.strip()],
        "first_text": form[texts[0].key].auto_id if texts else "",
    }
    template = "form_fields" if is_htmx else "form"
    return render(request, f"workflows/starts/{template}.html", context, status=http_status(request, refusal))
