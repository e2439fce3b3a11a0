"""Who may use each route. A new route fails here until it is given a rule. For sockets, see test_every_socket."""

from dataclasses import dataclass

import pytest
from django.db import connection, transaction
from django.test import Client
from django.urls import get_resolver

from accounts import people
from accounts.models import AuditEntry
from accounts.tokens import issue_token
from tests.accounts.world import PARAMETER, PRIVATE, World

pytestmark = pytest.mark.one_mode
ADMINS = {"admin"}
BUILDERS = {"admin", "builder"}
OPERATORS = {"admin", "operator"}
SIGNED_IN = BUILDERS | OPERATORS
EVERYONE = SIGNED_IN | {"stranger"}


def rule(who, names):
    return dict.fromkeys(names.split(), who)


PAGES = {
    **rule(EVERYONE, "healthz sign_in sign_out join unknown_api_route"),
    **rule(SIGNED_IN, "home account revoke_token runs run run_cancel run_detail run_turn"),
    **rule(EVERYONE, "shared_form shared_chat receipt receipt_download openapi_json"),
    **rule(SIGNED_IN, "private_form private_chat api_reference"),
    **rule(BUILDERS, "workflow_calibration workflow_starts workflow_access schedule_times"),
    **rule(BUILDERS, "workflow_describe"),
    **rule(BUILDERS, "templates workflow_memories"),
    **rule(SIGNED_IN, "private_memories"),
    **rule(EVERYONE, "shared_memories"),
    **rule(OPERATORS, "inbox inbox_done inbox_mine inbox_unassigned inbox_teams inbox_overdue inbox_snoozed"),
    **rule(OPERATORS, "inbox_news case_triage case_group case_news case_note case_talk case_lesson run_mark"),
    **rule(OPERATORS, "notices mark_notices_read unread_notices"),
    **rule(BUILDERS, "lessons lesson lesson_retire"),
    **rule(SIGNED_IN, "wall take_over"),  # builders take over test runs only
    **rule(ADMINS, "model_prices backtest workflow_backtest policy_history workflow_policy_history policy_version"),
    **rule(ADMINS, "business_rules business_rule business_rule_draft business_rule_try business_rule_backtest"),
    **rule(ADMINS, "rule_document rule_proposals rule_proposals_backtest rule_proposal"),
    **rule(ADMINS, "learning learning_outcome learning_progress learning_fit history_upload history_file recorded_run"),
    **rule(EVERYONE, "receipt_rating receipt_answer"),
    **rule(ADMINS, "privacy erasure region"),
    **rule(SIGNED_IN, "run_live outage"),
    **rule(SIGNED_IN, "dashboard dashboard_runs dashboard_compare dashboard_export"),
    **rule(set(), "metrics"),  # it has a token of its own
    **rule(ADMINS, "teams team remove_team remove_rule audit audit_export deadlines briefings"),
    **rule(ADMINS, "notice_channels set_notice_mailer test_notice_webhook remove_notice_webhook retry_notices"),
    **rule(SIGNED_IN, "case case_of_run case_lookup case_document case_bundle case_briefing"),  # builders: test runs
    **rule(BUILDERS, "workflows workflow_new builder workflow_choices workflow_draft workflow_publish run_new"),
    **rule(BUILDERS, "workflow_import workflow_export workflow_duplicate workflow_archive workflow_unarchive"),
    **rule(BUILDERS, "workflow_test workflow_test_run workflow_versions version_restore run_save_case"),
    **rule(BUILDERS, "run_save_workflow"),
    **rule(BUILDERS, "workflow_tests test_results test_case test_case_accept test_case_delete"),
    **rule(BUILDERS, "tables new_table table table_settings add_row delete_row save_cell"),
    **rule(BUILDERS, "connections add_connection connection test_connection remove_connection remove_secret"),
    **rule(BUILDERS, "knowledge collection collection_meaning"),
    **rule(BUILDERS, "import_table import_into_table table_import import_progress table_download"),
    **rule(SIGNED_IN, "run_download upload"),
    **rule(BUILDERS, "import_curl import_openapi import_mcp"),
    **rule(ADMINS, "people person revoke_invitation triggers workflow_triggers stakes_choices workflow_stakes_choices"),
    **rule(ADMINS, "models add_model model test_model default_model remove_model"),
}
API = {
    "": {"GET": EVERYONE},  # django-ninja's root, which is always a 404
    "workflows": {"GET": BUILDERS, "POST": BUILDERS},
    "workflows/0": {"PUT": BUILDERS},
    "workflows/0/export": {"GET": BUILDERS},
    "workflows/0/publish": {"POST": BUILDERS},
    "workflows/0/webhook": {"POST": BUILDERS},
    "workflows/0/runs": {"POST": BUILDERS},
    "workflows/0/policy": {"GET": ADMINS, "PUT": ADMINS},
    "erasures": {"POST": ADMINS},
    "blocks": {"GET": BUILDERS},
    "files": {"POST": BUILDERS},
    "tables": {"GET": BUILDERS, "POST": BUILDERS},
    "tables/0/rows": {"GET": BUILDERS, "POST": BUILDERS},
    "tables/0/kinds": {"POST": BUILDERS},
    "collections": {"GET": BUILDERS, "POST": BUILDERS},
    "collections/0/documents": {"GET": BUILDERS, "POST": BUILDERS},
    "collections/0/documents/0": {"PUT": BUILDERS},
    "runs/0": {"GET": SIGNED_IN},
    "runs/0/children": {"GET": SIGNED_IN},
    "runs/0/events": {"GET": SIGNED_IN},
    "runs/0/confirmation": {"POST": BUILDERS},
    "runs/0/cancel": {"POST": SIGNED_IN},
    "hooks/0": {"POST": EVERYONE},
    "requests/0": {"GET": EVERYONE},
    "handoffs": {"GET": OPERATORS},
    "handoffs/0": {"GET": OPERATORS},
    "handoffs/0/decision": {"POST": OPERATORS},
}
# Their address is not enough: they open only in the browser that sent the chat's message.
OF_ONE_REQUESTER = {"receipt", "receipt_rating", "receipt_answer", "receipt_download"}
# A builder gets past the role's check, since the cases of test runs are theirs, but finds no other.
OF_TEST_RUNS_FOR_BUILDERS = {"case", "case_lookup", "case_document", "case_bundle", "case_briefing", "take_over"}
OUTSIDERS = ("stranger", "another requester", "deactivated admin")
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


@dataclass(frozen=True)
class Route:
    name: str
    pattern: str
    is_api: bool

    @property
    def blank(self):
        return PARAMETER.sub("0", self.pattern)

    @property
    def api_rule(self):
        return API[self.blank.removeprefix("/api/v1/")]


def routes(patterns=None, prefix="/", is_api=False):
    for one in get_resolver().url_patterns if patterns is None else patterns:
        pattern = prefix + str(one.pattern).lstrip("^")
        if hasattr(one, "url_patterns"):
            yield from routes(one.url_patterns, pattern, is_api or one.namespace == "api")
        else:
            yield Route(one.name, pattern, is_api)


@pytest.fixture
def world(mock, settings, signed_in, monkeypatch):
    monkeypatch.setattr(connection, "close", lambda: None)  # a run that waits gives it back, which would end the test
    return World(mock, settings, signed_in)


def person(who, world, signed_in):
    """Their browser, and the headers of their programs."""
    if who in ("stranger", "another requester"):
        return (Client() if who == "stranger" else world.other_requester), {}
    client = world.admin if who == "admin" else signed_in(who.split()[-1])
    headers = {"Authorization": f"Bearer {issue_token(client.user, 'Test')}"}
    if who == "deactivated admin":
        people.deactivate(client.user, by=world.admin.user)
    return client, headers


def send(client, method, address, headers=None):
    """Whatever it changes is undone, so that each request meets the same world and the same cookies."""
    cookies = {name: cookie.value for name, cookie in client.cookies.items()}
    body = ("{}", "application/json") if address.startswith("/api/") else ()
    with transaction.atomic():
        entries = AuditEntry.objects.count()
        reply = client.generic(method, address, *body, headers=headers)
        reply.was_audited = AuditEntry.objects.count() > entries
        transaction.set_rollback(True)
    client.cookies = type(client.cookies)(cookies)
    # Such a stream reads in another thread, which cannot see this test's rows. It is taken to hold everything.
    reply.is_private = getattr(reply, "is_async", False) or PRIVATE.encode() in reply.getvalue()
    return reply


def outcome(reply):
    if reply.status_code in (401, 403) or reply.get("Location", "").startswith("/sign-in/?next="):
        return "refused"
    return {404: "hidden", 405: "wrong method"}.get(reply.status_code, "let in")


def test_every_route_has_a_rule_and_every_rule_a_route():
    assert {route.name for route in routes() if not route.is_api} == set(PAGES)
    assert {route.blank.removeprefix("/api/v1/") for route in routes() if route.is_api} == set(API)


@pytest.mark.parametrize("who", [*sorted(SIGNED_IN), *OUTSIDERS])
def test_pages_let_in_exactly_those_whom_the_rule_names(world, signed_in, who):
    client, token = person(who, world, signed_in)
    role, wrong = "stranger" if who in OUTSIDERS else who, []
    for route in (route for route in routes() if not route.is_api):
        is_allowed = role in PAGES[route.name]
        headers = None if is_allowed else token  # which must count for nothing here
        replies = [send(client, method, world.address(route), headers) for method in ("GET", "POST")]
        if all(reply.status_code == 405 for reply in replies):
            replies = [send(client, replies[0]["Allow"].split(",")[0], world.address(route), headers)]
        got = {outcome(reply) for reply in replies} - {"wrong method"}
        if not is_allowed:
            holds = got == {"refused"}
        elif route.name in OF_ONE_REQUESTER or route.name == "unknown_api_route":
            holds = got == {"hidden"}
        elif who == "builder" and route.name in OF_TEST_RUNS_FOR_BUILDERS:
            holds = "let in" not in got
        else:  # some things are one person's own, and here they are the admin's
            holds = "let in" in got if who == "admin" else "refused" not in got
        leaks = who in OUTSIDERS and any(reply.is_private for reply in replies)
        if not holds or leaks or ("let in" not in got and any(reply.was_audited for reply in replies)):
            wrong.append((route.name, got, leaks))
    assert not wrong


@pytest.mark.parametrize("who", [*sorted(SIGNED_IN), *OUTSIDERS])
def test_the_api_lets_in_exactly_those_whom_the_rule_names(world, signed_in, who):
    client, token = person(who, world, signed_in)
    client = client if who == "another requester" else world.admin  # whose cookie must count for nothing here
    role = "stranger" if who in OUTSIDERS else who
    for route in (route for route in routes() if route.is_api):
        for method in METHODS:
            if route.pattern == "/api/v1/":
                expected = "hidden"
            elif method not in route.api_rule:
                expected = "wrong method"
            else:  # no person's token stands in for a webhook's secret
                expected = "let in" if role in route.api_rule[method] and route.name != "receive_webhook" else "refused"
            reply = send(client, method, world.address(route), token)
            assert outcome(reply) == expected, (method, route.pattern)
            assert expected == "let in" or not (reply.is_private or reply.was_audited), (method, route.pattern)


def test_a_requester_opens_what_is_theirs(world):
    for route in (route for route in routes() if route.name in {*OF_ONE_REQUESTER, "shared_chat"}):
        replies = [send(world.requester, method, world.address(route)) for method in ("GET", "POST")]
        assert "let in" in map(outcome, replies)
        assert route.name in ("receipt_rating", "receipt_answer") or replies[0].is_private


@pytest.mark.parametrize("role", ["operator", "builder"])
def test_no_route_shows_or_changes_a_limited_run_outside_its_team(world, signed_in, role):
    client, token = person(role, world, signed_in)
    showing = [
        route
        for route in routes()
        if role in (route.api_rule.get("GET", ()) if route.is_api else PAGES[route.name])
        and send(client, "GET", world.address(route), token).is_private
    ]
    assert {"run", "runs", "events", "upload", "run_download"} <= {route.name for route in showing}
    world.limit()
    assert not [route.name for route in showing if send(client, "GET", world.address(route), token).is_private]
    for route in routes():
        if route.pattern.removeprefix("/api/v1").startswith(("/runs/<", "/inbox/<", "/handoffs/<")):
            for method in ("GET", "POST"):
                reply = send(client, method, world.address(route), token)
                assert not (reply.is_private or reply.was_audited), (method, route.name)
    assert send(world.member, "GET", f"/inbox/{world.case.pk}/").is_private
