import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client
from django.utils import timezone

from accounts.models import AuditEntry
from handoffs.cases import signals
from handoffs.decisions.decide import Decision, decide
from handoffs.models import Handoff
from handoffs.models.notice import Delivery, Kind, Notice, Subscription
from handoffs.notices import sending
from handoffs.notices.webhooks import signature
from handoffs.teams.routing import move_to_team
from tests.support.deadlines import assign, open_case, run_out, team_of
from tests.support.mock import Http
from tests.support.waiting import eventually
from workflows.models import Connection, Entry
from workflows.resources.connections.changes import add_connection

pytestmark = pytest.mark.django_db(transaction=True)
CHANNELS = "/due-times/notices/"


@pytest.fixture
def admin(signed_in, settings, mock, smtp):
    settings.HANDRAIL_PRIVATE_TARGETS, settings.HANDRAIL_URL = [mock.address, smtp.address], "https://handrail.example"
    client = signed_in("admin")
    client.post(f"{CHANNELS}mail/", {"connection": add_connection("smtp", smtp.details(name="Mail"), by=None).pk})
    return client


@pytest.fixture
def operator(signed_in):
    def with_email(kinds=Kind.values):
        client = signed_in("operator")
        client.address = f"{client.user.name}@shop.example"
        assert client.post("/notices/", {"address": client.address, "kinds": kinds}).status_code == 302
        return client

    return with_email


@pytest.fixture
def webhook(admin, mock):
    def add(name, way="signed", team=None):
        form = {"name": name, "way": way, "url": f"{mock.url}/tools/{name}/k3y-in-path", "kinds": ["opened", "overdue"]}
        page = admin.post(CHANNELS, form | {"team": team.pk if team else ""}, follow=True)
        return (re.findall(r"whsec_[^\"]+", page.text) or [""])[0]

    return add


def send(after=10):
    """As the workers would, this many seconds later."""
    for model, name in ((Notice, "created_at"), (Delivery, "due_at"), (Subscription, "quiet_until")):
        model.objects.update(**{name: F(name) - timedelta(seconds=after)})
    sending.send_emails()
    sending.send_webhooks()


def unread(client):
    return [one["title"] for one in reversed(client.get("/notices/unread/").json()["latest"])]


def test_a_new_case_is_told_to_its_team_or_else_to_everyone_who_operates(admin, operator, signed_in):
    member, other, builder = operator(), operator(), signed_in("builder")
    open_case(team=team_of("Front", member, builder))
    assert (unread(member), unread(other), unread(admin)) == (["New case"], [], [])
    open_case()
    assert (len(unread(member)), len(unread(other)), len(unread(admin))) == (2, 1, 1)
    assert not Notice.objects.filter(person=builder.user).exists()


def test_only_real_changes_by_others_are_told(admin, operator):
    one, other = operator(), operator()
    case = open_case(team=team_of("Empty"))
    assign(case, one.user, assignee=one.user)
    assign(case, admin.user, priority=1)
    assign(case, one.user, assignee=other.user)
    assign(case, one.user, priority=2)
    for _ in range(3):
        signals.requester_wrote.send(Handoff, handoff=case)
    signals.person_mentioned.send(Handoff, handoff=case, person=one.user, by=other.user)
    assert unread(one) == [f"{other.user.name} mentioned you in a note"]
    assert unread(other) == [f"Assigned to you by {one.user.name}", "The requester wrote"]
    assign(case, admin.user, assignee=None, team=team_of("Back", one))
    assert unread(one)[-1] == "Passed to Back by admin1"
    decide(case, Decision(action="approve"), admin.user)
    assert unread(other) == ["The requester wrote"]


def test_marking_as_read_spares_what_came_since_and_what_is_somebody_elses(admin, operator):
    one = operator()
    open_case()
    latest = re.search(r'name="latest" value="(\d+)"', one.get("/notices/").text)[1]
    open_case()
    one.post("/notices/read/", {"latest": latest})
    assert (len(unread(one)), len(unread(admin))) == (1, 2)


def test_the_link_in_an_email_opens_the_case_and_changes_nothing(admin, operator, smtp):
    one, _wants_less = operator(), operator(["overdue"])
    case = open_case()
    send()
    (mail,) = smtp.mails
    assert mail.recipients == [one.address]
    assert mail.subject.startswith(f"[Case {case.pk}] New case: ")
    links = re.findall(r"https://handrail\.example(\S+)", mail.text)
    assert links == [f"/inbox/{case.pk}/", "/notices/"]
    before = [list(model.objects.order_by("pk").values()) for model in (Handoff, Entry, Notice, Subscription)]
    for link in links:
        assert [ask(link).status_code for ask in (one.get, Client().get, Client().head)] == [200, 302, 302]
        assert one.head(link).status_code in (200, 405)
    assert [list(model.objects.order_by("pk").values()) for model in (Handoff, Entry, Notice, Subscription)] == before


def test_forty_cases_are_one_email_and_one_chat_message_but_forty_events(admin, operator, webhook, smtp, mock):
    operator(), webhook("chat", "slack"), webhook("program")
    for _ in range(40):
        open_case()

    def work(_):
        sending.send_emails()
        sending.send_webhooks()
        connection.close()

    Notice.objects.update(created_at=timezone.now() - sending.BATCH_DELAY)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert [mail.subject for mail in smtp.mails] == ["Cases in Handrail: 40 new"]
    assert ["And 30 more" in post["text"] for post in mock.calls("chat")] == [True]
    assert sorted(event["data"]["id"] for event in mock.calls("program")) == sorted(c.pk for c in Handoff.objects.all())
    open_case()
    send()
    assert len(smtp.mails) == 1
    send(after=60)
    assert len(smtp.mails) == 2


def test_nobody_is_emailed_of_a_case_that_is_already_decided(admin, operator, smtp):
    operator()
    decide(open_case(), Decision(action="approve"), admin.user)
    send()
    assert (smtp.mails, Delivery.objects.count()) == ([], 0)


@pytest.mark.one_mode
def test_the_signature_is_that_of_the_standard_webhooks_example():
    secret = "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
    signed = signature(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, b'{"test": 2432232314}')
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_webhook_is_signed_and_retried_under_one_id_with_its_failure_shown(admin, webhook, mock):
    secret = webhook("program")
    mock.tools["program"] = lambda _: Http(503, "No such hook: k3y-in-path")
    case = open_case()
    for after, tries in ((0, 1), (0, 1), (5, 2), (5, 2), (10, 3)):
        send(after)
        assert len(mock.received) == tries
    Delivery.objects.update(tries=sending.MAX_TRIES - 1)
    send(after=3600)
    send(after=3600)
    page = admin.get(CHANNELS).text
    assert (len(mock.received), "Given up" in page, "503" in page) == (4, True, True)
    assert admin.get("/notices/unread/").json()["is_failing"]
    for hidden in (secret, "k3y-in-path"):
        assert hidden not in page + str(list(Subscription.objects.values())) + str(list(AuditEntry.objects.values()))
    del mock.tools["program"]
    admin.post(f"{CHANNELS}{Subscription.objects.get().pk}/retry/")
    send(after=0)
    assert "Could not be sent" not in admin.get(CHANNELS).text
    (key,) = {one.headers["webhook-id"] for one in mock.received}
    last = mock.received[4]
    body, when = json.dumps(last.arguments).encode(), int(last.headers["webhook-timestamp"])
    assert last.headers["webhook-signature"] == signature(secret, key, when, body)
    assert (last.arguments["type"], last.arguments["data"]["url"]) == (
        "case.opened",
        f"https://handrail.example/inbox/{case.pk}/",
    )


def test_an_email_in_doubt_is_sent_again_under_the_same_id(admin, operator, smtp):
    operator(), open_case()
    smtp.answer = None
    send()
    smtp.answer = "250 OK"
    send()
    send(after=3600)
    first, second = smtp.mails
    assert first.message["Message-ID"] == second.message["Message-ID"]


def test_a_receiver_that_hangs_holds_up_no_case_due_time_or_email(admin, operator, webhook, mock, smtp):
    operator(), webhook("program"), open_case()
    mock.tools["program"] = mock.hang
    stuck = threading.Thread(target=sending.send_webhooks)
    stuck.start()
    eventually(lambda: mock.received)
    run_out(open_case())
    Notice.objects.update(created_at=timezone.now() - sending.BATCH_DELAY)
    sending.send_emails()
    assert [mail.subject for mail in smtp.mails] == ["Cases in Handrail: 1 overdue, 2 new"]
    assert stuck.is_alive()
    mock.released.set()
    stuck.join()


@pytest.mark.parametrize("is_limited_later", [False, True])
def test_a_limited_case_reaches_only_those_who_may_see_it_when_it_is_sent(
    admin, operator, webhook, mock, smtp, is_limited_later
):
    member, leaver, outsider = operator(), operator(), operator()
    team = team_of("Payroll", member, leaver)
    webhook("general"), webhook("chat", "slack"), webhook("own", team=team), webhook("other", team=team_of("Other"))
    case = open_case(message="Zebedee", team=team, is_limited=not is_limited_later)
    signals.person_mentioned.send(Handoff, handoff=case, person=outsider.user, by=member.user)
    move_to_team(case, team, is_limited=True)
    team.members.remove(leaver.user)
    send()
    assert [mail.recipients for mail in smtp.mails] == [[member.address]]
    assert [one.path.split("/")[2] for one in mock.received] == ["own"]
    for client in (member, leaver, outsider):
        for path in ("/notices/", "/notices/unread/"):
            assert ("Zebedee" in client.get(path).text) == (client is member)


def test_a_requesters_text_stays_text(admin, operator, webhook, mock, smtp):
    one = operator()
    webhook("chat", "slack")
    open_case(message="x\r\nBcc: a@shop.example <!channel> @here <b>é</b>")
    send()
    ((mail,), (post,)) = smtp.mails, mock.calls("chat")
    assert (mail.recipients, mail.message["Bcc"], "<b>é</b>" in mail.subject) == ([one.address], None, True)
    assert ("&lt;!channel&gt;" in post["text"], "@here" in post["text"], post["mrkdwn"]) == (True, False, False)
    assert "&lt;b&gt;é" in one.get("/notices/").text


def test_the_test_button_says_how_it_went(admin, webhook, mock):
    webhook("program")
    path = f"{CHANNELS}{Subscription.objects.get().pk}/test/"
    assert "It works" in admin.post(path, follow=True).text
    assert [event["type"] for event in mock.calls("program")] == ["test"]
    mock.tools["program"] = lambda _: Http(404)
    assert "failed. The service answered 404" in admin.post(path, follow=True).text


def test_bad_addresses_are_explained(admin, mock, settings):
    assert "Give one email address" in admin.post("/notices/", {"address": "a@shop.example, b@shop.example"}).text
    settings.HANDRAIL_PRIVATE_TARGETS = []
    for url, words in (("hooks", "begins with https://"), (mock.url, "private address")):
        assert words in admin.post(CHANNELS, {"name": "N", "way": "slack", "url": url, "kinds": ["opened"]}).text
    assert not Subscription.objects.exists()


def test_the_mail_server_in_use_cannot_be_removed(admin):
    page = admin.post(f"/connections/{Connection.objects.get().pk}/remove/", follow=True)
    assert "It is used for notices by email" in page.text
    assert Connection.objects.exists()


def test_only_an_admin_can_change_the_mail_server_in_use(admin, signed_in, smtp):
    path, form = f"/connections/{Connection.objects.get().pk}/", smtp.details(name="Renamed")
    assert "only an admin can change it" in signed_in("builder").post(path, form).text
    assert Connection.objects.get().name == "Mail"
    admin.post(path, form)
    assert Connection.objects.get().name == "Renamed"


def test_old_notices_are_pruned(admin, webhook, mock):
    webhook("program"), open_case()
    mock.tools["program"] = lambda _: Http(500)
    send()
    for model in (Notice, Delivery):
        model.objects.update(created_at=timezone.now() - sending.RETENTION)
    kept = open_case()
    sending.prune_notices()
    assert ({one.handoff_id for one in Notice.objects.all()}, Delivery.objects.count()) == ({kept.pk}, 0)
