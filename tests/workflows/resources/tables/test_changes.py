import pytest

from accounts.refusal import Refused
from tests.support.files import agent_file
from workflows.builder.drafts import create_workflow, publish, save_draft
from workflows.graph.file import TableAction, read_workflow
from workflows.lib import event_loop
from workflows.lib.documents.limits import MAX_CELL_LENGTH, MAX_COLUMNS
from workflows.models import Row, Run, Table
from workflows.resources.tables import changes
from workflows.resources.tables.search import rows_containing
from workflows.tools.table import table_tool

UPDATE = {"name": "mark", "kind": "table_update", "table": "stock", "match": ["Item"], "change": ["Status"]}


@pytest.fixture
def me(signed_in):
    return signed_in("builder").user


@pytest.fixture
def table(db):
    return changes.create_table(
        "Stock", ["Item", "Status", "Note"], by=None, rows=[["00123", "new", "Émile's 5%"], ["b"]]
    )


def key(table, name):
    return next(column["key"] for column in table.columns if column["name"] == name)


def contents(table):
    return [[row.cells.get(column["key"], "") for column in table.columns] for row in table.rows.order_by("pk")]


@pytest.mark.parametrize(
    ("name", "columns", "rows", "told"),
    [
        ("STOCK", ["a"], [], "already a table"),
        (" ", ["a"], [], "cannot be empty"),
        ("New", [], [], "at least one column"),
        ("New", ["É", "é "], [], "both be called"),
        ("New", [str(number) for number in range(MAX_COLUMNS + 1)], [], "at most 100 columns"),
        ("New", ["a"], [["1", "2"]], "more than the table has"),
        ("New", ["a"], [["x" * (MAX_CELL_LENGTH + 1)]], "at most 10,000"),
    ],
)
def test_a_bad_table_is_refused_whole(table, name, columns, rows, told):
    with pytest.raises(Refused, match=told):
        changes.create_table(name, columns, by=None, rows=rows)
    assert Table.objects.count() == 1


def test_renaming_a_column_keeps_its_cells_and_deleting_one_erases_them(table, me):
    changes.rename_column(table, key(table, "Item"), "Code", by=me)
    changes.delete_column(table, key(table, "Note"), by=me)
    changes.add_column(table, "Note", by=me)
    assert contents(table) == [["00123", "new", ""], ["b", "", ""]]
    assert "5%" not in str(list(Row.objects.values("cells")))


def test_a_change_from_an_older_page_keeps_columns_added_since(table, me):
    older = Table.objects.get()
    changes.add_column(table, "Price", by=me)
    changes.rename_column(older, key(older, "Note"), "Remark", by=me)
    assert [column["name"] for column in Table.objects.get().columns] == ["Item", "Status", "Remark", "Price"]


def test_the_last_column_stays(db, me):
    table = changes.create_table("One", ["a"], by=None)
    with pytest.raises(Refused, match="at least one column"):
        changes.delete_column(table, key(table, "a"), by=me)


def test_a_cell_takes_any_text_and_line_ends_are_no_conflict(table, me):
    row, note = table.rows.latest("pk").pk, key(table, "Note")
    changes.set_cell(table, row, note, "a\r\nb", was="", by=me)
    changes.set_cell(table, row, note, " 007\x00\ud800", was="a\r\nb", by=me)
    assert contents(table)[1][2] == " 007\ufffd\ufffd"


@pytest.mark.django_db(transaction=True)
def test_a_person_and_an_agent_changing_one_row_lose_nothing(table, me):
    row, note, tool = table.rows.latest("pk"), key(table, "Note"), table_tool(TableAction(**UPDATE))
    for turn in range(1, 16):
        agent = event_loop.submit(tool.send({"Item": "b", "Status": str(turn)}, ""))
        changes.set_cell(table, row.pk, note, "x" * turn, was="x" * (turn - 1), by=me)
        agent.result(60)
        assert contents(table)[1] == ["b", str(turn), "x" * turn]


def test_names_stay_while_a_published_version_or_an_unfinished_run_needs_them(table, me, mock):
    workflow = create_workflow(read_workflow(agent_file(mock, [UPDATE])), by=None)
    version = publish(workflow.pk, by=None)
    for change in (
        lambda: changes.rename_table(table, "Goods", by=me),
        lambda: changes.delete_table(table, by=me),
        lambda: changes.rename_column(table, key(table, "Item"), "Code", by=me),
        lambda: changes.delete_column(table, key(table, "Status"), by=me),
    ):
        with pytest.raises(Refused, match="used by the workflow “Order help”"):
            change()
    changes.delete_column(table, key(table, "Note"), by=me)

    Run.objects.create(workflow=workflow, version=version, status="waiting")
    save_draft(workflow.pk, read_workflow(agent_file(mock, [])))
    publish(workflow.pk, by=None)
    with pytest.raises(Refused, match="Unfinished runs of the workflow “Order help”"):
        changes.delete_table(table, by=me)
    Run.objects.update(status="cancelled")
    changes.delete_table(table, by=me)
    assert not Row.objects.exists()


@pytest.mark.parametrize(
    ("words", "found"), [("", 2), ("001", 1), ("NEW", 1), ("éMILE's 5%", 1), ("%", 1), ("_", 0), ("é.*(", 0), ('"', 0)]
)
def test_search_looks_for_the_very_text_in_any_case(table, words, found):
    assert rows_containing(table, words).count() == found
