from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.refusal import Refused
from tests.support.files import block, chain
from workflows.builder import drafts
from workflows.graph.file import read_workflow
from workflows.lib.documents.sheet import ReadOptions
from workflows.models import Row, Table, TableImport
from workflows.resources.tables import imports
from workflows.resources.tables.changes import add_column, create_table

LONG = "Order,Total\n" + "".join(f"B{number},1\n" for number in range(2500))


@pytest.fixture
def me(signed_in):
    return signed_in("builder").user


@pytest.fixture
def orders(me):
    return create_table("Orders", ["Order ID", "Order", "Total"], by=me, rows=[["1", "A1", "5"]])


def confirmed(text, table, mode, by):
    job = imports.begin_import("new.csv", text.encode(), table, by=by)
    imports.run_import_job(job.pk)
    job.refresh_from_db()
    imports.confirm_import(job, ReadOptions(), mode, job.name)
    return job


def carried_out(job):
    imports.run_import_job(job.pk)
    return TableImport.objects.filter(pk=job.pk).first()


def contents(table):
    table.refresh_from_db()
    return [[row.cells.get(one["key"], "") for one in table.columns] for row in table.rows.order_by("pk")]


def a_while_later():
    earlier = timezone.now() - timedelta(minutes=2)
    TableImport.objects.update(seen_at=earlier)
    Table.with_hidden.exclude(hidden_at=None).update(hidden_at=earlier)
    imports.sweep_imports()


def test_rows_are_added_or_replace_the_old_under_headings_in_any_case(me, orders):
    carried_out(confirmed("TOTAL;order_id;Note\n2,50;2;new\n", orders, "add", me))
    assert contents(orders) == [["1", "A1", "5", ""], ["2", "", "2.50", "new"]]
    job = confirmed("order,total\nA3,7\n", orders, "replace", me)
    carried_out(job)
    carried_out(job)  # a message that comes twice
    assert contents(orders) == [["", "A3", "7", ""]]
    assert [column["name"] for column in orders.columns] == ["Order ID", "Order", "Total", "Note"]
    assert (Table.with_hidden.count(), Row.objects.count()) == (1, 1)


def test_a_replacement_cannot_empty_a_column_that_a_published_workflow_uses(me, orders):
    find = {"name": "find", "kind": "table_find", "table": "Orders", "match": ["Order"]}
    file = chain(block("agent", task="{{start.message}}", tools=["find"]), block("end", output="x"), actions=[find])
    drafts.publish(drafts.create_workflow(read_workflow(file), by=me).pk, by=me)
    with pytest.raises(Refused, match=r"no column “Order”.*Order help"):
        confirmed("Total,Note\n1,x\n", orders, "replace", me)
    with pytest.raises(Refused, match="None of the file's headings"):
        confirmed("Name,City\nAnn,Oslo\n", orders, "add", me)


def test_a_crash_leaves_nothing_half_made_and_the_page_says_so(signed_in, me, orders, monkeypatch):
    def die():
        raise SystemExit

    job = confirmed(LONG, orders, "replace", me)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(imports, "_let_others_write", die)
        imports.run_import_job(job.pk)
    assert Row.objects.count() == 1 + imports.BATCH
    assert (list(Table.objects.all()), contents(orders)) == ([orders], [["1", "A1", "5"]])

    a_while_later()
    assert (Table.with_hidden.count(), Row.objects.count()) == (1, 1)
    assert "Handrail was stopped" in signed_in("builder").get(f"/tables/imports/{job.pk}/").text


@pytest.mark.parametrize(
    ("meanwhile", "ending"),
    [
        ("cancelled", None),
        ("presumed dead", ("failed", imports.INTERRUPTED)),
        ("a column is added", ("failed", "Someone changed the table's columns during the import. Try again.")),
    ],
)
def test_an_import_that_is_overtaken_changes_nothing(me, orders, monkeypatch, meanwhile, ending):
    job = confirmed(LONG, orders, "add", me)
    events = {
        "cancelled": lambda: imports.cancel_import(job),
        "presumed dead": a_while_later,
        "a column is added": lambda: add_column(orders, "Late", by=me),
    }
    due = [events[meanwhile]]
    monkeypatch.setattr(imports, "_let_others_write", lambda: due and due.pop()())
    ended = carried_out(job)
    assert (ended and (ended.stage, ended.fault)) == ending
    a_while_later()
    assert Row.objects.count() == orders.rows.count() == 1
