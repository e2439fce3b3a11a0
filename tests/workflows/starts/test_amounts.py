"""Numbers and money, by each way of starting a run."""

from types import SimpleNamespace

import pytest

from tests.support.files import block, chain
from tests.support.site import SiteRun
from workflows.graph.fields import InputField
from workflows.models import Workspace
from workflows.resources.forms import FieldsForm

pytestmark = pytest.mark.one_mode
NUMBER, MONEY = InputField(name="It", kind="number"), InputField(name="It", kind="money")
EUROS = InputField(name="It", kind="money", currency="eur")


def money(amount, currency="EUR"):
    return {"amount": amount, "currency": currency}


def form_with(field, typed, *, is_staff):
    user = SimpleNamespace(is_authenticated=is_staff)
    return FieldsForm.of(SimpleNamespace(method="POST", POST={"input-it": typed}, FILES={}, user=user), [field])


@pytest.mark.parametrize(
    ("region", "is_staff", "field", "typed", "expected"),
    [
        ("", False, NUMBER, "12,50", 12.5),
        ("en_US", True, NUMBER, "12,50", 12.5),
        ("", False, NUMBER, " −１ 200 ", -1200),
        ("de_DE", True, NUMBER, "1.300", 1300),
        ("en_US", True, NUMBER, "1.300", 1.3),
        ("de_DE", False, NUMBER, "1.300", "Write 1300 or 1.30."),
        ("", True, NUMBER, "1,234", "Write 1234 or 1,2340."),
        ("", False, NUMBER, "£199", "without a currency"),
        ("de_DE", True, EUROS, "12,5o", "Write it like 1234,50 EUR."),
        ("de_DE", True, NUMBER, "about 12", "Write it like 1234,5."),
        ("", False, NUMBER, "1" * 16, "at most 15 digits"),
        ("", False, EUROS, "12,5", money("12.50")),
        ("", False, EUROS, "£199", money("199.00", "GBP")),
        ("de_DE", True, EUROS, "1.300", money("1300.00")),
        ("de_DE", False, EUROS, "1.300 €", "could be read in two ways"),
        ("en_CA", False, MONEY, "$5", money("5.00", "CAD")),
        ("", False, MONEY, "¥1,300", money("1300", "JPY")),
        ("de_DE", True, MONEY, "12,50", "names no currency"),
        ("", False, EUROS, "9" * 40, "too many digits"),
    ],
)
def test_a_form_reads_what_was_typed_or_asks(db, region, is_staff, field, typed, expected):
    Workspace.objects.create(region=region)
    form = form_with(field, typed, is_staff=is_staff)
    if isinstance(expected, str):
        assert expected in form.errors["it"][0] and form["it"].value() == typed
    else:
        assert form.is_valid() and form.answers() == {"it": expected}


@pytest.mark.parametrize("region", ["", "de_DE", "en_US"])
def test_a_remembered_value_is_shown_so_that_it_reads_back_the_same(db, region):
    Workspace.objects.create(region=region)
    for field, value in [(NUMBER, 1.234), (NUMBER, 0.00004), (NUMBER, 1234), (EUROS, money("1.250", "KWD"))]:
        shown = form_with(field, "", is_staff=True).fields["it"].prepare_value(value)
        form = form_with(field, str(shown), is_staff=True)
        assert form.is_valid() and form.answers() == {"it": value}


def test_a_program_gives_money_as_an_object_a_number_or_text(site):
    start = block("start", fields=[{"name": "Price", "kind": "money", "currency": "EUR"}])
    path = f"/workflows/{site.publish(chain(start, block('end', output='{{start.price}}')))}/runs"
    runs = [
        site.api("POST", path, {"input": {"price": price}}, headers={"Idempotency-Key": "one"})["id"]
        for price in (12.5, "12,50 €", money("12.5"))
    ]
    assert len(set(runs)) == 1 and SiteRun(site, runs[0]).output() == money("12.50")
    for price in ("1,250", "soon", True, money(1250), money("1", "XYZ")):
        status, reply = site.send("POST", path, {"input": {"price": price}})
        assert status == 422 and "such as 1234.50 EUR" in reply["detail"]
