from collections.abc import Sequence
from decimal import Decimal
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.db.models.functions import Lower
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import InvalidField, Refused
from accounts.secrets import UnreadableSecret
from workflows.lib.values import Json
from workflows.llm import server_changes, servers
from workflows.llm.abilities import AbilityReport, abilities_of, probe_model
from workflows.llm.failures import ModelError
from workflows.llm.listing import list_models
from workflows.llm.presets import EFFORTS, PRESETS
from workflows.llm.prices import Price, PublicPrice
from workflows.llm.server_changes import ServerDetails, validate_address_and_key, validate_server
from workflows.llm.servers import Server, price_of
from workflows.models import ModelServer
from workflows.models.resources import ModelPrice
from workflows.models.usage import workflows_using

MAX_PRICE = 999_999


def _price_field(label: str, help_text: str) -> forms.DecimalField:
    return forms.DecimalField(
        label=label,
        help_text=help_text,
        required=False,
        min_value=0,
        max_value=MAX_PRICE,
        decimal_places=6,
        widget=forms.TextInput({"inputmode": "decimal", "autocomplete": "off"}),
        error_messages={"invalid": "Enter a number such as 2.50, with a point and no currency sign."},
    )


class PriceForm(forms.Form):
    sent = _price_field("A million input tokens", "What is sent to the model.")
    cached = _price_field("A million cached input tokens", "Leave it empty if they cost the same as other input.")
    written = _price_field("A million output tokens", "What the model writes, its reasoning included.")
    currency = forms.ChoiceField(
        choices=[("dollars", "US dollars"), ("other", "Another currency")],
        required=False,
        help_text="Costs are added up, so use one currency for all models. Public prices count only with US dollars.",
    )

    def clean(self) -> None:
        """Require both the input and the output price if any price is given."""
        if self.errors or all(self.cleaned_data[name] is None for name in ("sent", "cached", "written")):
            return
        for name in ("sent", "written"):
            if self.cleaned_data[name] is None:
                self.add_error(name, "Give both prices or neither. Enter 0 for what is free.")

    def price(self) -> Price | None:
        given = self.cleaned_data
        return None if given["sent"] is None else Price(given["sent"], given["written"], given["cached"])


@allow(Role.ADMIN)
def prices(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Show and save a model's prices. With no `pk`, it is the model that the environment names."""
    server = servers.from_environment() if pk is None else servers.without_key(get_object_or_404(ModelServer, pk=pk))
    if server is None:
        raise Http404
    label, public = server.label, server.public_price
    form = PriceForm(request.POST if request.method == "POST" else None, initial=_initial_prices(label))
    if form.is_valid():
        is_in_dollars = form.cleaned_data["currency"] == "dollars"
        server_changes.set_price(label, form.price(), is_in_dollars=is_in_dollars, by=current_user(request))
        cleared = f"“{label}” has its public price." if price_of(label) else f"“{label}” has no price."
        messages.success(request, f"The prices of “{label}” are saved." if form.price() else cleared)
        return redirect("models")
    context = {"form": form, "label": label, "public": public, "public_rates": public and _describe_rates(public, "$")}
    return render(request, "workflows/llm/prices.html", context)


def describe_price(server: Server) -> str:
    price = price_of(server.label)
    if isinstance(price, PublicPrice):
        return f"A million tokens cost {_describe_rates(price, '$')}, at the public price"
    if price:
        return f"A million tokens cost {_describe_rates(price)}"
    if server.public_price:
        return "No price yet: its public price is in US dollars, and another model's is not"
    return "No price yet; a budget in money needs one"


def _initial_prices(label: str) -> dict[str, str]:
    """The price form's initial values. A model with no prices yet starts with the currency of the others."""
    own = ModelPrice.objects.filter(name=label).first()
    is_in_dollars = own.is_in_dollars if own else not ModelPrice.objects.filter(is_in_dollars=False).exists()
    amounts = {"sent": own.sent, "written": own.written, "cached": own.cached} if own else {}
    figures = {name: format_price(amount) for name, amount in amounts.items() if amount is not None}
    return figures | {"currency": "dollars" if is_in_dollars else "other"}


def _describe_rates(price: Price, sign: str = "") -> str:
    cached = "" if price.cached is None else f" ({sign}{format_price(price.cached)} if cached)"
    return f"{sign}{format_price(price.sent)} in{cached} and {sign}{format_price(price.written)} out"


def format_price(amount: Decimal) -> str:
    digits = f"{amount:.6f}"
    return digits[:-4] + digits[-4:].rstrip("0")


_NO_AUTOCORRECT = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class ModelServerForm(forms.Form):
    """Only draws the fields. What they may hold is decided in `server_changes`."""

    base_url = forms.CharField(label="Address", widget=forms.TextInput(_NO_AUTOCORRECT))
    # A key is never sent to the browser, so the browser keeps its own field when the form comes back with a mistake.
    key = forms.CharField(
        required=False, widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"})
    )
    drop_key = forms.BooleanField(label="Remove the saved key", required=False)
    model = forms.CharField(widget=forms.TextInput(_NO_AUTOCORRECT))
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

    def details(self) -> ServerDetails:
        return ServerDetails(**self.cleaned_data)

    def offer_models(self, names: Sequence[str]) -> None:
        """Make the model field a list of these names. A typed one stays, since servers take unlisted names."""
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
            "lacks_key": _lacks_usable_key(row),
        }
        for row in rows
    ]
    has_default = any(row.is_default for row in rows)
    if own := servers.from_environment():
        about = f"Set where Handrail is started, and changed only there · {_host(own.base_url)}"
        listed.insert(0, {"server": own, "about": about, "is_default": not has_default})
    for model in listed:
        server = model.pop("server")
        model |= {"label": server.label, "price": describe_price(server), "abilities": abilities_of(server)}
    context = {"models": listed, "presets": PRESETS.items(), "has_default": has_default or own is not None}
    return render(request, "workflows/llm/list.html", context)


@allow(Role.ADMIN)
def add(request: HttpRequest, preset: str) -> HttpResponse:
    if preset not in PRESETS:
        raise Http404
    return _show_or_submit_model_form(request, ModelServer(preset=preset))


@allow(Role.ADMIN)
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    return _show_or_submit_model_form(request, get_object_or_404(ModelServer, pk=pk))


@allow(Role.ADMIN)
@require_POST
def test(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Try out a saved model, or the environment's if there is no `pk`, with real requests, and show the report."""
    row = _stored_model_or_none(pk)
    try:
        server = servers.with_decrypted_key(row) if row else servers.from_environment()
    except UnreadableSecret as error:
        return _render_test_report(request, AbilityReport(failure=str(error)))
    if server is None:
        raise Http404
    return _render_test_report(request, probe_model(server))


@allow(Role.ADMIN)
@require_POST
def make_default(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    try:
        server_changes.make_default(_stored_model_or_none(pk), by=current_user(request))
        messages.success(request, f"Agents now use “{servers.default_label()}”, unless they name another model.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("models")


@allow(Role.ADMIN)
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(ModelServer, pk=pk)
    try:
        server_changes.remove_model(row, by=current_user(request))
        messages.success(request, f"“{row.name}” is removed.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("models")


def _show_or_submit_model_form(request: HttpRequest, row: ModelServer) -> HttpResponse:
    """Show a model's form, or act on its button: list the server's models, test the model, or save it."""
    form = ModelServerForm(request.POST if request.method == "POST" else None, row)
    is_htmx, trial = "HX-Request" in request.headers, None
    if form.is_valid():
        try:
            if "list" in request.POST:
                form.offer_models(list_models(validate_address_and_key(form.details(), row)))
            elif "test" in request.POST:
                trial = probe_model(validate_server(form.details(), row))
            else:
                _save_model(request, row, form)
                return HttpResponseClientRedirect(reverse("models")) if is_htmx else redirect("models")
        except ModelError as error:
            form.add_error("model", str(error))
        except Refused as refusal:
            form.add_error(refusal.field if isinstance(refusal, InvalidField) else "name", str(refusal))
    context = {"form": form, "row": row, "preset": PRESETS[row.preset], "trial": trial}
    if is_htmx:
        return render(request, "workflows/llm/fields.html", context)
    saved = {"uses": workflows_using("model", row.name), "lacks_key": _lacks_usable_key(row)} if row.pk else {}
    return render(request, "workflows/llm/form.html", context | saved)


def _save_model(request: HttpRequest, row: ModelServer, form: ModelServerForm) -> None:
    if row.pk:
        server_changes.change_model(row, form.details(), by=current_user(request))
    else:
        row = server_changes.add_model(row.preset, form.details(), by=current_user(request))
    messages.success(request, f"“{row.name}” is saved.")


def _stored_model_or_none(pk: int | None) -> ModelServer | None:
    """The stored model with this `pk`, or None for the model that the environment names."""
    return None if pk is None else get_object_or_404(ModelServer, pk=pk)


def _render_test_report(request: HttpRequest, trial: AbilityReport) -> HttpResponse:
    return render(request, "workflows/llm/trial.html", {"trial": trial})


def _host(address: str) -> str:
    return urlsplit(address).netloc.rpartition("@")[2]


def _lacks_usable_key(row: ModelServer) -> bool:
    try:
        servers.with_decrypted_key(row)
    except UnreadableSecret:
        return True
    return PRESETS[row.preset].needs_key and not row.encrypted_key


urlpatterns = [
    path("models/", models, name="models"),
    path("models/add/<slug:preset>/", add, name="add_model"),
    path("models/environment/test/", test, name="test_model"),
    path("models/environment/default/", make_default, name="default_model"),
    path("models/environment/prices/", prices, name="model_prices"),
    path("models/<int:pk>/prices/", prices, name="model_prices"),
    path("models/<int:pk>/", edit, name="model"),
    path("models/<int:pk>/test/", test, name="test_model"),
    path("models/<int:pk>/default/", make_default, name="default_model"),
    path("models/<int:pk>/remove/", remove, name="remove_model"),
]
