"""What follows when an operator changes a call's values: later texts, lists of past cases, and slips."""

import json
from importlib import import_module

import pytest
from django.apps import apps

from handoffs.models import Handoff
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import call, say
from workflows.lib.differences import describe_edits
from workflows.models import Workflow

pytestmark = pytest.mark.one_mode
START = block(
    "start",
    fields=[
        {"name": "Message"},
        {"name": "Order"},
        {"name": "Amount", "kind": "number"},
        {"name": "Points", "kind": "number"},
    ],
)
GIVEN = {"message": "Please refund €200.00.", "order": "A17", "amount": 200, "points": 200}
TWENTY = {"order": "A17", "amount": 20}
SUMS = block(
    "sums",
    "calculate",
    rows=[
        {"name": "Cents", "formula": "{{start.amount}} * 100"},
        {"name": "Words", "formula": 'Cents & " cents"'},
        {"name": "Code", "formula": "LOWER({{start.order}})"},
    ],
)
SCHEMA = {
    "type": "object",
    "properties": {"order": {"type": "string"}, "amount": {"type": "number"}},
    "required": ["order", "amount"],
}


def http(mock, name, effect="write", **values):
    fields = [{"name": key, "value": value} for key, value in values.items()]
    return block(name, "http", url=f"{mock.url}/tools/{name}", effect=effect, fields=fields)


def refund(mock, amount="{{start.amount}}"):
    return http(mock, "refund", "high_stakes", order="{{start.order}}", amount=amount)


def end(output):
    return block("end", output=output)


def edited(site, *blocks, to=TWENTY, **more):
    run = site.start(site.publish(chain(START, *blocks, **more)), GIVEN)
    run.case("complexity")
    run.decide("approve", arguments=to)
    return run


def page(site, path):
    with site.client(cookies=site.cookies("operator")) as browser:
        return browser.get(path).text


def test_the_customer_reads_what_was_really_sent(site, mock):
    text = "We refunded {{refund.sent.amount}} for {{start.order}} ({{sums.code}}). You have {{start.points}} points."
    assert edited(site, refund(mock), SUMS, end(text)).output() == "We refunded 20 for A17 (a17). You have 200 points."
    assert mock.calls("refund") == [TWENTY]


def test_a_result_with_the_old_value_waits_for_a_person_to_correct_it(site, mock):
    run = edited(site, refund(mock), end("We refunded {{start.amount}}."))
    case = run.case("outdated_value")
    assert (case["held_text"], run.state()["output"]) == ("We refunded 200.", None)
    assert "admin changed amount 200 → 20" in case["summary"] and "“Start › amount”" in case["summary"]
    assert "We refunded 200.</textarea>" in page(site, f"/inbox/{case['id']}/")
    run.decide("finish", output="We refunded 20.")
    assert run.output() == "We refunded 20."


def test_a_person_can_let_it_go_as_it_is(site, mock):
    run = edited(
        site, refund(mock), block("end", gives="fields", fields=[{"name": "Asked for", "value": "{{start.amount}}"}])
    )
    assert 'value="200"' in page(site, f"/inbox/{run.case('outdated_value')['id']}/")
    run.decide("approve")
    assert run.output() == {"Asked for": 200}


@pytest.mark.parametrize(
    ("before", "sent", "after", "text"),
    [
        ([SUMS], "{{start.amount}}", [], "{{sums.words}}"),
        ([], "{{start.amount}}", [SUMS], "{{sums.words}}"),
        ([SUMS], "{{sums.cents}}", [], "{{start.amount}}"),
        ([], "EUR {{start.amount}}", [], "{{start.amount}}"),
        ([], "{{start.amount}}", [], "Granted: {{start.message}}"),
        ([], "200", [], "We refunded 200."),
        (
            [block("draft", "ai_step", instructions="Confirm.", text="{{start.amount}}")],
            "{{start.amount}}",
            [],
            "{{draft.answer}}",
        ),
    ],
    ids=[
        "calculated before",
        "calculated after",
        "sent in cents",
        "inside a text",
        "in a sentence",
        "typed twice",
        "drafted before",
    ],
)
def test_the_old_value_is_traced(site, mock, before, sent, after, text):
    edited(site, *before, refund(mock, sent), *after, end(text)).case("outdated_value")


def test_a_later_call_is_held_and_can_be_corrected(site, mock):
    run = edited(
        site, refund(mock), http(mock, "tell", text="We refunded {{start.amount}}."), end("{{tell.sent.text}}")
    )
    assert (run.case("outdated_value")["bundle"]["pending"]["arguments"], mock.calls("tell")) == (
        {"text": "We refunded 200."},
        [],
    )
    run.decide("approve", arguments={"text": "We refunded 20."})
    assert (run.output(), mock.calls("tell")) == ("We refunded 20.", [{"text": "We refunded 20."}])


@pytest.mark.parametrize(("kind", "setting"), [("ai_step", "text"), ("agent", "task")])
def test_a_prompt_is_held_and_its_model_is_then_told_what_was_sent(site, mock, kind, setting):
    mock.script(say(json.dumps({"amount": 200})), say("It is 20."))
    extract = block("extract", text="{{start.message}}", fields=[{"name": "Amount", "kind": "number"}])
    reply = block("reply", kind, instructions="Confirm it.", **{setting: "{{start.message}}"})
    run = edited(site, extract, refund(mock, "{{extract.amount}}"), reply, end("{{reply.answer}}"))
    assert set(run.case("outdated_value")["held_text"].split("\n\n")) == {"Confirm it.", "Please refund €200.00."}
    assert len(mock.requests) == 1
    run.decide("resume")
    assert run.output() == "It is 20."
    assert mock.told("amount 200 → 20")


@pytest.mark.parametrize(
    ("text", "is_held"), [("We refunded {{start.amount}}.", True), ("{{start.order}}: {{agent.answer}}", False)]
)
def test_an_edit_of_an_agents_call_counts_too(site, mock, text, is_held):
    mock.script(call("refund", order="A17", amount=200), say("Settled."))
    agent = block("agent", task="{{start.order}}: {{start.message}}", tools=["refund"])
    run = edited(site, agent, end(text), actions=[action(mock, "refund", "high_stakes")])
    assert run.case("outdated_value") if is_held else run.output() == "A17: Settled."


def test_an_edit_in_a_workflow_used_as_a_tool_counts_for_its_caller(site, mock):
    inner = site.publish(chain(START, refund(mock), end("Done."), name="Refund"))
    tool = {"name": "pay", "kind": "workflow", "workflow": str(Workflow.objects.get(pk=inner).key)}
    use = block("tool", tools=["pay"], inputs=[{"name": name, "value": f"{{{{start.{name}}}}}"} for name in GIVEN])
    run = site.start(site.publish(chain(START, use, end("We refunded {{start.amount}}."), actions=[tool])), GIVEN)
    run.child(1).decide("approve", arguments=TWENTY)
    assert run.case("outdated_value")["held_text"] == "We refunded 200."


class TestForEach:
    @pytest.fixture
    def loop(self, site):
        site.api("POST", "/tables?filename=Claims.csv", b"order,amount\nA17,200\n")
        return block("find", "table", table="Claims"), block("each", "for_each", items="{{find.rows}}")

    def after(self, output):
        links = [("find", "not_found", "none"), ("each", "done", "sum"), ("sum", "next", "done")]
        total = block("sum", "calculate", rows=[{"name": "Total", "formula": 'SUM({{find.rows}}, "amount") + 1'}])
        return {
            "links": links,
            "beside": [total, block("done", "end", output=output), block("none", "end", output="None.")],
        }

    def test_an_item_knows_of_an_edit_above_it(self, site, mock, loop):
        run = edited(site, refund(mock), *loop, end("{{start.amount}}"), **self.after("Done."))
        run.child(1).case("outdated_value")

    @pytest.mark.parametrize(("text", "is_held"), [("{{sum.total}}", True), ("{{find.count}}", False)])
    def test_the_run_above_knows_of_an_edit_in_an_item(self, site, mock, loop, text, is_held):
        file = chain(START, *loop, refund(mock, "{{each.item.amount}}"), end("Done."), **self.after(text))
        run = site.start(site.publish(file), GIVEN)
        run.child(1).decide("approve", arguments=TWENTY)
        assert run.case("outdated_value") if is_held else run.output() == 1


def test_lists_of_past_cases_show_the_edit_also_of_cases_from_before_the_upgrade(site, mock):
    workflow = site.publish(chain(START, refund(mock), end("Done.")))
    site.start(workflow, GIVEN | {"amount": 77}).decide("approve", arguments={"order": "A17", "amount": 7})
    like = site.start(workflow, GIVEN).case()
    for _ in range(2):
        for shown in (page(site, "/inbox/done/"), page(site, f"/inbox/{like['id']}/")):
            assert "dmin changed amount 77 → 7" in shown and "approved it" not in shown
        Handoff.objects.update(edits="")
        import_module("handoffs.migrations.0002_handoff_edits").describe_past_edits(apps, None)


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({"amount": 20}, {"amount": "20"}, ""),
        (
            {"lines": [{"unit_price": 1}]},
            {"lines": [{"unit_price": 2}], "gift": True},
            "lines › 1 › unit price 1 → 2, gift nothing → yes",
        ),
        ({"items": ["a", "b"]}, {"items": ["b"]}, "items a → nothing"),
        (
            {"text": "Dear Ann, " * 9 + "it is 200."},
            {"text": "Dear Ann, " * 9 + "it is 20."},
            "text …200. → …20.",
        ),
    ],
)
def test_an_edit_in_a_few_words(before, after, words):
    assert describe_edits(before, after) == words


class TestSlips:
    def refusal(self, site, run, **fields):
        status, answer = site.send("POST", f"/handoffs/{run.case()['id']}/decision", {"action": "approve", **fields})
        assert status == 422
        return answer["detail"]

    def held(self, site, mock, **arguments):
        mock.script(call("refund", **arguments), say("Settled."))
        return site.start(site.publish(agent_file(mock, [action(mock, "refund", "high_stakes", parameters=SCHEMA)])))

    def test_a_required_value_cannot_be_approved_blank(self, site, mock):
        run = self.held(site, mock, order="", amount=20)
        for fields in ({}, {"arguments": TWENTY | {"order": " "}, "confirm": ["blank"]}):
            assert self.refusal(site, run, **fields) == "“Order” must be filled in."
        with pytest.raises(AssertionError, match="must be filled in"):
            site.submit("operator", f"/inbox/{run.case()['id']}/", action="approve")
        assert mock.calls("refund") == []

    def test_a_blocks_value_is_sent_blank_only_if_that_is_meant(self, site, mock):
        look_up = http(mock, "order", "read")
        run = site.start(
            site.publish(chain(START, look_up, refund(mock, "{{order.result.total}}"), end("Done."))), GIVEN
        )
        assert self.refusal(site, run).startswith("“Amount” would be sent blank.")
        assert self.refusal(site, run, arguments={"amount": 5}).startswith("“Order” would be sent blank.")
        run.decide("approve", confirm=["blank"])
        assert (run.output(), mock.calls("refund")) == ("Done.", [{"order": "A17", "amount": ""}])

    def test_a_flipped_sign_must_be_confirmed(self, site, mock):
        run, flipped = self.held(site, mock, **TWENTY), TWENTY | {"amount": -20}
        assert self.refusal(site, run, arguments=flipped).startswith("“Amount” changes its sign, from 20 to -20.")
        path, typed = f"/inbox/{run.case()['id']}/", {"action": "approve", "call-1": "-20"}
        with pytest.raises(AssertionError, match="I mean to change the sign"):
            site.submit("operator", path, **typed)
        site.submit("operator", path, confirm="sign", **typed)
        run.rest()
        assert mock.calls("refund") == [flipped]
