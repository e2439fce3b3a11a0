"""The stored policies: one default, and each workflow's own changes to it."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property, lru_cache

from django.db import connection, transaction
from django.db.models import Max, Q, QuerySet

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict
from monitor.models import StoredPolicy, StoredScore
from monitor.rules.rule import Settings
from monitor.watcher.policy import BadPolicy, Policy, build_policy, validate_layer
from workflows.builder.renames import snapshot_of_draft
from workflows.builder.rule_fit import RuleFit
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.graph.business_rules import BusinessRule
from workflows.graph.naming import FIRST, Naming
from workflows.graph.rule_book import RuleBook
from workflows.lib.values import Json, canonical
from workflows.models import Run, Workflow, plain_sql

Versions = tuple[tuple[int, datetime], ...]
_VERSIONS_IN_FORCE = """
    SELECT id, set_at FROM monitor_storedpolicy WHERE id IN (
        SELECT MAX(id) FROM monitor_storedpolicy WHERE workflow_id IS NULL OR workflow_id = %s GROUP BY workflow_id
    ) ORDER BY workflow_id IS NOT NULL
"""


class VersionedPolicy(dict[str, Settings]):
    """A policy that knows the stored versions that it is made of."""

    default: int | None = None
    own: int | None = None
    naming = FIRST

    @cached_property
    def rule_book(self) -> RuleBook:
        return self._book_in(self.naming)

    def rule_book_for(self, run: Run) -> RuleBook:
        """The rules under the names that the run's version has for its tools and inputs."""
        if not self.rule_book.by_tool or (naming := run.version.naming) == self.naming:
            return self.rule_book
        if (key := canonical(naming.as_json())) not in self._other_books:
            self._other_books[key] = self._book_in(naming)
        return self._other_books[key]

    @cached_property
    def _other_books(self) -> dict[str, RuleBook]:
        return {}

    def _book_in(self, naming: Naming) -> RuleBook:
        rules = [self.naming.rule(rule, naming) for rule in dict(self[BUSINESS_RULES])["rules"]]
        return RuleBook(rules, f"{self.default} {self.own}", naming)


class StalePolicy(Conflict):
    """The settings have changed since the version from which the admin started."""


def set_policy(
    workflow: Workflow | None,
    data: object,
    *,
    by: User | None,
    keep_score: bool = False,
    keep_rules: bool = False,
    check_rules: bool = True,
    based_on: int | None = None,
) -> bool:
    """Replaces the workflow's own settings, or the default ones, and with them its risk score.

    With `keep_rules`, the business rules stay as they are, also if they were changed after version `based_on`.
    Returns whether that changed anything. Raises BadPolicy, and StalePolicy if version `based_on` is outdated.
    """
    content = validate_layer(data)
    score = content.get("risk", {}).pop("score", None)
    if score and workflow is None:
        raise BadPolicy("A risk score says nothing of other workflows, so it cannot be part of the default.")

    def score_after(latest: StoredPolicy | None) -> int | None:
        """The next version's score ID: a new row if `score` differs, else the latest's, or None if it is dropped."""
        kept = latest.score_id if latest else None
        if score and not (latest and latest.score and latest.score.content == score):
            return StoredScore.objects.create(content=score).pk
        return kept if score or keep_score else None

    content = {kind: values for kind, values in content.items() if values}
    return _add_version(workflow, content, score_after, by, based_on, keep_rules=keep_rules, check_rules=check_rules)


def change_rules(workflow: Workflow, change: Callable[[list[Json]], list[Json]], *, by: User | None) -> bool:
    """Replace the workflow's business rules by what `change` makes of the latest ones, under the policy's lock.

    Nothing else in the policy changes. Returns whether anything did. Raises BadPolicy.
    """
    with transaction.atomic():
        lock_policy(workflow)
        own = own_policy(workflow)
        rules = change(stored_rules(own))
        content = _without_rules(own) | ({BUSINESS_RULES: {"rules": rules}} if rules else {})
        return set_policy(workflow, content, by=by, keep_score=True)


def stored_rules(layer: dict[str, Json]) -> list[Json]:
    """The business rules of one layer of a policy, as they are stored."""
    return list(layer.get(BUSINESS_RULES, {}).get("rules", []))


def _without_rules(layer: dict[str, Json]) -> dict[str, Json]:
    return {kind: values for kind, values in layer.items() if kind != BUSINESS_RULES}


def restore_policy(version: StoredPolicy, *, by: User, based_on: int | None = None) -> bool:
    """Make an earlier version's settings and score the newest version. Returns whether that changed anything.

    Raises BadPolicy if one of its rules no longer fits the workflow.
    """
    return _add_version(
        version.workflow, version.content, lambda _: version.score_id, by, based_on, written_in=version.naming
    )


def follow_renames(workflow: Workflow, *, by: User | None) -> None:
    """Give the rules the names of the version just published, as a new version of the policy if any differs."""
    if (latest := versions_of(workflow).first()) and stored_rules(latest.content):
        _add_version(workflow, latest.content, lambda _: latest.score_id, by, None, written_in=latest.naming)


def with_rules_renamed(layer: dict[str, Json], naming: Naming, into: Naming) -> dict[str, Json]:
    rules = [_renamed(rule, naming, into) for rule in stored_rules(layer)]
    return layer | {BUSINESS_RULES: {"rules": rules}} if rules else layer


def _renamed(stored: Json, naming: Naming, into: Naming) -> Json:
    followed = naming.rule(rule := BusinessRule.model_validate(stored), into)
    return stored if followed == rule else followed.model_dump(mode="json")


def versions_of(workflow: Workflow | None) -> QuerySet[StoredPolicy]:
    """The stored versions of the workflow's own policy, or of the default, the latest first."""
    return StoredPolicy.objects.filter(workflow=workflow).order_by("-id")


def _add_version(
    workflow: Workflow | None,
    content: dict[str, Json],
    score_after: Callable[[StoredPolicy | None], int | None],
    by: User | None,
    based_on: int | None,
    *,
    keep_rules: bool = False,
    check_rules: bool = True,
    written_in: Naming | None = None,
) -> bool:
    """Store and audit a new version; False if nothing changed. Raises StalePolicy if `based_on` is outdated.

    Its rules use the names of `written_in`, or else the workflow's present ones.
    """
    with transaction.atomic():
        lock_policy(workflow)
        latest = versions_of(workflow).first()
        score = score_after(latest)
        if keep_rules:
            rules = stored_rules(latest.content) if latest else []
            content = _without_rules(content) | ({BUSINESS_RULES: {"rules": rules}} if rules else {})
        naming = latest.naming if latest else FIRST
        if stored_rules(content) and not keep_rules:
            content, naming = _with_fitted_rules(workflow, content, latest, written_in, check_rules)
        if (content, score) == ((latest.content, latest.score_id) if latest else ({}, None)):
            return False
        if latest and based_on is not None:
            seen = versions_of(workflow).filter(number=based_on).first() or StoredPolicy(content={})
            # A score that was fitted meanwhile is no obstacle to a save that keeps it.
            was, now = (_without_rules(one.content) if keep_rules else one.content for one in (seen, latest))
            if was != now or latest.score_id not in (score, seen.score_id):
                raise StalePolicy("These settings were changed after you opened the page.")
        number = latest.number + 1 if latest else 1
        StoredPolicy.objects.create(
            workflow=workflow, number=number, content=content, first_names=naming.as_json(), score_id=score, set_by=by
        )
        audit.record(
            by, "policy.set", workflow or "the default", workflow=workflow and workflow.pk, policy=content, score=score
        )
    return True


def _with_fitted_rules(
    workflow: Workflow | None,
    layer: dict[str, Json],
    latest: StoredPolicy | None,
    written_in: Naming | None,
    check: bool,
) -> tuple[dict[str, Json], Naming]:
    """The layer under the workflow's present names, and those. Raises BadPolicy for a new rule that cannot work.

    One that is stored already is no obstacle to saving others. Only the draft of an unpublished workflow can orphan it.
    """
    if workflow is None:
        raise BadPolicy("A business rule is about one workflow's tools, so it cannot be part of the default.")
    workflow = Workflow.objects.get(pk=workflow.pk)  # again, under the policy's lock, which publishing holds too
    version = workflow.published or snapshot_of_draft(workflow)
    fit, naming, rules = RuleFit(version.file), version.naming, []
    stored, before = (stored_rules(latest.content), latest.naming) if latest else ([], naming)
    for rule in stored_rules(layer):
        rules.append(_renamed(rule, written_in or (before if rule in stored else naming), naming))
        validate_layer({BUSINESS_RULES: {"rules": rules[-1:]}})
        is_stored = (rules[-1] if written_in else rule) in stored
        if check and not is_stored and (fault := fit.fault(BusinessRule.model_validate(rules[-1]))):
            raise BadPolicy(fault)
    return layer | {BUSINESS_RULES: {"rules": rules}}, naming


def lock_policy(workflow: Workflow | None) -> None:
    """Lock the policy until the commit. It is advisory, as the default has no row. SQLite has one writer anyway."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [f"policy {workflow and workflow.pk}"])


def own_policy(workflow: Workflow | None) -> dict[str, Json]:
    """Only the settings made for this workflow or the default, without what is inherited and without a score."""
    stored = versions_of(workflow).first()
    return stored.content if stored else {}


def policy_file(workflow: Workflow) -> dict[str, Json]:
    """The workflow's own settings with its score: all that `set_policy` would need to set them again."""
    stored = versions_of(workflow).first()
    return _content_with_score(stored) if stored else {}


def policy_for(workflow_id: int | None) -> VersionedPolicy:
    """The policy in force, in one query once it has been read. With None, the default."""
    return policy_of(versions_in_force(workflow_id))


def versions_in_force(workflow_id: int | None) -> Versions:
    """The ids and times of the versions in force, the default's first. The time tells a replaced database apart."""
    return tuple(plain_sql.fetch_rows(_VERSIONS_IN_FORCE, workflow_id))


@lru_cache(maxsize=128)
def policy_of(versions: Versions) -> VersionedPolicy:
    """The policy that these versions make together. It can be cached because rows never change."""
    stored = [StoredPolicy.objects.select_related("score").get(pk=pk) for pk, _ in versions]
    policy = VersionedPolicy(build_policy(*map(_content_with_score, stored)))
    policy.default = next((row.pk for row in stored if row.workflow_id is None), None)
    policy.own = next((row.pk for row in stored if row.workflow_id is not None), None)
    policy.naming = stored[-1].naming if stored else FIRST
    return policy


def own_policies() -> dict[int | None, dict[str, Json]]:
    """The own settings of each workflow that has some, by workflow id."""
    stored = _latest_versions(Q(workflow__isnull=False)).values_list("workflow", "content")
    return {workflow_id: content for workflow_id, content in stored if content}


def _latest_versions(wanted: Q) -> QuerySet[StoredPolicy]:
    """The latest version of each workflow's policy, and of the default, among the rows that match."""
    ids = StoredPolicy.objects.filter(wanted).values("workflow").annotate(latest=Max("id")).values("latest")
    return StoredPolicy.objects.filter(id__in=ids)


def _content_with_score(stored: StoredPolicy) -> dict[str, Json]:
    content: dict[str, Json] = stored.content
    return content | {"risk": content.get("risk", {}) | {"score": stored.score.content}} if stored.score else content


def preview_policy(workflow: Workflow | None, layer: dict[str, Json]) -> Policy:
    """What would be in force if this were saved in place of the workflow's own settings, or the default ones."""
    if workflow is None:
        return build_policy(layer)
    return build_policy(own_policy(None), layer, {"risk": {"score": dict(policy_for(workflow.pk)["risk"])["score"]}})
