import json
import time
from collections import Counter

import pytest

from tests.support.chatting import SiteChat
from tests.support.files import agent_file, block, chain
from tests.support.mock import Http, call, say
from tests.support.rate_limits import Bucket
from tests.support.waiting import eventually
from workflows.engine import judge, pacing
from workflows.llm import pace
from workflows.models import PacedRequest, Run, SharedPace
from workflows.runner.runs import ask_to_pause

LIMITED = Http(429, {"error": {"message": "Rate limit reached", "code": "rate_limit_exceeded"}})
COME_BACK_LATER = Http(429, {}, {"Retry-After": "200"})


@pytest.fixture(autouse=True)
def _brisk(monkeypatch):
    monkeypatch.setattr(pace, "FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(pace, "MAX_PAUSE_SECONDS", 0.02)
    monkeypatch.setattr(pace, "MIN_RATE", 5)
    monkeypatch.setattr(pacing, "CALL_AHEAD_SECONDS", 0.4)
    monkeypatch.setattr(pacing, "MAX_HOLD_SECONDS", 0.5)


def task_of(request):
    return request["messages"][1]["content"]


def wait_until_parked(*runs):
    eventually(lambda: all(run.state()["waits_for"] == "limit" for run in runs), "the runs to wait for their turn")


def end_the_pauses():
    PacedRequest.objects.update(not_before=0)


def test_more_runs_than_the_provider_serves_all_finish_with_nothing_more_in_their_journals(site, mock):
    workflow = site.publish(agent_file(mock))
    (unhindered := site.start(workflow)).output()
    serves = Bucket(8)
    mock.script(LIMITED)  # until all are started, however slowly
    runs = [site.start(workflow) for _ in range(25)]
    eventually(PacedRequest.objects.filter(run__waits_for="limit").exists, "a line")
    mock.model = lambda _: say("Done.") if serves(time.monotonic()) else LIMITED
    assert [run.output() for run in runs] == ["Done."] * 25
    assert {tuple(e["type"] for e in run.events()) for run in runs} == {tuple(e["type"] for e in unhindered.events())}
    assert not PacedRequest.objects.exists()


@pytest.mark.one_mode
def test_waiting_is_no_failure_no_turn_and_none_of_the_models_time(site, mock):
    mock.script(Http(429, {}, {"retry-after-ms": "1200"}), *[LIMITED] * 5, say("Hello."))
    began = time.monotonic()
    run = site.start(site.publish(agent_file(mock), latency={"call_seconds": 1, "run_seconds": 1}, budget={"turns": 2}))
    assert run.output() == "Hello."
    assert time.monotonic() - began > 1.2
    assert run.events("model_failed") == run.events("alarm") == []
    assert run.events("model_replied")[0]["seconds"] < 1


def test_a_long_wait_holds_no_worker_and_the_run_can_be_paused_or_cancelled(site, mock):
    mock.script(COME_BACK_LATER)
    workflow = site.publish(agent_file(mock))
    waiting, paused, cancelled = runs = [site.start(workflow) for _ in range(3)]
    wait_until_parked(*runs)
    assert set(Run.objects.values_list("lease", flat=True)) == {""}
    with site.client(cookies=site.cookies("admin")) as browser:
        assert "The provider of the model “mock” takes only so many" in browser.get(f"/runs/{waiting.id}/").text
    ask_to_pause(paused.id, "Let me look.", "Ada")
    site.api("POST", f"/runs/{cancelled.id}/cancel")
    paused.case("asked")
    eventually(lambda: PacedRequest.objects.count() == 1, "the two to leave the line")

    mock.script(say("Hello."))
    end_the_pauses()
    paused.decide("resume")
    assert (waiting.output(), paused.output(), len(mock.requests)) == ("Hello.", "Hello.", 5)


@pytest.mark.one_mode
def test_a_chat_goes_ahead_of_the_line(site, mock):
    mock.script(COME_BACK_LATER)
    workflow = site.publish(agent_file(mock))
    wait_until_parked(*(site.start(workflow) for _ in range(2)))
    row = SharedPace.objects.get()
    SharedPace.objects.update(state=row.state | {"next_at": time.time() + 100})
    end_the_pauses()
    mock.script(say("Hello."))
    later = site.start(workflow)
    assert SiteChat(site, workflow).say("Hi").output() == "Hello."
    wait_until_parked(later)
    assert len(mock.requests) == 3


def test_items_that_wait_for_the_model_keep_their_places_in_the_batch(site, mock):
    mock.script(COME_BACK_LATER)
    file = chain(
        block("each", "for_each", items="{{start.items}}", at_once=2),
        block("ask", "ai_step", instructions="Say it.", text="{{each.item}}"),
        block("end"),
        beside=[block("all", "end")],
        links=[("each", "done", "all")],
    )
    run = site.start(site.publish(file), {"items": list("abcde")})
    wait_until_parked(run.child(1), run.child(2))
    assert [child["status"] for child in run.children()].count("queued") == 3
    mock.script(say("Fine."))
    end_the_pauses()
    assert (run.rest()["status"], len(mock.requests)) == ("succeeded", 7)


@pytest.mark.one_mode
def test_a_request_that_alone_is_refused_goes_to_a_person_alone(site, mock, monkeypatch):
    monkeypatch.setattr(pacing, "MAX_REFUSALS", 6)
    monkeypatch.setattr(pacing, "MAX_UNSERVED_SECONDS", 0)
    tries = Counter()

    def model(request):
        tries[task := task_of(request)] += 1
        return LIMITED if task == "too big" or tries[task] == 1 else say("Hello.")

    mock.model, workflow = model, site.publish(agent_file(mock))
    refused, *others = (site.start(workflow, task) for task in ("too big", "a", "b", "c"))
    assert "refused this one 6 times" in refused.case("errors")["summary"]
    assert [run.output() for run in others] == ["Hello."] * 3


@pytest.mark.one_mode
def test_a_provider_that_serves_nobody_for_long_reaches_a_person(site, mock, monkeypatch):
    monkeypatch.setattr(pace, "MAX_UNSERVED_SECONDS", 1)
    mock.script(COME_BACK_LATER, LIMITED)
    workflow = site.publish(agent_file(mock))
    wait_until_parked(first := site.start(workflow))
    runs = [first, site.start(workflow)]
    assert all("It has served none for" in run.case("errors")["summary"] for run in runs)
    mock.script(say("Hello."))
    first.decide("resume")
    assert first.output() == "Hello."


@pytest.mark.one_mode
def test_the_pace_ends_when_nothing_is_refused(site, mock, monkeypatch):
    mock.script(LIMITED, say("Hello."))
    assert site.start(site.publish(agent_file(mock))).output() == "Hello."
    assert SharedPace.objects.exists()
    monkeypatch.setattr(pace, "QUIET_SECONDS", 0)
    eventually(lambda: not SharedPace.objects.exists(), "the pace to end")


@pytest.mark.one_mode
def test_a_skills_request_waits_and_no_work_is_done_twice(site, mock):
    mock.tools["search"] = lambda _: {"hotels": [{"name": name} for name in ("Alba", "Birch", "Cove", "Dune")]}
    scores = say(json.dumps({"1": 1, "2": 2, "3": 3, "4": 9}))
    mock.script(
        call("search", q="hotel"), Http(429, {}, {"retry-after-ms": "700"}), *[LIMITED] * 2, scores, say("Dune.")
    )
    run = site.start(site.publish(agent_file(mock, reranking=True)))
    assert run.output() == "Dune."
    assert [asked["failure"] for asked in run.events("model_consulted")] == [""]
    assert len(mock.calls("search")) == 1


@pytest.mark.one_mode
def test_the_judge_waits_past_its_deadline_for_a_call_and_for_an_answer(site, mock, monkeypatch):
    monkeypatch.setattr(judge, "TIMEOUT_SECONDS", 0.9)
    keeps, later = say('{"reason": "Fine.", "verdict": "keeps"}'), Http(429, {}, {"Retry-After": "1"})
    mock.script(call("add_note", text="Hi"), COME_BACK_LATER, keeps, say("Noted."), later, LIMITED, keeps)
    run = site.start(site.publish(agent_file(mock), own_rule={"mode": "handoff", "rule": "Be polite."}))
    wait_until_parked(run)
    assert mock.calls("add_note") == []
    end_the_pauses()
    assert run.output() == "Noted."
    assert [judged["breaks"] for judged in run.events("judged")] == [False, False]
    assert (len(mock.calls("add_note")), len(mock.requests)) == (1, 7)


@pytest.mark.one_mode
def test_a_blocks_read_waits_for_its_service_and_a_write_is_not_sent_again(site, mock, monkeypatch):
    def start(effect):
        http = block("http", url=f"{mock.url}/tools/{effect}", method="POST", effect=effect)
        return site.start(site.publish(chain(http, block("end", output="{{http.result}}"))))

    answers = [COME_BACK_LATER, LIMITED, "Shipped"]
    mock.tools |= {"read": lambda _: answers.pop(0) if answers else LIMITED, "write": lambda _: LIMITED}
    wait_until_parked(run := start("read"))
    end_the_pauses()
    assert (run.output(), len(run.events("call_finished"))) == ("Shipped", 1)

    start("write").case("errors")
    assert len(mock.calls("write")) == 1

    monkeypatch.setattr(pace, "MAX_UNSERVED_SECONDS", 0.2)
    assert "429 Too Many Requests. It has served none" in start("read").case("errors")["summary"]
