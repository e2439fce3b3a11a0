"""Saved cases, run again on a changed draft or a model that answers otherwise."""

import pytest

from tests.support.files import action, agent_file, block, chain
from tests.support.mock import call, say
from tests.support.waiting import eventually
from workflows.models import SavedCase

pytestmark = pytest.mark.one_mode
THANKS, REWORDED = "Thank you for asking us.", "We are glad that you asked!"
WRITER = block("ai", "ai_step", instructions="Greet them.", text="{{start.message}}")


class Saved:
    """A workflow with one run saved as a case."""

    def __init__(self, site, mock, builder, file, *turns, given="A quote, please"):
        self.site, self.mock, self.builder, self.file = site, mock, builder, file
        self.workflow = site.publish(file)
        mock.script(*turns)
        run = site.start(self.workflow, given)
        run.output()
        self.page = builder.save_case(run)

    def failure(self, *turns, file=None):
        """What stops this draft from being published, or "" if nothing does."""
        self.mock.script(*turns)
        self.site.api("PUT", f"/workflows/{self.workflow}", file or self.file)
        self.builder.post(f"/workflows/{self.workflow}/cases/")
        status, answer = self.site.send("POST", f"/workflows/{self.workflow}/publish")
        return answer["detail"].partition("failed: ")[2] or answer["detail"] if status == 422 else ""

    def expect(self, **chosen):
        usual = {"name": "Quote", "same_path": "on", "changes": "values", "result": "values"}
        result = SavedCase.objects.get().expected["result"]
        assert self.builder.post(self.page, data=usual | {"text": str(result)} | chosen).is_redirect


@pytest.fixture
def save(site, mock, builder):
    return lambda *arguments, **options: Saved(site, mock, builder, *arguments, **options)


def quote(formula="100 * 1.2", output="{{ai.answer}} Your quote is {{sum.total}}, tax included."):
    total = block("sum", "calculate", rows=[{"name": "Total", "formula": formula, "places": "2"}])
    return chain(WRITER, total, block("end", output=output))


def test_the_fixed_and_computed_parts_around_a_models_words_must_match_exactly(save):
    case = save(quote(), say(THANKS))
    assert case.failure(say(REWORDED)) == ""
    assert case.failure(say(REWORDED), file=quote("100 * 120")) == (
        "The result differs: it has “Your quote is 12000.00, tax included.”, not “Your quote is 120.00, tax included.”."
    )
    assert "tax excluded" in case.failure(
        say(THANKS), file=quote(output="{{ai.answer}} Your quote is {{sum.total}}, tax excluded.")
    )
    assert "leaves out “Your quote is" in case.failure(say(f"{THANKS} It is 120."), file=quote(output="{{ai.answer}}"))
    assert case.failure(say("Thank you, and take 10% off.")) == "The result differs: it adds “10%”."


def test_a_text_that_no_model_wrote_must_match_though_one_ran_elsewhere(save):
    case = save(quote(output="We will write to you soon."), say(THANKS))
    assert case.failure(say(REWORDED)) == ""
    assert "it is “We will never write to you.”" in case.failure(
        say(THANKS), file=quote(output="We will never write to you.")
    )
    assert "it is “Thank you" in case.failure(say(THANKS), file=quote(output="{{ai.answer}}"))


def test_a_models_words_are_followed_through_formulas_into_a_changes_values(save, mock):
    def noting(sign_off):
        joined = block(
            "sum", "calculate", rows=[{"name": "Note", "formula": f'UPPER({{{{ai.answer}}}}) & "{sign_off}"'}]
        )
        note = block("tool", tools=["add_note"], inputs=[{"name": "text", "value": "Sent: {{sum.note}}"}])
        end = block("end", output="{{ai.answer}} ({{tool.result}})")
        return chain(WRITER, joined, note, end, actions=[action(mock, "add_note", "write")])

    mock.tools["add_note"] = lambda _: {"note": 4711}
    case = save(noting(" From the shop"), say(THANKS))
    assert case.failure(say(REWORDED)) == "", "the real reply is not held against the simulated one"
    assert case.failure(say(REWORDED), file=noting(" From the bank")) == (
        "The change “add note” had other values: text has “From the bank”, not “From the shop”."
    )


def test_an_agents_arguments_keep_their_figures_and_what_it_looked_up(save, mock):
    def turns(to="Acme Tea Trading Ltd", text="They are owed 20.00 by 3 April"):
        return call("get_order", id="A17"), call("add_note", to=to, text=text), say("I have made a note.")

    mock.tools["get_order"] = lambda _: {"customer": "Acme Tea Trading Ltd"}
    case = save(agent_file(mock), *turns())
    assert case.failure(*turns(text="By April 3rd we owe them 20")) == ""
    assert "text says “200”, not “20.00”" in case.failure(*turns(text="By April 3rd we owe them 200"))
    assert "to is “Other Tea Trading Ltd”" in case.failure(*turns(to="Other Tea Trading Ltd"))


def test_extracted_values_are_not_wording(save):
    file = chain(
        block("extract", text="{{start.message}}", fields=[{"name": "Buyer"}]), block("end", output="{{extract.buyer}}")
    )
    given = "From Acme Tea Trading Ltd to The Old Cup Shop"
    case = save(file, say('{"buyer": "The Old Cup Shop"}'), given=given)
    assert "it is “Acme Tea Trading Ltd”" in case.failure(say('{"buyer": "Acme Tea Trading Ltd"}'))


@pytest.mark.parametrize("output", ["{{each.results}}", "All of them: {{each.results}}", "Done"])
def test_each_items_result_is_checked_whether_or_not_the_run_gives_it(save, output):
    def listing(words):
        return chain(
            WRITER,
            block("each", "for_each", items="{{start.sums}}"),
            block("one", "end", output=f"{{{{ai.answer}}}} {words} {{{{each.item}}}}"),
            beside=[block("end", output=output)],
            links=[("each", "done", "end")],
        )

    case = save(listing("You owe us"), say('Thank you for "asking" us.'), given={"message": "Hi", "sums": [5]})
    assert case.failure(say(REWORDED)) == ""
    failure = case.failure(say(REWORDED), file=listing("We owe you"))
    assert "We owe you 5" in failure
    assert ("Item 1 of “For each”: Its result" in failure) == ("{{each.results}}" not in output)


def test_a_child_workflows_result_is_followed_into_its_parent(save, site):
    child = site.publish(quote())
    key = next(one["key"] for one in site.api("GET", "/workflows")["items"] if one["id"] == child)
    uses = block("tool", tools=["price"], inputs=[{"name": "message", "value": "{{start.message}}"}])
    price = {"kind": "workflow", "name": "price", "workflow": key, "effect": "read"}
    case = save(chain(uses, block("end", output="Hello. {{tool.result}}"), actions=[price]), say(THANKS))
    assert case.failure(say(REWORDED)) == ""
    site.api("PUT", f"/workflows/{child}", quote("12000"))
    site.api("POST", f"/workflows/{child}/publish")
    assert case.failure(say(REWORDED)).count("12000.00") == 1


def test_an_item_that_fails_as_it_did_passes_though_its_run_has_a_new_number(site, builder):
    file = chain(
        block("each", "for_each", items="{{start.sums}}"),
        block("ask", question="Pay {{each.item}}?"),
        block("one", "end", output="Paid"),
        beside=[block("end", output="{{each.results}}")],
        links=[("each", "done", "end"), ("ask", "rejected", "one")],
    )
    workflow = site.publish(file)
    run = site.start(workflow, {"sums": [5]})
    eventually(run.children)
    run.child(1).case()
    run.child(1).decide("cancel")
    assert "was cancelled" in run.output()[0]["Did not finish"]
    builder.save_case(run)
    assert site.api("POST", f"/workflows/{workflow}/publish")["version"] == 2


def test_a_builder_says_what_differs_on_each_run_and_that_outlives_a_new_expectation(save, mock, builder):
    def booking(words):
        parts = {"Note": f"{words} on {{{{tool.result.day}}}} for 120", "Code": "{{tool.result.code}}"}
        end = block("end", gives="fields", fields=[{"name": name, "value": value} for name, value in parts.items()])
        return chain(block("tool", tools=["slot"]), end, actions=[action(mock, "slot")])

    days = iter(range(10, 30))
    mock.tools["slot"] = lambda _: {"day": f"2030-12-{(day := next(days))}", "code": "x" * day}
    case = save(booking("Booked"))
    assert "2030-12-11" in case.failure()
    assert "2030-12-10 (last try: 2030-12-11)" in builder.get(case.page).text
    case.expect(varying_figures=["2030-12-10"], varying_fields=["Code"])
    assert case.failure() == ""
    assert "Note is “Held on" in case.failure(file=booking("Held"))
    builder.post(f"{case.page}accept/{SavedCase.objects.get().rerun_id}/")
    assert case.failure(file=booking("Held")) == ""
    assert SavedCase.objects.get().varying_figures == ["2030-12-13"]


def test_a_result_that_the_builder_typed_is_held_to_the_drafts_fixed_parts(save):
    case = save(quote(), say(THANKS))
    case.expect(text=f"{THANKS} Your quote is 130.00, tax included.")
    assert case.failure(say(REWORDED), file=quote("130")) == ""
    assert "130.00" in case.failure(say(REWORDED))
