import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.utils import timezone

from accounts import rates
from accounts.models import Tally
from accounts.rates import delete_expired_rate_counts
from workflows.engine import journal, recall, turns
from workflows.engine.events import ModelReplied, RunEnded
from workflows.models import Entry, Receipt, Run, Upload, Workflow
from workflows.runner.runs import cancel_run
from workflows.starts import chats

CHAT = "c" * 32


@pytest.fixture
def link(act):
    return lambda workflow, page, verb="share": act(workflow, f"{page}:{verb}").context["links"].get(page)


def end(run, *ending, **more):
    with journal.locked(run.pk) as opened:
        opened.add(RunEnded(*ending, **more))
        opened.commit()


def say(client, address, message, once=""):
    return client.post(address, {"chat": CHAT, "message": message, "once": once})


@pytest.mark.parametrize("page", ["form", "chat"])
def test_a_page_is_private_until_shared_and_a_link_can_be_replaced_or_stopped(publish, link, client, signed_in, page):
    workflow = publish()
    private = f"/workflows/{workflow.pk}/{page}/"
    assert signed_in("operator").get(private).status_code == 200

    first = link(workflow, page)
    opened = client.get(first)
    assert opened.status_code == 200
    assert "noindex" in opened["X-Robots-Tag"] and "no-store" in opened["Cache-Control"]
    assert client.get(private)["Location"].startswith("/sign-in/")
    assert client.get(first.replace(f"/{page}/", "/chat/" if page == "form" else "/form/")).status_code == 404

    second = link(workflow, page, "replace")
    assert (client.get(first).status_code, client.get(second).status_code) == (404, 200)
    Workflow.objects.update(is_archived=True)
    assert client.post(second, {"message": "Hi", "input-message": "Hi"}).status_code == 404
    Workflow.objects.update(is_archived=False)
    assert link(workflow, page, "stop") is None
    assert client.get(second).status_code == 404
    assert not Run.objects.exists()


def test_a_form_sent_twice_is_one_run_and_other_files_make_another(publish, link, client):
    address = link(publish({"name": "Invoices", "kind": "files"}), "form")

    def send(content, key="one"):
        return client.post(address, {"key": key, "input-invoices": SimpleUploadedFile("a.txt", content)})["Location"]

    assert send(b"first") == send(b"first")
    assert [bytes(upload.content) for upload in Upload.objects.all()] == [b"first"]
    assert len({send(b"first"), send(b"other"), send(b"first", "two"), send(b"first", ""), send(b"first", "")}) == 5


def test_a_requester_never_learns_a_newer_link_or_reads_a_private_request(publish, link, client, builder):
    workflow = publish()
    address = link(workflow, "form")
    own = client.post(address, {"input-message": "Hi"})["Location"]
    assert "Send another" in client.get(own).text
    link(workflow, "form", "replace")
    assert "/form/" not in client.get(own).text

    private = builder.post(f"/workflows/{workflow.pk}/form/", {"input-message": "Hi"})["Location"]
    assert (builder.get(private).status_code, client.get(private).status_code) == (200, 404)


def test_why_a_run_or_an_item_stopped_is_never_shown(publish, link, client, builder):
    address = link(publish(), "form")
    pages = [client.post(address, {"input-message": "Hi"})["Location"] for _ in range(3)]
    failed, cancelled, partly = Run.objects.order_by("pk")
    end(failed, "failed", reason="The key of builder1 was refused.")
    cancel_run(cancelled, builder.user)
    end(partly, "succeeded", [{"Total": 1, "Tax": 2}, {"Item": "b.pdf", "Did not finish": "Run 7 was cancelled."}])

    shown = [client.get(page).text for page in [*pages, pages[2] + "result.csv"]]
    for text, words in zip(shown, ["could not be finished", "was cancelled", "b.pdf", "b.pdf"], strict=True):
        assert words in text and "builder1" not in text
    assert "<table>" in shown[2]
    assert client.get(pages[0] + "result.csv").status_code == 404


def test_limits_hold_per_visitor_and_per_link_and_keep_what_was_typed(publish, link, client):
    address = link(publish(), "form")

    def send(origin):
        return client.post(address, {"input-message": "My kettle"}, REMOTE_ADDR=origin)

    assert {send(f"2001:db8::{n + 1}").status_code for n in range(rates.PER_VISITOR.limit)} == {302}
    refused = send("2001:db8::ffff")
    assert refused.status_code == 429 and "from one visitor" in refused.text and "My kettle" in refused.text
    assert send("192.0.2.1").status_code == 302

    Tally.objects.filter(until__gt=timezone.now() + timedelta(minutes=5)).update(count=rates.PER_LINK.limit)
    assert "through this link" in send("192.0.2.2").text
    Tally.objects.update(until=timezone.now())
    assert send("2001:db8::1").status_code == 302
    delete_expired_rate_counts()
    assert Tally.objects.count() == 2


def test_a_chat_takes_one_message_at_a_time_and_each_only_once(publish, link, client):
    address = link(publish(), "chat")
    assert "alert" not in say(client, address, "One\0", "a").text + say(client, address, "One\0", "a").text
    refused = say(client, address, "Two", "b").text
    assert "still being worked on" in refused and ">Two</textarea>" in refused
    assert "too long" in say(client, address, "x" * (chats.MAX_MESSAGE_LENGTH + 1)).text
    assert Run.objects.get().via == "chat"


def test_one_requester_cannot_read_or_join_the_chat_of_another(publish, link, client):
    address = link(publish(), "chat")
    say(client, address, "My card ends in 4242")
    turn, other = f"/request/{Receipt.objects.get().key}/", Client()
    assert "4242" in client.get(address).text
    assert "4242" not in other.get(f"{address}?chat={CHAT}").text + say(other, address, "Hello").text
    assert (client.get(turn).status_code, other.get(turn).status_code) == (200, 404)
    assert "history" not in Entry.objects.latest("run_id").data


@pytest.mark.parametrize(("length", "remembered"), [(5, recall.REMEMBERED_TURNS), (9_000, 4)])
def test_a_message_is_told_the_latest_turns_that_fit(publish, builder, length, remembered):
    address = f"/workflows/{publish().pk}/chat/"
    for number in range(remembered + 2):
        say(builder, address, f"Question {number}")
        end(Run.objects.latest("pk"), "succeeded", "a" * length)
    history = recall.talk_in(turns.earlier_turns(Run.objects.latest("pk")))
    assert [one["content"] for one in history[::2]] == [f"Question {n}" for n in range(1, remembered + 1)]
    assert history[1::2] == [{"role": "assistant", "content": "a" * length}] * remembered


def test_a_poll_is_empty_until_there_is_news(publish, link, client, django_assert_max_num_queries):
    poll = re.search('hx-get="([^"]+)"', say(client, link(publish(), "chat"), "Hi").text)[1]
    with django_assert_max_num_queries(3):  # the run, what was said, and whether a person was asked for
        assert client.get(poll, headers={"HX-Request": "true"}).status_code == 204
    end(Run.objects.get(), "succeeded", "Hello")
    news = client.get(poll, headers={"HX-Request": "true"}).text
    assert "Hello" in news and "hx-get" not in news


def test_a_start_that_needs_more_than_a_text_has_no_chat(publish, builder):
    workflow = publish({"name": "Question"}, {"name": "Amount", "kind": "number"})
    assert "Start needs: Question, Amount" in builder.get(f"/workflows/{workflow.pk}/starts/").text
    assert builder.get(f"/workflows/{workflow.pk}/chat/").status_code == 404

    publish({"name": "Order", "required": False}, {"name": "Question"}, workflow=workflow)
    say(builder, f"/workflows/{workflow.pk}/chat/", "Why?")
    assert Entry.objects.get().data["input"] == {"question": "Why?"}


@pytest.mark.parametrize("is_practice", [True, False])
def test_only_an_answer_of_the_practice_model_is_labelled(publish, link, client, is_practice):
    own = client.post(link(publish(), "form"), {"input-message": "Hi"})["Location"]
    run = Run.objects.get()
    end(run, "succeeded", "Hello")
    reply = ModelReplied('I say "practice":true', practice=is_practice)
    Entry.objects.create(run=run, seq=3, at=timezone.now(), type=reply.type, data=reply.as_json())
    assert ("Practice model (scripted)" in client.get(own).text) == is_practice


def test_a_workflow_used_as_a_tool_shows_only_that_a_person_has_it(publish, link, client):
    own = client.post(link(publish(), "form"), {"input-message": "Hi"})["Location"]
    Run.objects.update(status="waiting", waits_for="runs")
    run = Run.objects.get()
    family = {"workflow": run.workflow, "version": run.version, "parent": run, "root": run}
    Run.objects.create(**family, step="agent 1", status="waiting", waits_for="person")
    page = client.get(own).text
    assert "A person has this" in page and "of 1 done" not in page


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("page", ["form", "chat"])
def test_requests_that_arrive_together_start_one_run(publish, link, page):
    fields = [{"name": "Invoices", "kind": "files"}] if page == "form" else []
    address, together = link(publish(*fields), page), threading.Barrier(4)

    def send(number):
        client = Client(headers={"Cookie": f"handrail_visitor={CHAT}"})
        sent = {"key": "one", "input-invoices": SimpleUploadedFile("a.txt", b"5"), "chat": CHAT, "message": number}
        with closing(connection):
            together.wait()
            return client.post(address, sent).get("Location")

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(send, range(4)))) == 1
    assert (Run.objects.count(), Upload.objects.count()) == (1, len(fields))
