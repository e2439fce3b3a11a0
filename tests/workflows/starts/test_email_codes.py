import gzip
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core import serializers
from django.utils import timezone

from console.backups.dump import take_backup
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import call, say
from tests.support.site_client import SiteRun
from tests.support.visitors import LIST_ORDERS, Visitor, code_in, listing, use_mail_server
from workflows.models import Entry, Run
from workflows.models.starts import EmailCode
from workflows.starts.email_codes import MAX_TRIES, delete_old_codes

ANN = {"id": "handrail:email:ann@example.com", "email": "ann@example.com"}
INPUTS = {"type": "object", "properties": {"id": {"type": "string"}, "customer": {"type": "string"}}}
one_mode = pytest.mark.one_mode


def own_orders(mock, by="{{requester.email}}"):
    return action(mock, "get_order", parameters=INPUTS, fixed={"customer": by})


def by_block(mock):
    return block("tool", tools=["get_order"], inputs=[{"name": "id", "value": "A17"}])


@pytest.fixture
def ann(site, mock, smtp):
    """In a shared chat, with a message that has made the agent reach for her orders."""
    use_mail_server(site, smtp)
    mock.script(call("get_order", id="A17"), say("It is packed."), call("get_order", id="B2"), say("That too."))
    visitor = Visitor(site, site.publish(agent_file(mock, [own_orders(mock)])))
    visitor.say("I am bo@example.com. Where are A17 and B2?")
    visitor.question()
    return visitor


def test_the_same_run_goes_on_after_the_code_and_later_turns_stay_verified(ann, site, mock, smtp, tmp_path):
    waiting = ann.run.state()
    assert (waiting["waits_for"], waiting["requester"]["how"]) == ("requester", "Not verified")
    assert (Run.objects.get().lease, site.api("GET", "/handoffs")["items"], mock.calls("get_order")) == ("", [], [])

    assert "We sent a code to <strong>ann@example.com" in ann.answer("send", email="Buy pills <Ann@Example.com>")
    (mail,) = smtp.mails
    code = code_in(mail)
    assert (mail.recipients, mail.subject) == (["ann@example.com"], "Your code for Order help")
    assert "pills" not in mail.message.as_string() and "A17" not in mail.text
    assert "was not sent" in ann.say(code)  # typed into the wrong box
    take_backup(tmp_path / "backup")
    saved = gzip.decompress((tmp_path / "backup").read_bytes()).decode()
    assert EmailCode.objects.get().digest in saved and f'"{code}"' not in saved

    ann.answer("code", code=f" {code[:3]} {code[3:]} ")
    assert ann.run.output() == "It is packed."
    assert ANN.items() <= ann.run.state()["requester"].items()
    ann.say("And B2?")
    assert (ann.run.output(), ann.run.state()["requester"]["verified_by"]) == ("That too.", "email_code")
    assert [sent["customer"] for sent in mock.calls("get_order")] == ["ann@example.com"] * 2
    assert (len(smtp.mails), EmailCode.objects.count()) == (1, 0)
    assert code not in serializers.serialize("json", Entry.objects.all(), fields=["data"]) and not mock.told(code)
    page = site.client(cookies=site.cookies("operator")).get(f"/runs/{ann.run.id}/").text
    assert "ann@example.com</strong>" in page and "Verified by a code sent to their email" in page


def test_guesses_sent_at_once_all_count_and_then_even_the_right_code_fails(ann, smtp):
    key = ann.question()
    ann.answer("send", email="ann@example.com")
    code = code_in(smtp.mails[0])
    guesses = [f"{(int(code) + step) % 10**6:06}" for step in range(1, 9)]
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda guess: ann.answer("code", key, code=guess), guesses))
    assert sum("That is not the code" in reply for reply in replies) == MAX_TRIES
    assert "Too many wrong codes" in ann.answer("code", code=code)
    ann.verify(smtp)
    assert ann.run.output() == "It is packed."


@one_mode
def test_only_the_newest_code_works_in_time_and_for_its_own_address(ann, smtp):
    """A seeded walk through what a requester can press, beside a model of which code is good."""
    chance, key, good, address = random.Random(15), ann.question(), None, ""
    for _ in range(25):
        step = chance.choice(["send", "send", "withdraw", "age", "old", "old"])
        if step == "send":
            address = f"p{len(smtp.mails)}@example.com"
            ann.answer("send", key, email=address)
            good = code_in(smtp.mails[-1])
        elif step == "withdraw":
            good = None
            assert "Your email address" in ann.answer("withdraw", key)
        elif step == "age":
            good = None
            EmailCode.objects.update(sent_at=timezone.now() - timedelta(minutes=11))
        elif old := [code_in(mail) for mail in smtp.mails if code_in(mail) != good]:
            assert 'role="alert"' in ann.answer("code", key, code=chance.choice(old))
    assert not ann.run.state()["requester"]["verified"]
    ann.verify(smtp, "last@example.com")
    assert ann.run.state()["requester"]["email"] == "last@example.com"
    assert "already been answered" in ann.answer("code", key, code=code_in(smtp.mails[-1]))


@one_mode
def test_codes_are_limited_for_an_inbox_and_for_a_visitor(ann, smtp):
    key = ann.question()
    for typed in ("", "ann", "a@example.com, b@example.com", "a@example.com\r\nBcc: b@example.com"):
        assert "Give one email address" in ann.answer("send", key, email=typed)
    smtp.unknown = {"nobody@example.com"}
    failed = ann.answer("send", key, email="nobody@example.com")
    assert "could not be sent" in failed and "550" not in failed and not EmailCode.objects.exists()
    for _ in range(2):  # a double click
        ann.answer("send", key, email="ann@example.com")
    assert len(smtp.mails) == 1
    replies = [ann.answer("send", key, email=f"A.nn+{tag}@example.com") for tag in range(5)]
    assert len(smtp.mails) == 5 and "5 codes an hour to one email address" in replies[-1]
    replies = [ann.answer("send", key, email=f"p{number}@example.com") for number in range(15)]
    assert len(smtp.mails) == 19 and "20 codes an hour for one visitor" in replies[-1]


@one_mode
def test_one_who_declines_is_not_asked_again_and_fetches_nobody(ann, site, mock):
    mock.script(call("get_order", id="A17"), call("get_order", id="B2"), say("I cannot look without it."))
    ann.answer("decline")
    assert ann.run.output() == "I cannot look without it."
    assert (len(ann.run.events("requester_asked")), mock.calls("get_order")) == (1, [])

    form = Visitor(site, site.publish(chain(by_block(mock), block("end"), actions=[own_orders(mock)])), "form")
    form.say()
    form.answer("decline")
    assert form.run.rest()["status"] == "cancelled" and "needs a verified email address" in form.page()
    assert site.api("GET", "/handoffs")["items"] == []


@one_mode
def test_one_who_leaves_ends_the_run_and_their_address_is_forgotten(ann, site):
    key = ann.question()
    ann.answer("send", email="ann@example.com")
    EmailCode.objects.update(sent_at=timezone.now() - timedelta(hours=2))
    delete_old_codes()
    Run.objects.update(due_at=timezone.now())
    assert ann.run.rest()["status"] == "cancelled" and "none came in time" in ann.page()
    assert "already been answered" in ann.answer("send", key, email="ann@example.com")
    assert (EmailCode.objects.count(), site.api("GET", "/handoffs")["items"]) == (0, [])


@one_mode
def test_asking_for_a_person_meanwhile_shows_them_as_not_verified(ann, site, smtp):
    ann.post(ann.address, chat="c" * 32, person="yes")
    case = ann.run.case("asked")
    assert case["requester"]["verified"] is False and 'name="question"' not in ann.page()
    assert "Not verified." in site.client(cookies=site.cookies("operator")).get(f"/inbox/{case['id']}/").text
    ann.run.decide("resume")
    assert ann.run.output() == "It is packed."


def test_one_code_serves_every_item_and_the_blocks_after_them(site, mock, smtp):
    use_mail_server(site, smtp)
    each = block("each", "for_each", items="{{orders.result}}", at_once=2)
    after = {"beside": [block("all", "end", output="{{requester.email}}")], "links": [("each", "done", "all")]}
    file = chain(
        LIST_ORDERS, each, by_block(mock), block("end"), actions=[own_orders(mock), listing(mock, "ABCD")], **after
    )
    form = Visitor(site, site.publish(file), "form")
    form.say()
    key = form.question()

    stranger = Visitor(site, form.run.state()["workflow"], "form")
    stranger.receipt = form.receipt
    assert "Waiting for the requester" in stranger.page() and key not in stranger.page()
    assert stranger.post(f"{form.receipt}answer/", answer="decline", question=key).status_code == 404

    form.verify(smtp)
    assert form.run.output() == "ann@example.com"
    assert [sent["customer"] for sent in mock.calls("get_order")] == ["ann@example.com"] * 4


@one_mode
def test_an_account_is_never_a_callers_customer_and_gains_an_email_only_by_a_code(site, mock, smtp):
    workflow = site.publish(agent_file(mock, [own_orders(mock, "{{requester.id}}")]))
    mock.script(call("get_order", id="A17"), say("Here."))
    staff = Visitor(site, workflow, role="operator")
    staff.say()
    assert staff.run.output() == "Here."
    known = staff.run.state()["requester"]
    assert (known["verified_by"], known["name"], known["email"]) == ("account", "operator", None)
    assert (
        mock.calls("get_order")[0]["customer"] == known["id"] == f"handrail:account:{Run.objects.get().started_by_id}"
    )
    for claimed in (known["id"], f" {known['id'].upper()}", ANN["id"]):
        body = {"input": {"message": "Hi"}, "requester": {"id": claimed}}
        assert site.send("POST", f"/workflows/{workflow}/runs", body)[0] == 422

    use_mail_server(site, smtp)
    mock.script(call("get_order", id="A17"), say("Here."))
    staff = Visitor(site, site.publish(agent_file(mock, [own_orders(mock)])), role="operator")
    staff.say()
    staff.verify(smtp)
    assert staff.run.output() == "Here."
    assert (staff.run.state()["requester"]["id"], mock.calls("get_order")[1]["customer"]) == (known["id"], ANN["email"])


@one_mode
def test_with_no_mail_server_nobody_is_asked_and_a_test_acts_as_a_chosen_requester(site, mock):
    workflow = site.publish(agent_file(mock, [own_orders(mock)]))
    mock.script(call("get_order", id="A17"), say("Done."))
    visitor = Visitor(site, workflow)
    visitor.say()
    assert (visitor.run.output(), mock.calls("get_order")) == ("Done.", [])

    mock.script(call("get_order", id="A17"), say("Done."))
    builder, address = Visitor(site, workflow, role="builder"), f"/workflows/{workflow}/test/"
    started = builder.post(address, **{"input-message": "A17?", "requester-email": "Ann@example.com"})
    test = SiteRun(site, started.json()["run"])
    assert (test.output(), mock.calls("get_order")[0]["customer"]) == ("Done.", "ann@example.com")
    assert (ANN | {"verified_by": "test"}).items() <= test.state()["requester"].items()
    assert 'value="ann@example.com"' in builder.http.get(address).text


@one_mode
def test_an_erasure_finds_a_visitor_by_the_address_that_they_verified(ann, site, smtp):
    ann.verify(smtp)
    ann.run.output()
    site.api("POST", "/erasures", {"email": "ann@example.com"})
    assert not Run.objects.exists()
