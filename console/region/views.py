from collections.abc import Callable
from datetime import date
from decimal import Decimal

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import to_locale
from django.utils.translation.trans_real import parse_accept_lang_header
from django.views.decorators.http import require_http_methods

from accounts.access import allow, current_user
from accounts.models import Role
from console.region.setting import region_labels, set_region
from workflows.lib.documents.errors import AmbiguousValue
from workflows.lib.documents.notation import date_in_words, read_date, read_number
from workflows.lib.money import Money
from workflows.lib.region import Region
from workflows.lib.values import Json
from workflows.lib.writing import written
from workflows.models import Workspace


class RegionForm(forms.Form):
    region = forms.ChoiceField(
        label="Country and language",
        required=False,
        choices=lambda: [("", "None: ask whenever a value can be read in two ways"), *region_labels().items()],
        error_messages={"invalid_choice": "Choose one from the list."},
    )


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def region_page(request: HttpRequest) -> HttpResponse:
    """Shows and saves the region. With `?region=`, it gives only the preview of that one."""
    if (previewed := request.GET.get("region")) is not None:
        return render(request, "console/region/preview.html", _preview(previewed))
    workspace = Workspace.objects.first()
    shown = workspace.region if workspace else _browsers_region(request)
    form = RegionForm(request.POST if request.method == "POST" else None, initial={"region": shown})
    if form.is_valid():
        set_region(form.cleaned_data["region"], by=current_user(request))
        messages.success(request, "Saved.")
        return redirect("region")
    context = {"form": form, "saved": region_labels().get(shown) if workspace else None}
    is_suggested = bool(shown) and not workspace
    return render(request, "console/region/region.html", context | _preview(shown) | {"is_suggested": is_suggested})


def _browsers_region(request: HttpRequest) -> str:
    wanted = (to_locale(code) for code, _ in parse_accept_lang_header(request.headers.get("Accept-Language", "")))
    return next((name for name in wanted if name in region_labels()), "")


def _preview(name: str) -> Json:
    region = Region(name if name in region_labels() else "")
    return {
        "shown": [
            ("A number", written(0.75, region)),
            ("Money", written(Money(Decimal("1249.9"), region.currency or "EUR"), region)),
            ("A date", written(date(2030, 12, 31), region)),
        ],
        "typed": [
            ("1.300", _meaning(lambda: _in_words(read_number("1.300", region)))),
            ("1,300", _meaning(lambda: _in_words(read_number("1,300", region)))),
            ("03/04/2030", _meaning(lambda: date_in_words(read_date("03/04/2030", region)))),
        ],
    }


def _in_words(number: Decimal) -> str:
    return "One thousand three hundred" if number == 1300 else "One and three tenths"


def _meaning(read: Callable[[], str]) -> str:
    try:
        return read()
    except AmbiguousValue:
        return "They are asked what they mean"
