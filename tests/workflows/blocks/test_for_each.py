import threading
from collections import Counter

import pytest

from tests.support.files import block, chain
from tests.support.mock import Http
from tests.support.waiting import eventually
from workflows.builder.checks import problems_in
from workflows.graph.file import read_workflow

RESULTS = block("all", "end", output="{{each.results}}")


def each_file(*body, after=RESULTS, at_once=3, **more):
    each = block("each", "for_each", items="{{start.items}}", at_once=at_once)
    beside, links = [after, *more.pop("beside", ())], [("each", "done", after["id"]), *more.pop("links", ())]
    return chain(each, *body, beside=beside, links=links, **more)


def shop(mock, **settings):
    fields = [{"name": "item", "value": "{{each.item}}"}]
    return block("http", url=f"{mock.url}/tools/shop", fields=fields, **settings)


def statuses(run):
    return Counter(child["status"] for child in run.children())


@pytest.mark.real_processes
def test_results_keep_their_order_and_no_more_than_the_bound_are_at_work(site, mock):
    lock, at_work, most, trio = threading.Lock(), [], [0], threading.Barrier(3, timeout=30)

    def tool(given):
        with lock:
            at_work.append(given)
            most[0] = max(most[0], len(at_work))
        trio.wait()
        with lock:
            at_work.remove(given)
        return given["item"].upper()

    mock.tools["shop"] = tool
    parts = [{"name": "Place", "value": "{{each.number}}"}, {"name": "Reply", "value": "{{start.to}} {{http.result}}"}]
    workflow = site.publish(each_file(shop(mock), block("end", gives="fields", fields=parts)))
    run = site.start(workflow, {"items": list("abcdefghi"), "to": "Dear", "unused": "x" * 1000})
    assert run.output() == [{"Place": n, "Reply": f"Dear {letter}"} for n, letter in enumerate("ABCDEFGHI", 1)]
    assert most == [3]
    assert run.child(1).events("run_started")[0]["known"] == {"start": {"to": "Dear"}}


def test_items_that_wait_or_fail_hold_up_no_other_and_keep_their_rows(site, mock):
    mock.tools["shop"] = lambda given: Http(404) if given["item"] < 2 else "fine"
    workflow = site.publish(each_file(shop(mock), block("end", output="{{http.result}}"), at_once=1))
    run = site.start(workflow, {"items": [0, 1, 2, 3]})
    eventually(lambda: statuses(run) == {"waiting": 2, "succeeded": 2})
    assert (run.state()["status"], run.state()["waits_for"]) == ("waiting", "runs")
    summary = run.child(2).case("errors")["summary"]
    assert summary.startswith("Order help, item 2, hit an error")
    assert "Nothing has been changed for this item." in summary

    run.child(2).decide("supply", result="by phone")
    run.child(1).decide("cancel", guidance="Not ours.")
    assert run.output() == [
        {"Item": "0", "Did not finish": f"Run {run.child(1).id} was cancelled. Not ours."},
        {"Result": "by phone"},
        {"Result": "fine"},
        {"Result": "fine"},
    ]


@pytest.mark.one_mode
def test_a_skipped_item_is_left_out_of_a_sum_and_is_counted(site):
    rows = [{"name": name, "formula": f'{name}({{{{each.results}}}}, "Paid")'} for name in ("Sum", "Average")]
    file = each_file(
        block("ask", question="Pay?"),
        block("end", gives="fields", fields=[{"name": "Paid", "value": "{{each.item}}"}]),
        after=block("calculate", rows=rows),
        beside=[block("all", "end", output="{{calculate.sum}} {{calculate.average}} {{each.failed}}/{{each.count}}")],
        links=[("ask", "rejected", "end"), ("calculate", "next", "all")],
    )
    run = site.start(site.publish(file), {"items": [10, 500, 30]})
    for place, action in enumerate(("approve", "cancel", "approve"), 1):
        run.child(place).decide(action)
    assert run.output() == "40 20 1/3"


@pytest.mark.one_mode
def test_a_file_that_a_person_went_on_without_has_its_row(site):
    file = chain(
        block("start", fields=[{"name": "Files", "kind": "files"}]),
        block("read", "read_document", files="{{start.files}}"),
        block("each", "for_each", items="{{read.items}}"),
        block("end", output="{{each.item.text}}"),
        beside=[RESULTS],
        links=[("each", "done", "all")],
    )
    sent = {"a.txt": b"Fine", "b.pdf": b"%PDF-1.4 cut off"}
    files = [site.api("POST", f"/files?filename={name}", content) for name, content in sent.items()]
    run = site.start(site.publish(file), {"files": files})
    run.decide("approve")
    read, left_out = run.output()
    assert (read, left_out["Item"]) == ({"Result": "Fine"}, "b.pdf") and "b.pdf" in left_out["Did not finish"]


@pytest.mark.real_processes
def test_cancelling_a_run_cancels_its_items_and_closes_their_cases(site, mock):
    mock.tools["shop"] = lambda given: mock.hang(given) if given["item"] else Http(404)
    run = site.start(site.publish(each_file(shop(mock), block("end"), at_once=2)), {"items": list(range(8))})
    case = run.child(1).case()
    eventually(lambda: len(mock.calls("shop")) == 3)
    site.api("POST", f"/runs/{run.id}/cancel")
    assert statuses(run) == {"cancelled": 8}
    assert run.child(8).state()["message"] == "Cancelled by admin."
    assert site.api("GET", f"/handoffs/{case['id']}")["status"] == "cancelled"
    assert len(mock.calls("shop")) == 3


def test_one_for_each_works_inside_another(site):
    inner = block("inner", "for_each", items="{{each.item}}")
    file = each_file(
        inner,
        block("end", output="{{start.sign}}{{each.number}}.{{inner.item}}"),
        beside=[block("group", "end", output="{{inner.results}}")],
        links=[("inner", "done", "group")],
    )
    output = site.start(site.publish(file), {"items": [["a", "b"], [], ["c"]], "sign": "#"}).output()
    assert [[row["Result"] for row in group["Result"]] for group in output] == [["#1.a", "#1.b"], [], ["#3.c"]]


@pytest.mark.parametrize(
    ("items", "words"), [("abc", "needs a list"), ([0] * 2001, "at most 2,000")], ids=["text", "long"]
)
def test_what_is_no_list_or_too_long_goes_to_a_person(site, items, words):
    assert words in site.start(site.publish(each_file(block("end"))), {"items": items}).case("errors")["summary"]


def test_items_survive_a_power_cut_and_none_is_done_twice(new_site, with_mock, mock):
    site = new_site(**with_mock)
    mock.tools["shop"] = lambda given: mock.hang(given) if given["item"] == 3 else "fine"
    run = site.start(site.publish(each_file(shop(mock), block("end"), at_once=1)), {"items": list(range(6))})
    eventually(lambda: len(mock.calls("shop")) == 4)
    site.down()
    site.up()
    run.child(4).case("unknown_outcome")
    run.child(4).decide("supply", result="It went through.")
    assert len(run.output()) == 6
    assert [given["item"] for given in mock.calls("shop")] == list(range(6))


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("file", "words"),
    [
        (each_file(block("end", output="{{each.results}}")), "none on the path “For each item”"),
        (each_file(block("end"), after=block("all", "end", output="{{each.item}}")), "“When all are done”"),
        (
            chain(block("each", "for_each", items="{{start.x}}"), block("end"), links=[("each", "done", "end")]),
            "an End of their own",
        ),
    ],
    ids=["results inside", "item after", "shared end"],
)
def test_the_two_paths_are_kept_apart_before_publishing(file, words):
    (problem,) = [problem for problem in problems_in(read_workflow(file)) if problem.blocking]
    assert words in problem.message
