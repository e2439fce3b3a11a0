"""The Models page."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.db.models.functions import Lower
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import BadDetail, Refused
from accounts.secrets import Unreadable
from workflows.lib.values import Json
from workflows.llm import price_views, server_changes, servers
from workflows.llm.abilities import Report, abilities_of, try_model
from workflows.llm.failures import ModelError
from workflows.llm.listing import models_at
from workflows.llm.presets import EFFORTS, PRESETS
from workflows.llm.server_details import Details, checked, checked_address_and_key
from workflows.models import ModelServer
from workflows.models.usage import workflows_using

_EXACT = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class ModelServerForm(forms.Form):
    """Only draws the fields. What they may hold is decided in `server_details`."""

    base_url = forms.CharField(label="Address", widget=forms.TextInput(_EXACT))
    # A key is never sent to the browser, so the browser keeps its own field when the form comes back with a mistake.
    key = forms.CharField(
        required=False, widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"})
    )
    drop_key = forms.BooleanField(label="Remove the saved key", required=False)
    model = forms.CharField(widget=forms.TextInput(_EXACT))
    effort = forms.CharField(
        label="Reasoning effort",
        required=False,
        help_text="More reasoning follows hard rules better, but is slower and costs more. Not every model offers it.",
        widget=forms.Select(choices=EFFORTS.items()),
    )
    name = forms.CharField(
        label="Name in Handrail",
        required=False,
        help_text="Builders choose the model by this name. Leave it empty to use the model's own.",
        widget=forms.TextInput({"autocomplete": "off"}),
    )

    def __init__(self, typed: QueryDict | None, row: ModelServer) -> None:
        preset = PRESETS[row.preset]
        saved = {"name": row.name, "model": row.model, "effort": row.effort}
        super().__init__(typed, initial=saved | {"base_url": row.base_url or preset.base_url})
        self.fields["base_url"].help_text = preset.address_hint
        self.fields["model"].label = preset.model_label
        self.fields["model"].help_text = preset.model_hint
        self.fields["model"].required = "list" not in self.data
        self.fields["key"].help_text = (
            "A key is saved. Leave this empty to keep it."
            if row.encrypted_key
            else f"{preset.key_hint} A key is stored encrypted, and never shown again."
        )
        if not row.encrypted_key:
            del self.fields["drop_key"]

    def details(self) -> Details:
        return Details(**self.cleaned_data)

    def offer_models(self, names: Sequence[str]) -> None:
        """A name that was typed stays on offer, since servers take names that they do not list."""
        typed = self.cleaned_data["model"]
        first = [] if typed in names else [(typed, typed or "Choose a model…")]
        attributes = {"autofocus": True, "required": True}
        self.fields["model"].widget = forms.Select(attributes, [*first, *zip(names, names, strict=True)])


@allow(Role.ADMIN)
def models(request: HttpRequest) -> HttpResponse:
    rows = ModelServer.objects.order_by(Lower("name"))
    listed: list[Json] = [
        {
            "row": row,
            "server": servers.without_key(row),
            "about": f"{PRESETS[row.preset].label} · {row.model} · {_host(row.base_url)}",
            "is_default": row.is_default,
            "lacks_key": _lacks_key(row),
        }
        for row in rows
    ]
    has_default = any(row.is_default for row in rows)
    if own := servers.from_environment():
        about = f"Set where Handrail is started, and changed only there · {_host(own.base_url)}"
        listed.insert(0, {"server": own, "about": about, "is_default": not has_default})
    for model in listed:
        server = model.pop("server")
        model |= {"label": server.label, "price": price_views.in_words(server), "abilities": abilities_of(server)}
    context = {"models": listed, "presets": PRESETS.items(), "has_default": has_default or own is not None}
    return render(request, "workflows/llm/list.html", context)


@allow(Role.ADMIN)
def add(request: HttpRequest, preset: str) -> HttpResponse:
    if preset not in PRESETS:
        raise Http404
    return _form_page(request, ModelServer(preset=preset))


@allow(Role.ADMIN)
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    return _form_page(request, get_object_or_404(ModelServer, pk=pk))


@allow(Role.ADMIN)
@require_POST
def test(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    row = _chosen(pk)
    try:
        server = servers.stored(row) if row else servers.from_environment()
    except Unreadable as error:
        return _trial(request, Report(failure=str(error)))
    if server is None:
        raise Http404
    return _trial(request, try_model(server))


@allow(Role.ADMIN)
@require_POST
def make_default(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    try:
        server_changes.make_default(_chosen(pk), by=signed_in(request))
        messages.success(request, f"Agents now use “{servers.default_label()}”, unless they name another model.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("models")


@allow(Role.ADMIN)
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(ModelServer, pk=pk)
    try:
        server_changes.remove_model(row, by=signed_in(request))
        messages.success(request, f"“{row.name}” is removed.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("models")


def _form_page(request: HttpRequest, row: ModelServer) -> HttpResponse:
    form = ModelServerForm(request.POST if request.method == "POST" else None, row)
    is_htmx, trial = "HX-Request" in request.headers, None
    if form.is_valid():
        try:
            if "list" in request.POST:
                form.offer_models(models_at(checked_address_and_key(form.details(), row)))
            elif "test" in request.POST:
                trial = try_model(checked(form.details(), row))
            else:
                _save(request, row, form)
                return HttpResponseClientRedirect(reverse("models")) if is_htmx else redirect("models")
        except ModelError as error:
            form.add_error("model", str(error))
        except Refused as refusal:
            form.add_error(refusal.which if isinstance(refusal, BadDetail) else "name", str(refusal))
    context = {"form": form, "row": row, "preset": PRESETS[row.preset], "trial": trial}
    if is_htmx:
        return render(request, "workflows/llm/fields.html", context)
    saved = {"uses": workflows_using("model", row.name), "lacks_key": _lacks_key(row)} if row.pk else {}
    return render(request, "workflows/llm/form.html", context | saved)


def _save(request: HttpRequest, row: ModelServer, form: ModelServerForm) -> None:
    if row.pk:
        server_changes.change_model(row, form.details(), by=signed_in(request))
    else:
        row = server_changes.add_model(row.preset, form.details(), by=signed_in(request))
    messages.success(request, f"“{row.name}” is saved.")


def _chosen(pk: int | None) -> ModelServer | None:
    """None is the model that the environment names."""
    return None if pk is None else get_object_or_404(ModelServer, pk=pk)


def _trial(request: HttpRequest, trial: Report) -> HttpResponse:
    return render(request, "workflows/llm/trial.html", {"trial": trial})


def _host(address: str) -> str:
    return urlsplit(address).netloc.rpartition("@")[2]


def _lacks_key(row: ModelServer) -> bool:
    try:
        servers.stored(row)
    except Unreadable:
        return True
    return PRESETS[row.preset].needs_key and not row.encrypted_key


urlpatterns = [
    path("models/", models, name="models"),
    path("models/add/<slug:preset>/", add, name="add_model"),
    path("models/environment/test/", test, name="test_model"),
    path("models/environment/default/", make_default, name="default_model"),
    path("models/environment/prices/", price_views.prices, name="model_prices"),
    path("models/<int:pk>/prices/", price_views.prices, name="model_prices"),
    path("models/<int:pk>/", edit, name="model"),
    path("models/<int:pk>/test/", test, name="test_model"),
    path("models/<int:pk>/default/", make_default, name="default_model"),
    path("models/<int:pk>/remove/", remove, name="remove_model"),
]
