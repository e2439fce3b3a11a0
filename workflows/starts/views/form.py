"""The hosted form."""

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
from workflows.starts.submissions import start_key_of, submit
from workflows.starts.views.hosting import Entrance, by_account, by_link, hosted, knows_the_browser, status_for
from workflows.starts.views.memories import memories_address


@allow(*ANYONE_SIGNED_IN)
@takes_files
@require_http_methods(["GET", "HEAD", "POST"])
@hosted
def private_form(request: HttpRequest, workflow_id: int) -> HttpResponse:
    return _form(request, by_account(request, workflow_id))


@public
@takes_files
@require_http_methods(["GET", "HEAD", "POST"])
@hosted
@knows_the_browser
def shared_form(request: HttpRequest, key: str) -> HttpResponse:
    return _form(request, by_link(request, "form", key))


def _form(request: HttpRequest, entrance: Entrance) -> HttpResponse:
    start, is_htmx, refusal = entrance.start, "HX-Request" in request.headers, None
    form = FieldsForm.of(request, start.form)
    for field in start.form:
        if field.kind == "files":  # a server cannot fill these in again after an error
            form.fields[field.key].widget.attrs["hx-preserve"] = "true"
    if form.is_valid():
        try:
            entrance.count_request(request)
            receipt = submit(
                entrance.workflow,
                form,
                start_key_of(request),
                by=entrance.by,
                link=entrance.link,
                requester=entrance.requester,
            )
            address = reverse("receipt", args=[receipt.key])
            return HttpResponseClientRedirect(address) if is_htmx else redirect(address)
        except Refused as refused:
            entrance.note(refused)
            refusal = refused
    texts = [field for field in start.form if field.kind.endswith("text")]
    context = {
        "file": entrance.file,
        "memories_address": memories_address(entrance),
        "form": form,
        "refusal": refusal,
        "warning": None if form.is_bound else entrance.warning(),
        "key": uuid.uuid4().hex,
        "examples": [text for text in start.examples if text.strip()],
        "first_text": form[texts[0].key].auto_id if texts else "",
    }
    template = "form_fields" if is_htmx else "form"
    return render(request, f"workflows/starts/{template}.html", context, status=status_for(request, refusal))
