"""What the admin's own rule costs a run, in a sentence."""

from collections.abc import Iterator
from decimal import Context
from typing import cast

from monitor.policies.store import policy_for
from monitor.replay.journals import steps_of_journal
from monitor.rules.wording import counted, tokens_and_money
from monitor.triggers.own_rule import OwnRule, OwnRuleSettings
from workflows.engine import journal
from workflows.engine.events import Event
from workflows.engine.spending import NOTHING, Charged, Judged, Spending, spending_in
from workflows.lib.values import as_text
from workflows.llm.messages import as_json
from workflows.llm.prices import Usage, charge_for, estimated_tokens
from workflows.llm.servers import default_label, price_of
from workflows.models import ENDED, Run

LATEST_RUNS = 20
FIRST_LINES = 400
TOKENS_OF_A_VERDICT = 40


def cost_of_own_rule(workflow_id: int | None) -> str:
    """With None, of the default policy's rule over the runs of all workflows."""
    settings = cast(OwnRuleSettings, policy_for(workflow_id)["own_rule"])
    runs = Run.objects.filter(is_test=False, status__in=ENDED, **({"workflow": workflow_id} if workflow_id else {}))
    latest = list(runs.order_by("-pk").values_list("pk", flat=True)[:LATEST_RUNS])
    if not latest:
        return "Each change and each answer takes one request to the model. Once runs have ended, the cost shows here."
    model = settings.model or default_label() or ""
    journals = ([cast(Judged, line.event) for line in journal.read(pk, only=[Judged])] for pk in latest)
    paid = [run for run in journals if run and all((one.rule, one.model) == (settings.digest, model) for one in run)]
    if paid:
        return (
            f"Over {counted(len(paid), 'recent run')} it has taken {_a_run([c for r in paid for c in r], len(paid))}."
        )
    price = price_of(model)
    likely = [
        Charged(*charge_for(model, price, Usage(tokens, TOKENS_OF_A_VERDICT), estimated=True))
        for run_id in latest
        for tokens in _questions(run_id, settings)
    ]
    if not likely:
        return "No recent run made a change or had a model answer, so the rule would have cost nothing."
    return f"Going by {counted(len(latest), 'recent run')}, it would take {_a_run(likely, len(latest))}."


def _questions(run_id: int, settings: OwnRuleSettings) -> Iterator[int]:
    """The tokens of each question that the run would have put."""
    rule, switched_on = OwnRule(), OwnRuleSettings(mode="watch", rule=settings.rule.strip() or "A rule.")
    for _, step in steps_of_journal((line.seq, line.event) for line in journal.read(run_id, until=FIRST_LINES)):
        if not isinstance(step, Event):
            if question := rule.question(step, switched_on):
                yield estimated_tokens(as_text(as_json(question.messages)))
        elif not isinstance(step, Judged):
            rule.observe(step)


def _a_run(charges: list[Judged] | list[Charged], runs: int) -> str:
    spent = sum(map(spending_in, charges), NOTHING)
    mean = Spending(0, round(spent.tokens / runs), Context(2).divide(spent.cost, runs), spent.estimated, spent.unpriced)
    return f"{counted(round(len(charges) / runs, 1), 'judgement')} a run on average: {tokens_and_money(mean)}"
