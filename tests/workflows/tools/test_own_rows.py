import json

import pytest

from tests.support.files import block, chain
from workflows.engine.fixed_inputs import fill_fixed
from workflows.engine.run_values import RunValues
from workflows.graph.file import read_workflow
from workflows.lib import event_loop
from workflows.models import Table
from workflows.resources.knowledge.changes import add_document, create_collection
from workflows.resources.knowledge.search import all_passages
from workflows.resources.tables.changes import create_table
from workflows.tools.kinds import build_tool, settings_or_approval_fault

pytestmark = pytest.mark.django_db(transaction=True)
ROWS = [["1", "Ann@Example.com", "aB7", "Kettle"], ["2", "bo@example.com", "Ab7", "Quillon"], ["3", "", "", "Nobody's"]]
ANN, OWNER = {"id": "aB7", "email": "ann@example.com"}, {"column": "email"}
SQL = {"kind": "sql", "tables": ["Orders"], "owners": {"orders": OWNER}}


@pytest.fixture(autouse=True)
def orders():
    create_table("Orders", ["order", "email", "customer", "item"], by=None, rows=ROWS)


def file_with(settings):
    return read_workflow(chain(block("end"), actions=[{"name": "it", **settings}]))


def use(settings, requester=ANN, **arguments):
    file = file_with(settings)
    assert settings_or_approval_fault(file.actions[0]) == ""
    tool = build_tool(file.actions[0])
    filled = fill_fixed(tool, arguments, RunValues({"requester": requester}, file))
    assert (filled.fault, tool.argument_error(filled.arguments)) == ("", "")
    return event_loop.submit(tool.send(filled.arguments, "key")).result(20).value


def table(kind, owner=OWNER, **more):
    return {"kind": f"table_{kind}", "table": "Orders", "owner": owner, **more}


def column(place):
    stored = Table.objects.get()
    return [row.cells[stored.columns[place]["key"]] for row in stored.rows.order_by("pk")]


@pytest.mark.parametrize("owner", [OWNER, {"column": "customer", "value": "{{requester.id}}"}])
def test_anothers_row_is_found_no_more_than_one_that_does_not_exist(owner):
    assert [row["item"] for row in use(table("find", owner))["rows"]] == ["Kettle"]
    by_order = table("find", owner, match=["order"])
    assert use(by_order, order="2", **{owner["column"]: ROWS[1][1]}) == use(by_order, order="9") == "not found"


def test_only_an_own_row_is_updated_or_added():
    update = table("update", match=["order"], change=["item"])
    assert use(update, order="2", item="x") == use(update, order="9", item="x")
    assert "names no row" in use(update, order=" ", item="x")
    use(update, order="1", item="Pot")
    use(table("add", change=["order", "email"]), order="4", email="bo@example.com")
    assert (column(3), column(1)[3]) == (["Pot", "Quillon", "Nobody's", ""], "ann@example.com")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (table("update", match=["order"], change=["email"]), "could give a row to someone else"),
        (table("find", {"column": "mail"}), "does not have"),
        (table("find", {"column": "email", "value": ""}), "has no value"),
        (SQL | {"owners": {"Orders": {"column": "mail"}}}, "whose row it is"),
        (SQL | {"owners": {"Order": OWNER}}, "not one of its tables"),
    ],
)
def test_a_limit_that_would_not_hold_is_refused(settings, words):
    assert words in settings_or_approval_fault(file_with(settings).actions[0])


def test_no_query_error_or_description_shows_anothers_row():
    assert use(SQL, query="SELECT count(*) AS n, max(item) AS i FROM main.Orders")["rows"] == [{"n": 1, "i": "Kettle"}]
    queries = (
        "SELECT * FROM Orders WHERE 1=1 UNION SELECT * FROM Orders WHERE email LIKE 'bo%'",
        "SELECT json_extract('{}', (SELECT group_concat(item) FROM Orders))",
        "SELECT itme FROM Orders",
    )
    told = [use(SQL, query=query, **{"owner in orders": "bo@example.com"}) for query in queries]
    told.append(build_tool(file_with(SQL).actions[0]).definition())
    assert "Quillon" not in json.dumps(told) and "bo@" not in json.dumps(told)


def test_a_document_with_an_audience_is_found_only_for_it():
    terms = create_collection("Terms", by=None)
    audiences = {"all": "", "ann": "x; ANN@example.com", "firm": "@example.com", "bo": "bo@example.com", "gold": "gold"}
    for name, audience in audiences.items():
        add_document(terms, f"{name}.txt", b"The discount is agreed.", by=None, audience=audience)
    add_document(terms, "bo.txt", b"The discount is new.", by=None)

    def found(audience, **more):
        result = use({"kind": "knowledge", "collection": "Terms", "audience": audience}, question="discount", **more)
        return {passage["document"].removesuffix(".txt") for passage in result["passages"]}

    assert found("{{requester.email}}") == {"all", "ann", "firm"}
    assert found("{{requester.email}}", requester={"email": "gold,bo@notexample.com"}) == {"all"}
    assert (found("gold"), found("")) == ({"all", "gold"}, {"all"})
    assert [hit.document for hit in all_passages(terms)] == ["all.txt"]
