import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from accounts import audit
from accounts.models import AuditEntry, AuditKind
from monitor.policies.rules import describe_rule_changes, rules_in
from monitor.watcher.kinds import KINDS
from monitor.watcher.policy import BUILT_IN_POLICY
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.lib.values import Json

# {} is the subject, and a name is one of the entry's details.
PHRASES = {
    "seen": "looked at {}",
    "handoff.decided": "decided {}",
    "handoff.overruled": "overruled the business rule “{rule}” in {}",
    "handoff.taken_back": "took {} back from {person}",
    "handoff.escalated": "escalated {} to {to}",
    "handoff.timed_out": "found {} still overdue",
    "handoff.looked_up": "used the tool “{tool}” from {}",
    "handoff.noted": "left a note on {}",
    "handoff.unsnoozed": "ended the snooze of {}",
    "handoff.wrote_to_requester": "wrote to the requester of {}",
    "briefing.asked": "asked for a briefing on {}",
    "briefings.changed": "changed how briefings are written",
    "answer.rated": "noted the requester’s rating of {}",
    "run.marked": "marked {}",
    "run.person_asked_for": "passed on the wish for a person in {}",
    "due_times.changed": "changed the {}",
    "notices.mail_server_set": "set the mail server for notices to “{}”",
    "notices.retried": "sent the failed notices to “{}” again",
    "notices.webhook_added": "added the webhook “{}” for notices",
    "notices.webhook_removed": "removed the webhook “{}” for notices",
    "notices.email_set": "changed their notices by email",
    "history.uploaded": "uploaded “{}” as history of “{workflow}”",
    "history.removed": "removed “{}” from the history of “{workflow}”",
    "score.requested": "had a risk score fitted for “{}”",
    "audit.exported": "exported {}",
    "run.cancelled": "cancelled {}",
    "policy.sampled": "used the tool “{tool}” of {} for a business rule’s sample",
    "rules.requested": "asked a model to propose business rules for “{}”",
    "rules.proposed": "had a policy document read for “{}”",
    "policy.set": "changed the triggers of {}",
    "route.set": "set the routing rule “{}”",
    "route.removed": "removed the routing rule “{}”",
    "person.added": "added {} as {role}",
    "person.set_password": "set a password",
    "person.role_changed": "changed the role of {}",
    "person.deactivated": "deactivated {}",
    "person.reactivated": "reactivated {}",
    "team.joined": "added {person} to the team “{}”",
    "team.left": "took {person} out of the team “{}”",
    "token.issued": "got the API token “{}”",
    "token.revoked": "revoked the API token “{}”",
    "link.made": "made a sign-in link for {}",
    "link.revoked": "revoked the sign-in link for {}",
    "link.shared": "shared the {page} of “{}”",
    "link.opened": "agreed that any visitor to the {page} of “{}” may reach anyone’s records",
    "link.stopped": "stopped sharing the {page} of “{}”",
    "webhook.made": "made a webhook for “{}”",
    "webhook.secret_replaced": "replaced the webhook secret of “{}”",
    "webhook.removed": "removed the webhook of “{}”",
    "schedule.set": "set the schedule of “{}”",
    "schedule.paused": "paused the schedule of “{}”",
    "schedule.removed": "removed the schedule of “{}”",
    "schedule.missed": "could not start “{}” on schedule",
    "workflow.published_anyway": "published “{}” although test cases did not pass",
    "workflow.cap_set": "set the daily cap of “{}”",
    "workflow.cap_reached": "found the daily cap of “{}” used up",
    "test_cases.run": "ran the test cases of “{}”",
    "secret_key.rotated": "rotated {}",
    "connection.secret_removed": "removed the secret of the connection “{}”",
    "model.made_default": "made “{}” the default model",
    "table.column_added": "added the column “{column}” to the table “{}”",
    "table.column_renamed": "renamed a column of the table “{}”",
    "table.column_kind_changed": "changed what the column “{column}” of the table “{}” holds",
    "table.column_deleted": "deleted the column “{column}” of the table “{}”",
    "table.row_added": "added a row to the table “{}”",
    "table.row_deleted": "deleted a row of the table “{}”",
    "table.cell_changed": "changed a cell of the table “{}”",
    "memory.erased": "erased memories in “{}”",
    "memory.erased_by_requester": "erased memories in “{}” at their requester’s wish",
    "backup.restored": "restored {}",
    "region.set": "changed {}",
    "retention.set": "changed how long runs are kept",
    "retention.applied": "removed runs that ended over {days} days ago",
    "requester.erased": "erased the data of {}",
    "document.audience_set": "changed whom “{}” is for",
    "collection.meaning_on": "turned on search by meaning in “{}”",
    "collection.meaning_off": "turned off search by meaning in “{}”",
}
DECISIONS = {
    "resume": "let {} go on",
    "approve": "approved {}",
    "reject": "rejected {}",
    "supply": "gave the result for {}",
    "finish": "answered {}",
    "cancel": "cancelled the run of {}",
}
_INHERITED = "inherited"
_ERASED = "[erased]"
_ISO_TIMESTAMP = re.compile(r"([0-9-]{10})[T ]([0-9:]{5})[0-9:.]*\+00:00")


@dataclass(frozen=True)
class EntryDescription:
    entry: AuditEntry
    subject: str
    who: str
    did: str
    details: list[str]


def describe_entry(entry: AuditEntry) -> EntryDescription:
    """Describes an entry with its personal values, or with "[erased]" where those are gone."""
    subject, detail = audit.read(entry)
    did, details = _sentence_and_details(entry, subject, detail)
    subject, did, *details = (text.replace(audit.WITHHELD, _ERASED) for text in (subject, did, *details))
    return EntryDescription(entry, subject, entry.actor or "Handrail", did, details)


def _sentence_and_details(entry: AuditEntry, subject: str, detail: Json) -> tuple[str, list[str]]:
    detail.pop("id", None)
    phrase = PHRASES.get(entry.action, "")
    if entry.action == "handoff.decided" and detail.get("decision") in DECISIONS:
        phrase = DECISIONS[detail.pop("decision")]
    if entry.action == "policy.set" and "policy" in detail:
        subject = f"“{subject}”" if detail.get("workflow") else "all workflows"
        changes = list(_describe_policy_changes(_policy_before(entry, detail.get("workflow")), detail["policy"]))
        score_change = "A new risk score" if detail.get("score") else "No risk score any more"
        return phrase.format(subject), changes or [score_change]
    try:
        did = phrase.format(subject, **detail) or _default_sentence(entry.action, subject)
        detail = {name: value for name, value in detail.items() if f"{{{name}}}" not in phrase}
    except KeyError:
        did = _default_sentence(entry.action, subject)
    return did, list(_detail_lines(detail))


def _default_sentence(action: str, subject: str) -> str:
    """Describes an action that has no phrase from its name, thing.what_happened, which reads well enough."""
    thing, _, happened = action.replace("_", " ").rpartition(".")
    if thing in ("handoff", "") or subject.startswith(f"{thing} "):  # the subject says what it is
        return f"{happened} {subject}"
    return f"{happened} the {thing} “{subject}”"


def _detail_lines(detail: Json) -> Iterator[str]:
    """Yields a readable line for each detail that is not empty. Pops "before" and "after", which share a line."""
    if "before" in detail and "after" in detail:
        yield f"From {_format_value(detail.pop('before'))} to {_format_value(detail.pop('after'))}"
    for name, value in detail.items():
        label = name.replace("_", " ").capitalize()
        if isinstance(value, dict) and value.keys() == {"was", "now"}:
            yield f"{label}: from {_format_value(value['was'])} to {_format_value(value['now'])}"
        elif value not in (None, "", [], {}):
            yield f"{label}: {_format_value(value)}"


def _format_value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{name.replace('_', ' ')} {_format_value(item)}" for name, item in value.items()) or "nothing"
    if isinstance(value, list):
        return ", ".join(map(_format_value, value)) or "nothing"
    if isinstance(value, str) and (moment := _ISO_TIMESTAMP.fullmatch(value)):
        return f"{moment[1]} {moment[2]} UTC"
    return "nothing" if value in (None, "") else str(value)


def _policy_before(entry: AuditEntry, workflow: int | None) -> Json:
    """Returns the policy as it was before this change, from the last such entry: each records the whole policy."""
    same = AuditEntry.objects.filter(kind=AuditKind.RULES, action=entry.action, at__lte=entry.at, pk__lt=entry.pk)
    earlier = same.filter(detail__startswith=f'{{"workflow": {json.dumps(workflow)},').order_by("-at", "-pk").first()
    return dict(audit.read(earlier)[1]["policy"]) if earlier else {}


def _describe_policy_changes(before: Json, after: Json) -> Iterator[str]:
    yield from describe_rule_changes(rules_in(before), rules_in(after))
    for kind in (kind for kind in before | after if kind != BUSINESS_RULES):
        old, new = before.get(kind, {}), after.get(kind, {})
        fields = type(BUILT_IN_POLICY[kind]).model_fields if kind in BUILT_IN_POLICY else {}
        for name in old | new:
            if old.get(name) != new.get(name):
                title = (fields[name].title if name in fields else None) or name
                trigger = KINDS[kind].label if kind in KINDS else kind
                yield f"{trigger}, {title.lower()}: from {old.get(name, _INHERITED)} to {new.get(name, _INHERITED)}"
