"""The Connections page."""

from django import forms
from django.contrib import messages
from django.db.models.functions import Lower
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import BadDetail, Refused
from workflows.models import Connection
from workflows.resources.connections import changes
from workflows.resources.connections.credential import opened
from workflows.resources.connections.details import checked
from workflows.resources.connections.kinds import KINDS, Detail
from workflows.resources.connections.trial import Trial, try_connection

_EXACT = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class ConnectionForm(forms.Form):
    """Only draws the fields. What they may hold is decided in `connections.details`."""

    name = forms.CharField(help_text="You pick it by this name in a workflow.", widget=forms.TextInput(_EXACT))

    def __init__(self, typed: QueryDict | None, row: Connection) -> None:
        super().__init__(typed, initial={"name": row.name, **row.details})
        for detail in KINDS[row.kind].details:
            self.fields[detail.name] = _field(detail, is_saved=bool(row.encrypted_secret))


def _field(detail: Detail, *, is_saved: bool) -> forms.Field:
    if detail.choices:
        return forms.ChoiceField(label=detail.label, initial=detail.initial, choices=list(detail.choices.items()))
    hint, required, widget = detail.hint, detail.required, forms.TextInput(_EXACT)
    if not detail.is_secret:
        return forms.CharField(
            label=detail.label, initial=detail.initial, help_text=hint, required=required, widget=widget
        )
    # A secret is never sent to the browser, so the browser keeps its own field when the form comes back.
    hidden = forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"})
    hint = "Leave this empty to keep what is saved." if is_saved else f"{hint} Stored encrypted, and never shown again."
    return forms.CharField(label=detail.label, help_text=hint, required=required and not is_saved, widget=hidden)


@allow(Role.BUILDER)
def connections(request: HttpRequest) -> HttpResponse:
    rows = [(row, KINDS[row.kind], bool(_trouble(row))) for row in Connection.objects.order_by(Lower("name"))]
    return render(request, "workflows/resources/connections/list.html", {"rows": rows, "kinds": KINDS.items()})


@allow(Role.BUILDER)
@sensitive_post_parameters()
def add(request: HttpRequest, kind: str) -> HttpResponse:
    if kind not in KINDS:
        raise Http404
    return _form_page(request, Connection(kind=kind))


@allow(Role.BUILDER)
@sensitive_post_parameters()
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    return _form_page(request, get_object_or_404(Connection, pk=pk))


@allow(Role.BUILDER)
@require_POST
def test(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Connection, pk=pk)
    trial = Trial(False, trouble) if (trouble := _trouble(row)) else try_connection(opened(row))
    return render(request, "workflows/resources/connections/trial.html", {"trial": trial})


@allow(Role.BUILDER)
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Connection, pk=pk)
    try:
        changes.remove_connection(pk, by=signed_in(request))
        messages.success(request, f"“{row.name}” is removed.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("connections")


@allow(Role.BUILDER)
@require_POST
def remove_secret(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Connection, pk=pk)
    try:
        changes.remove_secret(pk, by=signed_in(request))
        messages.success(request, f"The secret of “{row.name}” is removed. If it has leaked, revoke it at its service.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("connections")


def _form_page(request: HttpRequest, row: Connection) -> HttpResponse:
    form = ConnectionForm(request.POST if request.method == "POST" else None, row)
    is_htmx, trial = "HX-Request" in request.headers, None
    if form.is_valid():
        try:
            if "test" not in request.POST:
                _save(request, row, form.cleaned_data)
                return HttpResponseClientRedirect(reverse("connections")) if is_htmx else redirect("connections")
            trial = try_connection(checked(row, form.cleaned_data))
        except Refused as refusal:
            form.add_error(refusal.which if isinstance(refusal, BadDetail) else "name", str(refusal))
    context = {"form": form, "row": row, "kind": KINDS[row.kind], "trial": trial}
    if is_htmx:
        return render(request, "workflows/resources/connections/fields.html", context)
    saved = {"uses": changes.uses_of(row), "lacks_secret": bool(_trouble(row))} if row.pk else {}
    return render(request, "workflows/resources/connections/form.html", context | saved)


def _save(request: HttpRequest, row: Connection, typed: dict[str, str]) -> None:
    by = signed_in(request)
    row = changes.change_connection(row.pk, typed, by=by) if row.pk else changes.add_connection(row.kind, typed, by=by)
    messages.success(request, f"“{row.name}” is saved.")


def _trouble(row: Connection) -> str:
    try:
        opened(row)
    except Refused as refusal:
        return str(refusal)
    return ""


urlpatterns = [
    path("connections/", connections, name="connections"),
    path("connections/add/<slug:kind>/", add, name="add_connection"),
    path("connections/<int:pk>/", edit, name="connection"),
    path("connections/<int:pk>/test/", test, name="test_connection"),
    path("connections/<int:pk>/remove/", remove, name="remove_connection"),
    path("connections/<int:pk>/remove-secret/", remove_secret, name="remove_secret"),
]
