import asyncio
import uuid
from dataclasses import dataclass

import httpx2
from django import forms
from django.contrib import messages
from django.db.models.functions import Lower
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import InvalidField, Refused
from workflows.lib import event_loop, outbound
from workflows.lib.exchange import send_request
from workflows.models import Connection
from workflows.resources.connections import changes, chat, mail, oauth
from workflows.resources.connections.changes import validate_connection
from workflows.resources.connections.credential import Credential, decrypt_credential
from workflows.resources.connections.kinds import KINDS, ConnectionField
from workflows.resources.connections.signing import sign_request

TEST_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class ProbeResult:
    works: bool
    message: str


def run_connection_test(credential: Credential) -> ProbeResult:
    try:
        return event_loop.submit(asyncio.wait_for(_probe_service(credential), TEST_TIMEOUT_SECONDS)).result()
    except Refused as refusal:
        return ProbeResult(False, str(refusal))
    except TimeoutError:
        return ProbeResult(False, f"{credential.host} did not answer within {TEST_TIMEOUT_SECONDS} seconds.")
    except (httpx2.InvalidURL, UnicodeError):
        return ProbeResult(False, "The address cannot be read. Check it.")


async def _probe_service(credential: Credential) -> ProbeResult:
    """Try the credential for real: log in to mail, post a test chat message, fetch a token, or GET its address."""
    match credential.kind:
        case "smtp":
            async with mail.smtp_session(credential):
                return ProbeResult(True, "It works: the mail server let Handrail in. No email was sent.")
        case "slack":
            result = await chat.post_message(credential, "This is a test from Handrail.", uuid.uuid4().hex)
            works = result.outcome == "ok"
            return ProbeResult(works, "It works: a test message was posted." if works else result.value)
        case "oauth":
            await oauth.fetch_token(credential)
            return ProbeResult(True, "It works: the service gave Handrail a token.")
    request = outbound.client().build_request("GET", credential["address"])
    answer = await send_request(request, is_write=False, hide=await sign_request(request, credential))
    if answer.status in (401, 403):
        return ProbeResult(False, f"The service refused the secret ({answer.status}). Check it, and where it goes.")
    if 200 <= answer.status < 300:
        return ProbeResult(True, "The service answered, and did not refuse the secret.")
    if 300 <= answer.status < 500:
        return ProbeResult(
            False,
            f"The service is there, but this address answers {answer.status}, which says nothing of the secret. "
            "For a real test, give the full address of something that it can read.",
        )
    return ProbeResult(False, answer.result.value)


_NO_AUTOCORRECT = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class ConnectionForm(forms.Form):
    """Only draws the fields. What they may hold is decided in `validate_connection`."""

    name = forms.CharField(help_text="You pick it by this name in a workflow.", widget=forms.TextInput(_NO_AUTOCORRECT))

    def __init__(self, typed: QueryDict | None, row: Connection) -> None:
        super().__init__(typed, initial={"name": row.name, **row.details})
        for detail in KINDS[row.kind].details:
            self.fields[detail.name] = _form_field(detail, is_saved=bool(row.encrypted_secret))


def _form_field(detail: ConnectionField, *, is_saved: bool) -> forms.Field:
    if detail.choices:
        return forms.ChoiceField(label=detail.label, initial=detail.initial, choices=list(detail.choices.items()))
    hint, required, widget = detail.hint, detail.required, forms.TextInput(_NO_AUTOCORRECT)
    if not detail.is_secret:
        return forms.CharField(
            label=detail.label, initial=detail.initial, help_text=hint, required=required, widget=widget
        )
    # A secret is never sent to the browser, so the browser keeps its own field when the form comes back.
    hidden = forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"})
    hint = "Leave this empty to keep what is saved." if is_saved else f"{hint} Stored encrypted, and never shown again."
    return forms.CharField(label=detail.label, help_text=hint, required=required and not is_saved, widget=hidden)


@allow(Role.BUILDER)
def connection_list(request: HttpRequest) -> HttpResponse:
    rows = [(row, KINDS[row.kind], bool(_decryption_error(row))) for row in Connection.objects.order_by(Lower("name"))]
    return render(request, "workflows/resources/connections/list.html", {"rows": rows, "kinds": KINDS.items()})


@allow(Role.BUILDER)
@sensitive_post_parameters()
def add_connection_page(request: HttpRequest, kind: str) -> HttpResponse:
    if kind not in KINDS:
        raise Http404
    return _handle_connection_form(request, Connection(kind=kind))


@allow(Role.BUILDER)
@sensitive_post_parameters()
def edit_connection_page(request: HttpRequest, pk: int) -> HttpResponse:
    return _handle_connection_form(request, get_object_or_404(Connection, pk=pk))


@allow(Role.BUILDER)
@require_POST
def test_saved_connection(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Connection, pk=pk)
    error = _decryption_error(row)
    trial = ProbeResult(False, error) if error else run_connection_test(decrypt_credential(row))
    return render(request, "workflows/resources/connections/trial.html", {"trial": trial})


@allow(Role.BUILDER)
@require_POST
def remove_connection(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Connection, pk=pk)
    try:
        changes.remove_connection(pk, by=current_user(request))
        messages.success(request, f"“{row.name}” is removed.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("connections")


@allow(Role.BUILDER)
@require_POST
def remove_secret(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Connection, pk=pk)
    try:
        changes.remove_secret(pk, by=current_user(request))
        messages.success(request, f"The secret of “{row.name}” is removed. If it has leaked, revoke it at its service.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("connections")


def _handle_connection_form(request: HttpRequest, row: Connection) -> HttpResponse:
    """Show a connection's form. A valid POST saves it or, if Test was pressed, tries it without saving."""
    form = ConnectionForm(request.POST if request.method == "POST" else None, row)
    is_htmx, trial = "HX-Request" in request.headers, None
    if form.is_valid():
        try:
            if "test" not in request.POST:
                _save_connection(request, row, form.cleaned_data)
                return HttpResponseClientRedirect(reverse("connections")) if is_htmx else redirect("connections")
            trial = run_connection_test(validate_connection(row, form.cleaned_data))
        except Refused as refusal:
            form.add_error(refusal.field if isinstance(refusal, InvalidField) else "name", str(refusal))
    context = {"form": form, "row": row, "kind": KINDS[row.kind], "trial": trial}
    if is_htmx:
        return render(request, "workflows/resources/connections/fields.html", context)
    if row.pk:
        context |= {"uses": changes.workflows_using_connection(row), "lacks_secret": bool(_decryption_error(row))}
    return render(request, "workflows/resources/connections/form.html", context)


def _save_connection(request: HttpRequest, row: Connection, typed: dict[str, str]) -> None:
    by = current_user(request)
    row = changes.change_connection(row.pk, typed, by=by) if row.pk else changes.add_connection(row.kind, typed, by=by)
    messages.success(request, f"“{row.name}” is saved.")


def _decryption_error(row: Connection) -> str:
    try:
        decrypt_credential(row)
    except Refused as refusal:
        return str(refusal)
    return ""


urlpatterns = [
    path("connections/", connection_list, name="connections"),
    path("connections/add/<slug:kind>/", add_connection_page, name="add_connection"),
    path("connections/<int:pk>/", edit_connection_page, name="connection"),
    path("connections/<int:pk>/test/", test_saved_connection, name="test_connection"),
    path("connections/<int:pk>/remove/", remove_connection, name="remove_connection"),
    path("connections/<int:pk>/remove-secret/", remove_secret, name="remove_secret"),
]
