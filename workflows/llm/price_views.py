"""The page on which an admin gives a model's prices."""

from decimal import Decimal

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from accounts.access import allow, signed_in
from accounts.models import Role
from workflows.llm import server_changes, servers
from workflows.llm.prices import Price, PublicPrice
from workflows.llm.servers import Server, price_of
from workflows.models import ModelServer
from workflows.models.model_server import ModelPrice

HIGHEST = 999_999


def _price_field(label: str, help_text: str) -> forms.DecimalField:
    return forms.DecimalField(
        label=label,
        help_text=help_text,
        required=False,
        min_value=0,
        max_value=HIGHEST,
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
    """With no `pk`, of the model that the environment names."""
    server = servers.from_environment() if pk is None else servers.without_key(get_object_or_404(ModelServer, pk=pk))
    if server is None:
        raise Http404
    label, public = server.label, server.public_price
    form = PriceForm(request.POST if request.method == "POST" else None, initial=_saved(label))
    if form.is_valid():
        is_in_dollars = form.cleaned_data["currency"] == "dollars"
        server_changes.set_price(label, form.price(), is_in_dollars=is_in_dollars, by=signed_in(request))
        cleared = f"“{label}” has its public price." if price_of(label) else f"“{label}” has no price."
        messages.success(request, f"The prices of “{label}” are saved." if form.price() else cleared)
        return redirect("models")
    context = {"form": form, "label": label, "public": public, "public_rates": public and _rates(public, "$")}
    return render(request, "workflows/llm/prices.html", context)


def in_words(server: Server) -> str:
    price = price_of(server.label)
    if isinstance(price, PublicPrice):
        return f"A million tokens cost {_rates(price, '$')}, at the public price"
    if price:
        return f"A million tokens cost {_rates(price)}"
    if server.public_price:
        return "No price yet: its public price is in US dollars, and another model's is not"
    return "No price yet; a budget in money needs one"


def _saved(label: str) -> dict[str, str]:
    """A model with no prices yet starts with the currency of the others."""
    own = ModelPrice.objects.filter(name=label).first()
    is_in_dollars = own.is_in_dollars if own else not ModelPrice.objects.filter(is_in_dollars=False).exists()
    amounts = {"sent": own.sent, "written": own.written, "cached": own.cached} if own else {}
    figures = {name: figure(amount) for name, amount in amounts.items() if amount is not None}
    return figures | {"currency": "dollars" if is_in_dollars else "other"}


def _rates(price: Price, sign: str = "") -> str:
    cached = "" if price.cached is None else f" ({sign}{figure(price.cached)} if cached)"
    return f"{sign}{figure(price.sent)} in{cached} and {sign}{figure(price.written)} out"


def figure(amount: Decimal) -> str:
    digits = f"{amount:.6f}"
    return digits[:-4] + digits[-4:].rstrip("0")
