import re

from tests.support.files import agent_file, block, chain
from tests.support.mock import call, say
from tests.support.waiting import eventually


def checking(limit="100"):
    rule = {"value": "{{each.item}}", "test": "over", "against": limit}
    return chain(
        block("each", "for_each", items="{{start.sums}}"),
        block("condition", rules=[rule]),
        block("ask", question="Pay {{each.item}}?", answer="text"),
        block("asked", "end", output="{{ask.answer}}"),
        beside=[block("paid", "end", output="paid"), block("end", output="{{each.results}}")],
        links=[("condition", "no", "paid"), ("each", "done", "end")],
    )


def waiting_items(site, run, count):
    def look():
        items = site.api("GET", f"/runs/{run.id}/children")["items"]
        waiting = [one["id"] for one in items if one["waits_for"] == "person"]
        return len(waiting) == count and waiting

    return eventually(look)


def test_each_item_gets_its_own_decision_and_a_change_of_path_stops_publishing(site, builder):
    workflow = site.publish(checking())
    run = site.start(workflow, {"sums": [500, 5, 200]})
    for item, words in zip(waiting_items(site, run, 2), ["first", "third"], strict=True):
        type(run)(site, item).decide("finish", output=words)
    assert run.output() == [{"Result": "first"}, {"Result": "paid"}, {"Result": "third"}]
    builder.save_case(run)
    assert site.api("POST", f"/workflows/{workflow}/publish")["version"] == 2

    site.api("PUT", f"/workflows/{workflow}", checking("300"))
    status, answer = site.send("POST", f"/workflows/{workflow}/publish")
    assert status == 422
    assert "Item 3 of “For each”: It went Condition → End, not Condition → Ask a person → End" in answer["detail"]
    assert "row 3 › Result is “paid”, not “third”" in answer["detail"]
    assert "Item 1" not in answer["detail"]
    assert site.api("POST", f"/workflows/{workflow}/publish?anyway=true")["version"] == 3

    site.api("PUT", f"/workflows/{workflow}", checking("1"))
    detail = site.send("POST", f"/workflows/{workflow}/publish")[1]["detail"]
    assert "Item 2 of “For each”: It stops for a person at “Ask a person” (Pay 5?)" in detail
    page = builder.get(f"/workflows/{workflow}/cases/").text
    rerun = re.search(r"/accept/(\d+)/", page)[1]
    assert site.api("GET", f"/runs/{rerun}")["status"] == "cancelled", "nothing is left waiting"
    builder.post(re.search(r'action="([^"]*/accept/\d+/)"', page)[1])
    assert site.api("POST", f"/workflows/{workflow}/publish")["version"] == 4


def test_a_rerun_simulates_its_changes_and_minds_amounts_but_not_wording(site, mock, builder):
    workflow = site.publish(agent_file(mock))
    mock.tools["refund"] = lambda arguments: {"ok": True}
    mock.script(call("refund", amount="20.00", why="It came with a crack"), say("I have refunded your kettle."))
    run = site.start(workflow)
    run.decide("approve")
    run.output()
    case = builder.save_case(run)
    assert builder.save_case(run) == case

    mock.script(call("refund", amount=20, why="The kettle was cracked"), say("You get your money back."))
    assert site.api("POST", f"/workflows/{workflow}/publish")["version"] == 2
    assert len(mock.calls("refund")) == 1

    expectations = {"name": "Kettle", "same_path": "on", "changes": "values", "result": "contains", "text": ""}
    assert "Write the words" in builder.post(case, data=expectations).text
    assert builder.post(case, data=expectations | {"phrases": "MONEY  back\r\nsorry"}).is_redirect
    site.api("PUT", f"/workflows/{workflow}", agent_file(mock, instructions="Be generous."))
    mock.script(call("refund", amount=200, why="The kettle was cracked"), say("You get your money back."))
    detail = site.send("POST", f"/workflows/{workflow}/publish")[1]["detail"]
    assert "amount is “200”, not “20.00”" in detail
    assert "does not contain “sorry”" in detail and "MONEY" not in detail


def test_a_run_that_waits_for_a_person_is_a_case_that_must_stop_there(site, builder):
    asks = chain(block("ask", question="Fine?", answer="text"), block("end", output="Done"))
    workflow = site.publish(asks)
    run = site.start(workflow)
    run.case()
    builder.save_case(run)
    assert site.api("POST", f"/workflows/{workflow}/publish")["version"] == 2

    site.api("PUT", f"/workflows/{workflow}", chain(block("end", output="Done")))
    assert "It finishes. Expected: it stops" in site.send("POST", f"/workflows/{workflow}/publish")[1]["detail"]
    site.api("PUT", f"/workflows/{workflow}", chain(block("start", fields=[{"name": "Order"}]), block("end")))
    assert "It could not start" in site.send("POST", f"/workflows/{workflow}/publish")[1]["detail"]
