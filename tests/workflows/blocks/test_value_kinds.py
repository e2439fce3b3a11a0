"""Who typed a text decides how it is read, and who reads a value decides how it is written."""

import pytest

from tests.support.files import action, block, chain
from tests.support.mock import say
from workflows.builder.checks import problems_in
from workflows.graph.file import read_workflow
from workflows.models import Workspace

pytestmark = pytest.mark.one_mode
PRICE = {"amount": "1249.90", "currency": "EUR"}


def start(*fields):
    return block("start", fields=[{"name": name, "kind": kind} for name, kind in fields])


def calculate(identifier="calculate", **formulas):
    return block(identifier, "calculate", rows=[{"name": name, "formula": text} for name, text in formulas.items()])


def checking(*blocks, value, against, test="over"):
    rule = block("check", "condition", rules=[{"value": value, "test": test, "against": against}])
    other = block("other", "end", output="no")
    return chain(*blocks, rule, block("end", output="yes"), beside=[other], links=[("check", "no", "other")])


@pytest.fixture
def germany(site):
    Workspace.objects.create(region="de_DE")


def test_the_region_settles_a_builders_limit_and_never_a_requesters_text(site, germany):
    named = block("named", "calculate", rows=[{"name": "Limit", "how": "value", "value": "1.500"}])
    passed_on = calculate(asked="IF(TRUE, TRIM({{start.message}}), 0)")
    workflow = site.publish(checking(named, passed_on, value="{{calculate.asked}}", against="{{named.limit}}"))
    assert [site.start(workflow, text).output() for text in ("1499", "1.500,01")] == ["no", "yes"]
    run = site.start(workflow, "1.000")
    assert "could be 1.000 or 1000. Is it true that “1.000” is more than “1.500”?" in run.case("errors")["summary"]
    run.decide("reject")
    assert run.output() == "no"


def test_a_calculated_decimal_stays_one_in_a_later_block_and_for_its_reader(site, germany):
    weight = block("calculate", rows=[{"name": "Weight", "formula": "5 / 4", "places": "3"}])
    later = calculate("later", double="{{calculate.weight}} * 2")
    run = site.start(site.publish(chain(weight, later, block("end", output="{{calculate.weight}} {{later.double}}"))))
    assert run.output() == "1,250 2,5"
    run = site.start(site.publish(chain(weight, block("end", output="{{calculate.weight}}"))))
    assert run.output() == "1.250"
    with site.client(cookies=site.cookies("admin")) as browser:
        page = browser.get(f"/runs/{run.id}/").text
    assert '<span class="prose">1,250</span>' in page and '<span class="prose">1.250</span>' not in page


def test_a_requesters_text_is_not_guessed_after_it_went_through_a_for_each(site):
    row = block("row", "end", gives="fields", fields=[{"name": "Sum", "value": "{{each.item}}"}])
    file = chain(
        block("each", "for_each", items="{{start.amounts}}"),
        row,
        beside=[calculate(total='SUM({{each.results}}, "Sum")'), block("end", output="{{calculate.total}}")],
        links=[("each", "done", "calculate"), ("calculate", "next", "end")],
    )
    run = site.start(site.publish(file), {"amounts": ["2", "1.000"]})
    assert "“1.000” could be 1.000 or 1000 (row 2" in run.case("errors")["summary"]


def test_a_requesters_text_is_not_guessed_on_its_way_to_a_tool(site, mock):
    tool = action(mock, "refund", "write", parameters={"type": "object", "properties": {"sum": {"type": "number"}}})
    use = block("tool", tools=["refund"], inputs=[{"name": "sum", "value": "{{start.message}}", "kind": "number"}])
    run = site.start(site.publish(chain(use, block("end", output="Done"), actions=[tool])), "1.000")
    assert run.case("errors")["bundle"]["pending"]["arguments"] == {"sum": "1.000"}


def test_a_person_who_settles_two_currencies_gives_money(site):
    sums = calculate(total="{{start.one}} + {{start.other}}", share="{{start.one}} / Total")
    file = chain(start(("One", "money"), ("Other", "money")), sums, block("end", output="{{calculate.total}}."))
    run = site.start(site.publish(file), {"one": "€10", "other": "¥500"})
    assert "different currencies" in run.case("errors")["summary"]
    run.decide("finish", output={"total": "13.1 EUR", "share": 0.76})
    assert run.output() == "€13.10."


@pytest.mark.parametrize(("gives", "expected"), [("number", 300), ("money", {"amount": "300.00", "currency": "GBP"})])
def test_an_amount_in_text_gives_what_the_block_says(site, gives, expected):
    double = block("calculate", rows=[{"name": "Sum", "formula": "{{start.message}} * 2"}], amounts_in_text=gives)
    assert (
        site.start(site.publish(chain(double, block("end", output="{{calculate.sum}}"))), "£150").output() == expected
    )


def test_people_and_models_get_words_and_programs_exact_forms(site, mock, germany):
    given = {"price": PRICE, "rate": 0.00004, "weight": 1.234, "paid": False, "due": "2030-04-03", "tags": ["a", "b"]}
    every = " | ".join(f"{{{{start.{name}}}}}" for name in given)
    mock.script(say("Noted."))
    fields = [{"name": "Text", "value": every}, {"name": "Price", "value": "{{start.price}}"}]
    file = chain(
        block("http", url=f"{mock.url}/tools/note?price={{{{start.price}}}}&rate={{{{start.rate}}}}", method="POST",
              fields=[{"name": "line", "value": every}]),
        block("agent", instructions="Note it.", task=every),
        block("end", gives="fields", fields=fields),
    )  # fmt: skip
    run = site.start(site.publish(file), given)
    assert run.output() == {"Text": "1.249,90\xa0€ | 0,00004 | 1,234 | No | 03.04.2030 | a\nb", "Price": PRICE}
    assert run.events("agent_briefed")[0]["task"] == "1.249,90\xa0€ | 0,00004 | 1.234 | No | 3. April 2030 | a\nb"
    assert run.events("call_planned")[0]["arguments"]["line"] == (
        '1249.90 EUR | 0.00004 | 1.234 | false | 2030-04-03 | ["a", "b"]'
    )
    assert mock.received[0].path.endswith("?price=1249.90%20EUR&rate=0.00004")


@pytest.mark.parametrize(
    ("region", "file", "told"),
    [
        ("", checking(value="{{start.n}}", against="1.500"), "Write 1500 or 1.5."),
        ("de_DE", checking(value="{{start.n}}", against="1.500"), None),
        ("en_GB", checking(value="{{start.n}}", against="03/04/2030", test="before"), None),
        ("de_DE", chain(calculate(sum="1.234 * 2"), block("end", output="x")), "Write 1234 or 1.2340."),
        ("en_US", chain(calculate(sum="1.234 * 2"), block("end", output="x")), None),
        (
            "",
            chain(block("start", fields=[{"name": "A", "kind": "money", "currency": "€"}]), block("end")),
            "such as EUR.",
        ),
    ],
)
def test_a_setting_that_could_be_misread_is_refused_when_it_is_published(db, region, file, told):
    Workspace.objects.create(region=region)
    problems = [problem.message for problem in problems_in(read_workflow(file)) if problem.blocking]
    assert [message.endswith(told) for message in problems] == ([True] if told else []), problems
