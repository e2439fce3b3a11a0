"""Due times and notices in real processes: across kills, and with two workers on one database."""

import re
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx2
import psycopg

from tests.support.connections import connect
from tests.support.deadlines import APPROVAL, due_times_form
from tests.support.mock import Http
from tests.support.site import IS_PRODUCTION
from tests.support.waiting import eventually

CASES = 5  # an email lists ten notices, and each case may have two in one
KINDS = ["opened", "overdue", "timed_out"]


def sql(site, statement):
    if IS_PRODUCTION:
        database = psycopg.connect(site.environment["DATABASE_URL"], autocommit=True)
    else:
        (file,) = (site.folder / "data").glob("*.sqlite3")
        database = sqlite3.connect(file, timeout=20, isolation_level=None)
    with closing(database):
        rows = database.execute(statement)
        return rows.fetchall() if rows.description else None


def let_a_day_pass(site):
    past = f"{datetime.now(UTC) - timedelta(days=1):%F %T}"
    sql(site, f"UPDATE handoffs_clock SET next_at = '{past}' WHERE next_at IS NOT NULL")
    sql(site, f"UPDATE handoffs_delivery SET due_at = '{past}' WHERE due_at IS NOT NULL")
    sql(site, f"UPDATE handoffs_subscription SET quiet_until = '{past}'")


def submit(site, path, form):
    cookies = site.cookies("admin")
    with httpx2.Client(base_url=site.url, cookies=cookies, timeout=30) as browser:
        reply = browser.post(path, data={"csrfmiddlewaretoken": cookies["handrail_csrf"], **form})
    assert reply.is_redirect or "whsec_" in reply.text, reply.text


def start_two_workers(site):
    """Embedded, a second server on the same data is the second worker."""
    site.log.write_text("")
    site.up()
    if not IS_PRODUCTION:
        site.spawn("serve", "--port", "0")
    ready = "Handrail worker started" if IS_PRODUCTION else "Handrail is running"
    eventually(lambda: site.log.read_text().count(ready) == 2, "two workers", 120)


def test_due_times_escalation_and_notices_survive_a_kill_and_fire_once(new_site, with_mock, mock, smtp):
    site = new_site(**with_mock)
    connect(site, "smtp", **smtp.details())
    submit(site, "/due-times/", due_times_form(normal_outcome="cancel"))
    submit(site, "/due-times/notices/mail/", {"connection": sql(site, "SELECT id FROM workflows_connection")[0][0]})
    submit(site, "/due-times/notices/", {"name": "A", "way": "signed", "url": f"{mock.url}/tools/hook", "kinds": KINDS})
    submit(site, "/notices/", {"address": "admin@shop.example", "kinds": KINDS})

    # Nothing can be delivered before the kill, so all of it has to come from the database afterwards.
    mock.tools["hook"], smtp.answer = lambda _: Http(503), "451 Try later"
    workflow = site.publish(APPROVAL)
    runs = [site.start(workflow, f"supplier {n}") for n in range(CASES)]
    cases = [run.case()["id"] for run in runs]
    due = sql(site, "SELECT id, due_at FROM handoffs_handoff ORDER BY id")
    eventually(lambda: len({one.headers["webhook-id"] for one in mock.received}) == CASES, "the first tries")
    site.down()
    refused = {one.headers["webhook-id"] for one in mock.received}
    mock.reset(), smtp.reset()

    def emailed():
        lines = re.findall(r"(?m)^(.+) \(case (\d+),", "\n".join(mail.text for mail in smtp.mails))
        return Counter((words, int(case)) for words, case in lines)

    def all_is_sent():
        sql(site, "UPDATE handoffs_subscription SET quiet_until = '2020-01-01 00:00:00'")
        return not sql(site, "SELECT id FROM handoffs_notice WHERE subscription_id IS NOT NULL")

    let_a_day_pass(site)
    site.workers = 2 if IS_PRODUCTION else 0
    start_two_workers(site)
    eventually(lambda: len(mock.received) >= 2 * CASES and all_is_sent(), "the escalations", 60)
    assert sql(site, "SELECT id, due_at FROM handoffs_handoff ORDER BY id") == due
    assert {run.state()["status"] for run in runs} == {"waiting"}  # however long the outage, people get their chance

    let_a_day_pass(site)
    eventually(lambda: len(mock.received) >= 3 * CASES and all_is_sent(), "the outcomes", 60)
    assert [len(run.events("decided")) for run in runs] == [1] * CASES
    assert {run.state()["status"] for run in runs} == {"cancelled"}
    site.down()

    events = Counter((event["type"], event["data"]["id"]) for event in mock.calls("hook"))
    assert events == {(f"case.{kind}", case): 1 for kind in KINDS for case in cases}
    assert {one.headers["webhook-id"] for one in mock.received if one.arguments["type"] == "case.opened"} == refused
    said = ("New case", "Overdue, escalated to the admins", "Timed out and cancelled")
    assert emailed() == {(words, case): 1 for words in said for case in cases}
    audited = Counter(action for (action,) in sql(site, "SELECT action FROM accounts_auditentry"))
    assert (audited["handoff.escalated"], audited["handoff.timed_out"]) == (CASES, CASES)
    assert sql(site, "SELECT count(*) FROM handoffs_notice") == [(3 * CASES,)]
