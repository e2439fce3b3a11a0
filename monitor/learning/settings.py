"""The risk trigger's part of a workflow's policy, changed without touching the rest."""

from typing import cast

from django.db import transaction

from accounts.models import User
from accounts.refusal import Refused
from monitor.models import StoredPolicy, StoredScore
from monitor.policies.store import own_policy, policy_for, set_policy, wait_for_turn
from monitor.risk.score import Score
from monitor.triggers.risk import RiskSettings
from workflows.lib.values import Json
from workflows.models import Workflow

ACTING = ("nudge", "handoff")


def risk_settings(workflow: Workflow) -> RiskSettings:
    return cast(RiskSettings, policy_for(workflow.pk)["risk"])


def stored_score(workflow: Workflow) -> StoredScore | None:
    """The one in force, without its content."""
    latest = StoredPolicy.objects.filter(workflow=workflow).order_by("-id").values_list("score", flat=True).first()
    return StoredScore.objects.defer("content").get(pk=latest) if latest else None


@transaction.atomic
def choose(workflow: Workflow, false_alarms: float, mode: str, *, by: User) -> None:
    """With no `mode`, that stays as it is."""
    wait_for_turn(workflow)
    score = risk_settings(workflow).score
    if mode in ACTING and not (score and score.trial.beats_chance):
        raise Refused("The score cannot act until it has beaten chance. Label more runs, and fit it again.")
    # A share that was left as it stood goes on following the default.
    share: Json = {} if false_alarms == risk_settings(workflow).false_alarms else {"false_alarms": false_alarms}
    _change(workflow, share | ({"mode": mode} if mode else {}), by)


@transaction.atomic
def put_in_force(workflow: Workflow, score: Score, *, by: User | None) -> None:
    """It acts only if the score before it did: a mode that was chosen for no proven score is not consent."""
    wait_for_turn(workflow)
    before = risk_settings(workflow)
    goes_on_acting = before.acts_by in ACTING and score.trial.beats_chance
    held_back = {"mode": "watch"} if before.mode in ACTING and not goes_on_acting else {}
    _change(workflow, {"score": score.model_dump(), **held_back}, by)


def _change(workflow: Workflow, changes: Json, by: User | None) -> None:
    own = own_policy(workflow)
    set_policy(workflow, own | {"risk": own.get("risk", {}) | changes}, by=by, keep_score=True)
