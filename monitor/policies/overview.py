"""What the Triggers page says of a policy, saved or not: parts redrawn as settings move, and the own rule's cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Context
from typing import cast

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from monitor.policies.store import policy_for
from monitor.replay.steps import journal_steps
from monitor.rules.rule import Settings
from monitor.rules.wording import format_spending, pluralize
from monitor.triggers.business_rules import BusinessRulesSettings
from monitor.triggers.own_rule import OwnRule, OwnRuleSettings
from monitor.triggers.risk import RiskSettings
from monitor.watcher.policy import PRESETS, Policy
from workflows.engine import journal
from workflows.engine.events import Event
from workflows.engine.spending import NOTHING, Charged, Judged, Spending, spending_in
from workflows.lib.values import as_text
from workflows.llm.messages import as_json
from workflows.llm.prices import Usage, charge_for, estimated_tokens
from workflows.llm.servers import default_label, price_of
from workflows.models import ENDED, Run

_UNGUARDED = "High-stakes actions are carried out without anyone approving them."
_WARNINGS = {
    "off": _UNGUARDED,
    "watch": _UNGUARDED,
    "nudge": "The first high-stakes action of a run is dropped without a person seeing it. "
    "Only if the agent tries again is someone asked to approve.",
}


@dataclass(frozen=True)
class TriggerBadge:
    word: str
    icon: str
    tone: str = ""


_BADGES = {
    "handoff": TriggerBadge("Asks a person", "hand", "accent"),
    "nudge": TriggerBadge("Nudges first", "message-circle", "accent"),
    "watch": TriggerBadge("Records", "eye"),
    "off": TriggerBadge("Off", "circle-off"),
}


def high_stakes_warning(policy: Policy) -> str:
    return _WARNINGS.get(policy["complexity"].effective_mode, "")


def render_overview(policy: Policy, saved: Policy, *, is_default: bool) -> dict[str, SafeString]:
    """Render the presets, the warning and each trigger's badge, by the id of the element that holds each."""
    presets = [(name, preset, preset.matches(policy)) for name, preset in PRESETS.items()]
    parts = {
        "presets": _render("presets", presets=presets, is_custom=not any(chosen for *_, chosen in presets)),
        "warning": _render("warning", warning=high_stakes_warning(policy)),
    }
    for kind, settings in policy.items():
        parts[f"state-{kind}"] = _render(
            "state", state=_badge(settings, is_default), is_unsaved=settings != saved[kind]
        )
    return parts


def _badge(settings: Settings, is_default: bool) -> TriggerBadge:
    if isinstance(settings, BusinessRulesSettings):
        if settings.rules:
            return TriggerBadge(pluralize(len(settings.rules), "rule"), "book-check", "accent")
        return TriggerBadge("Set by workflow" if is_default else "No rules yet", "circle-dashed")
    if not isinstance(settings, RiskSettings) or settings.mode == "off":
        return _BADGES[settings.effective_mode]
    if is_default:  # each workflow brings its own score
        return _BADGES[settings.mode]
    return _BADGES[settings.effective_mode] if settings.score else TriggerBadge("Not fitted", "circle-dashed")


def _render(name: str, **context: object) -> SafeString:
    return render_to_string(f"monitor/policies/{name}.html", context)


MAX_RUNS_READ = 20
MAX_LINES_PER_RUN = 400
TOKENS_OF_A_VERDICT = 40


def cost_of_own_rule(workflow_id: int | None) -> str:
    """Say what the admin's rule has cost a run, or would. With None, the default's rule over all workflows."""
    settings = cast(OwnRuleSettings, policy_for(workflow_id)["own_rule"])
    runs = Run.objects.filter(is_test=False, status__in=ENDED, **({"workflow": workflow_id} if workflow_id else {}))
    latest = list(runs.order_by("-pk").values_list("pk", flat=True)[:MAX_RUNS_READ])
    if not latest:
        return "Each change and each answer takes one request to the model. Once runs have ended, the cost shows here."
    model = settings.model or default_label() or ""
    journals = ([cast(Judged, line.event) for line in journal.read(pk, only=[Judged])] for pk in latest)
    current = settings.digest, model
    paid = [run for run in journals if run and all((charge.rule, charge.model) == current for charge in run)]
    if paid:
        average = _describe_average([charge for run in paid for charge in run], len(paid))
        return f"Over {pluralize(len(paid), 'recent run')} it has taken {average}."
    price = price_of(model)
    likely = [
        Charged(*charge_for(model, price, Usage(tokens, TOKENS_OF_A_VERDICT), estimated=True))
        for run_id in latest
        for tokens in _question_token_counts(run_id, settings)
    ]
    if not likely:
        return "No recent run made a change or had a model answer, so the rule would have cost nothing."
    return f"Going by {pluralize(len(latest), 'recent run')}, it would take {_describe_average(likely, len(latest))}."


def _question_token_counts(run_id: int, settings: OwnRuleSettings) -> Iterator[int]:
    """The tokens of each question that the run would have put."""
    rule, switched_on = OwnRule(), OwnRuleSettings(mode="watch", rule=settings.rule.strip() or "A rule.")
    for _, step in journal_steps((line.seq, line.event) for line in journal.read(run_id, until=MAX_LINES_PER_RUN)):
        if not isinstance(step, Event):
            if question := rule.question_for_judge(step, switched_on):
                yield estimated_tokens(as_text(as_json(question.messages)))
        elif not isinstance(step, Judged):
            rule.observe(step)


def _describe_average(charges: list[Judged] | list[Charged], runs: int) -> str:
    spent = sum(map(spending_in, charges), NOTHING)
    mean = Spending(0, round(spent.tokens / runs), Context(2).divide(spent.cost, runs), spent.estimated, spent.unpriced)
    return f"{pluralize(round(len(charges) / runs, 1), 'judgement')} a run on average: {format_spending(mean)}"
