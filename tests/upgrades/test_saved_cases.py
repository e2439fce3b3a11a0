"""Test cases as 0.1.0 saved them, whose result was not checked if any model ran, get the stricter default."""

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from tests.support.files import block, chain
from tests.support.mock import say
from workflows.models import SavedCase, Version

RELEASED = ("workflows", "0002_model_effort_prices_and_abilities")
PATH = {"start": "Start", "ai": "AI step", "end": "End"}
TRACK = {"where": "", "path": PATH, "ending": "succeeded", "ending_in_words": "finishes", "changes": []}
OUTCOME = {"tracks": {"": TRACK}, "result": "Thank you for asking us. Your quote is 120.00. No refunds."}


def quote(output):
    return chain(block("ai", "ai_step", instructions="Greet.", text="{{start.message}}"), block("end", output=output))


def test_a_released_case_fails_on_another_figure_whether_or_not_its_run_is_kept(site, mock):
    mock.script(say("Thank you for asking us."))
    workflow = site.publish(quote("{{ai.answer}} Your quote is 120.00. No refunds."))
    run = site.start(workflow, "A quote")
    assert run.output() == OUTCOME["result"]
    usual = {"workflow_id": workflow, "input": {"message": "A quote"}, "changes": "values", "result": "any"}
    usual |= {"expected": OUTCOME, "outcome": OUTCOME, "tried_on_id": Version.objects.get().pk}
    executor = MigrationExecutor(connection)
    latest = executor.loader.graph.leaf_nodes()
    site.chores.acquire()
    try:
        cases = executor.migrate([RELEASED]).apps.get_model("workflows", "SavedCase").objects
        cases.create(name="Kept", source_id=run.id, **usual)
        cases.create(name="Removed", **usual)
        cases.create(name="Chosen", **usual | {"expected": OUTCOME | {"result": {"total": 1}}})
    finally:
        MigrationExecutor(connection).migrate(latest)
        site.chores.release()
    stored = SavedCase.objects.order_by("pk").values_list("result", "tried_on")
    assert list(stored) == [("values", None), ("values", None), ("any", None)]

    def failures(output):
        mock.script(*[say("We are glad that you asked!")] * 3)
        site.api("PUT", f"/workflows/{workflow}", quote(output))
        detail = site.send("POST", f"/workflows/{workflow}/publish")[1].get("detail", "")
        return [name for name in ("Kept", "Removed", "Chosen") if f"“{name}” failed" in detail]

    assert failures("{{ai.answer}} Your quote is 120.00. No refunds.") == []
    assert failures("{{ai.answer}} Your quote is 12000.00. No refunds.") == ["Kept", "Removed"]
    assert failures("{{ai.answer}} Your quote is 120.00. Free refunds.") == ["Kept", "Removed"]
    assert failures("{{ai.answer}} No refunds.") == ["Kept", "Removed"]
