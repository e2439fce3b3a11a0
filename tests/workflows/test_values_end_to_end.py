"""An amount and a date keep their value from where they enter to where they leave, in five regions."""

import csv
import io
import json
import random
from datetime import date, timedelta
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from openpyxl import load_workbook

from tests.support.connections import connect
from tests.support.files import block, chain
from tests.support.mock import say
from tests.support.site import SiteRun
from workflows.blocks.table import NONE_FOUND
from workflows.models import Workspace

pytestmark = pytest.mark.one_mode
# The currency, and how the region's spreadsheets write a date.
REGIONS = {
    "en_US": ("USD", "%m/%d/%Y"),
    "de_DE": ("EUR", "%d.%m.%Y"),
    "fr_CH": ("CHF", "%d.%m.%Y"),
    "en_IN": ("INR", "%d/%m/%Y"),
    "ja_JP": ("JPY", "%Y/%m/%d"),
}
ROWS = 6


def random_payments(region):
    """Amounts of every size and either sign, and dates of which about half could be read in two ways."""
    seeded, places = random.Random(region), 0 if REGIONS[region][0] == "JPY" else 2
    amounts = [seeded.choice((1, 1, -1)) * seeded.randrange(1, 10 ** seeded.randint(1, 11)) for _ in range(ROWS - 1)]
    days = [date(2030, seeded.randint(1, 12), seeded.randint(1, 24)) for _ in range(ROWS - 1)]
    return [
        (Decimal(amount).scaleb(-places), day)
        for amount, day in zip([130_000, *amounts], [date(2030, 12, 31), *days], strict=True)
    ]


def checked_and_sent(site, connection, payments, currency, *first, rows, fields=None):
    """A workflow that works on each row, tests the total and the first date, sends an email and gives a list."""
    formulas = {"Amount": "{{each.item.amount}} / 3 * 3", "Due": "ADD_DAYS({{each.item.due}}, 1)"}
    work = block("work", "calculate", rows=[{"name": name, "formula": text} for name, text in formulas.items()])
    columns = [{"name": name, "value": f"{{{{work.{name.lower()}}}}}"} for name in formulas]
    total = block("total", "calculate", rows=[{"name": "Sum", "formula": 'SUM({{each.results}}, "Amount")'}])
    rules = [
        {"value": "{{total.sum}}", "test": "is", "against": f"{sum(amount for amount, _ in payments)} {currency}"},
        {"value": "{{each.results.0.Due}}", "test": "is", "against": f"{payments[0][1] + timedelta(1):%d %B %Y}"},
    ]
    notify = block(
        "notify", email_connection=connection, to="ann@shop.example", subject="Due", message="{{each.results}}"
    )
    after = [total, block("check", "condition", rules=rules), notify, block("end", output="{{each.results}}")]
    links = [("each", "done", "total"), ("total", "next", "check"), ("check", "yes", "notify")]
    links += [("table", NONE_FOUND.name, "wrong") for one in first if one["id"] == "table"]
    return site.publish(
        chain(
            block("start", fields=fields or []),
            *first,
            block("each", "for_each", items=rows),
            work,
            block("row", "end", gives="fields", fields=columns),
            beside=[*after, block("wrong", "end", output="A value changed.")],
            links=[*links, ("check", "no", "wrong"), ("notify", "next", "end")],
        )
    )


def assert_unchanged(site, run, mailbox, payments, region):
    currency = REGIONS[region][0]
    expected = [(amount, day + timedelta(1)) for amount, day in payments]
    assert run.output() == [{"Amount": {"amount": f"{a}", "currency": currency}, "Due": f"{d}"} for a, d in expected]
    for line, (amount, day) in zip(mailbox.mails[-1].text.splitlines(), expected, strict=True):
        assert line.startswith(f"Amount: {format_currency(amount, currency, locale=region)}")
        assert line.endswith(f"Due: {format_date(day, locale=region)}")
    with site.client(cookies=site.cookies("admin")) as browser:
        book, text = (browser.get(f"/runs/{run.id}/results.{kind}").content for kind in ("xlsx", "csv"))
    cells = list(load_workbook(io.BytesIO(book)).active.values)[1:]
    assert [(Decimal(str(amount)), day.date()) for amount, day in cells] == expected
    assert list(csv.reader(io.StringIO(text.decode())))[1:] == [[f"{a} {currency}", f"{d}"] for a, d in expected]


@pytest.mark.parametrize("region", REGIONS)
def test_amounts_and_dates_keep_their_value_from_import_typing_and_extraction(site, mock, smtp, region):
    Workspace.objects.create(region=region)
    (currency, pattern), payments = REGIONS[region], random_payments(region)
    typed = [(format_currency(amount, currency, locale=region), f"{day:{pattern}}") for amount, day in payments]
    mail = connect(site, "smtp", **smtp.details())
    kinds = [{"name": "Amount", "kind": "money"}, {"name": "Due", "kind": "date"}]

    sheet = io.StringIO()
    csv.writer(sheet).writerows([("Amount", "Due"), *typed[:-1]])
    name = site.api("POST", "/tables?filename=payments.csv", sheet.getvalue().encode())["name"]
    cells = [{"column": "Amount", "value": "{{start.amount}}"}, {"column": "Due", "value": "{{start.due}}"}]
    blocks = block("add", "table", do="add", table=name, change=cells), block("table", table=name)
    workflow = checked_and_sent(site, mail, payments, currency, *blocks, rows="{{table.rows}}", fields=kinds)
    form = {"input-amount": typed[-1][0], "input-due": f"{payments[-1][1]}"}  # a date picker sends ISO
    address = site.submit("admin", f"/workflows/{workflow}/run/", **form)
    assert_unchanged(site, SiteRun(site, int(address.split("/")[2])), smtp, payments, region)

    mock.script(say(json.dumps({"items": [{"amount": amount, "due": day} for amount, day in typed[:3]]})))
    extract = block("extract", text="{{start.message}}", finds_list=True, list_name="Items", item_fields=kinds)
    workflow = checked_and_sent(site, mail, payments[:3], currency, extract, rows="{{extract.items}}")
    run = site.start(workflow, "\n".join(f"Pay {amount} by {day}" for amount, day in typed[:3]))
    assert_unchanged(site, run, smtp, payments[:3], region)
