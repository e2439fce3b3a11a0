import re
from datetime import datetime, timedelta

import pytest

from tests.support.acts import act_names, acts_of
from tests.support.files import agent_file
from tests.support.mock import Http, call, say
from tests.workflows.builder.trials.conftest import builder as builder
from workflows.builder.checks import problems_in
from workflows.engine.channels import channel_of
from workflows.graph.file import read_workflow
from workflows.models import Entry, Run, Via

pytestmark = pytest.mark.one_mode
SKILL = "environment_model"


def start(site, mock, *turns, **settings):
    mock.script(*turns)
    return site.start(site.publish(agent_file(mock, **{SKILL: True} | settings)))


def test_it_is_told_after_the_stable_text_and_again_when_a_connection_changes(site, mock):
    mock.tools["search"] = lambda _: Http(503)
    turns = call("get_order"), call("search"), call("search", page=2), call("get_order", id=2), say("Done.")
    run = start(site, mock, *turns, time_zone="Asia/Tokyo")
    run.output()
    first, failing, mended = acts_of(run, SKILL)
    told = datetime.fromisoformat(first["facts"]["time"])
    assert told.utcoffset() == timedelta(hours=9)
    texts = [message["content"] for message in mock.requests[0]["messages"]]
    assert texts[1] == "Where is order A17?" and "Tokyo" not in texts[0]
    assert f"{told:%A %Y-%m-%d, %H:%M} (Asia/Tokyo). The request came through the API." in "".join(texts[2:])
    assert "not used lately" in first["told"] and "service down" in failing["told"] and "working" in mended["told"]
    assert first["facts"]["connections"][0]["connection"] == mock.address and not mock.told(mock.address)


def test_it_is_told_again_after_a_long_pause(site, mock):
    run = start(site, mock, call("ask_person", question="Which?"), say("Done."))
    run.case("asked")
    (survey,) = acts_of(run, SKILL)
    earlier = str(datetime.fromisoformat(survey["facts"]["time"]) - timedelta(hours=1))
    entry = Entry.objects.get(run=run.id, seq=survey["seq"])
    entry.data["facts"]["time"] = earlier
    entry.save()
    run.decide("supply", result="That one.")
    run.output()
    assert "time has passed" in acts_of(run, SKILL)[1]["title"]


def test_an_answer_that_stays_too_long_goes_to_a_person(site, mock):
    run = start(site, mock, say("word " * 40), longest_answer=160)
    assert re.search(r"has \d+ characters, and at most 160 fit", run.case("errors")["summary"])
    assert act_names(run, SKILL) == ["surveyed", "too_long", "too_long", "escalated"]
    mock.script(say("word " * 40), say("Short."))
    run.decide("resume", guidance="One word.")
    assert run.output() == "Short."


@pytest.mark.parametrize(("output", "requests"), [("{{agent.answer}}", 2), ("Thanks.", 1)])
def test_the_channel_limits_only_an_answer_that_goes_out_through_it(site, mock, builder, output, requests):
    mock.script(say("word " * 5000), say("Short."))
    builder.test(
        site.publish(agent_file(mock, output=output, environment_model=True)), **{"input-message": "Hello"}
    ).output()
    assert len(mock.requests) == requests


def test_each_way_to_start_is_a_channel_of_its_own():
    runs = [*(Run(via=via) for via in (*Via, "")), Run(parent_id=1)]
    assert len({channel_of(run).name for run in runs}) == len(runs)


def test_an_unknown_time_zone_is_refused(db, mock):
    problems = problems_in(read_workflow(agent_file(mock, [], environment_model=True, time_zone="Mars/Olympus")))
    assert [one.setting for one in problems if one.blocking] == ["time_zone"]


def test_it_is_absent_when_off(site, mock):
    run = start(site, mock, say("A long answer."), environment_model=False, longest_answer=3)
    assert (run.output(), acts_of(run, SKILL), len(mock.requests[0]["messages"])) == ("A long answer.", [], 2)
