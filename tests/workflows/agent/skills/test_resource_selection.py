from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.acts import act_names, acts_of, tools_in
from tests.support.files import action, agent_file
from tests.support.mock import Http, call, say
from tests.support.waiting import eventually
from tests.workflows.builder.trials.conftest import builder as builder
from workflows.agent.skills.resource_selection import rank_tools
from workflows.agent.skills.shared.tool_health import MAX_USES, ToolHealth, ToolUse, latest_uses
from workflows.engine.tool import Tool, never_sent

pytestmark = pytest.mark.one_mode
SKILL = "resource_selection"
THREE_TRIES = [call("search", page=page) for page in range(3)]
QUIET = {"errors": {"mode": "off"}}


def large(mock, **settings):
    names = [*(f"report_{number}" for number in range(30)), "weather_forecast", "get_order", "track_parcel"]
    return agent_file(mock, [action(mock, name) for name in names], **settings)


def test_a_large_toolbox_is_narrowed_and_the_rest_can_be_found(site, mock):
    finding = call("find_tools", need="xyz"), call("find_tools", need="the weather")
    mock.script(call("get_order"), *finding, call("weather_forecast"), say("Done."))
    run = site.start(site.publish(large(mock, resource_selection=True, most_tools=3)), "Track the parcel of my order")
    run.output()
    offers, first = [tools_in(request) for request in mock.requests], ["track_parcel", "get_order", "report_0"]
    assert offers[:3] == [[*first, "ask_person", "find_tools"]] * 3
    assert offers[3:] == [[*first, "weather_forecast", "ask_person", "find_tools"]] * 2
    assert mock.told("report_29") and mock.calls("weather_forecast") == [{}]
    assert act_names(run, SKILL) == ["ranked", "found"]


def test_of_tools_that_fit_alike_the_sound_and_quick_come_first():
    now, tools = timezone.now(), [Tool(f"order_{name}", "", "read", {}, never_sent) for name in "xyz"]
    uses = ToolUse((1, "a"), now, 0, "service_down"), ToolUse((1, "a"), now, 4, ""), ToolUse((1, "a"), now, 0.2, "")
    records = {tool.name: ToolHealth((use, use)) for tool, use in zip(tools, uses, strict=True)}
    assert list(rank_tools(tools, records, "my order", "")) == ["order_z", "order_y", "order_x"]


def test_a_failing_tool_is_withheld_across_runs_and_then_tried_again(site, mock):
    mock.tools["search"] = lambda _: Http(503)
    workflow = site.publish(agent_file(mock, resource_selection=True, self_model=True), **QUIET)
    mock.script(*THREE_TRIES, say("Sorry."))
    site.start(workflow).output()
    assert ["search" in tools_in(request) for request in mock.requests] == [True, True, True, False]

    mock.script(call("search", page=9))
    insistent = site.start(workflow)
    insistent.case("errors")
    assert act_names(insistent, SKILL) == ["withheld", "ranked", "refused", "refused", "escalated"]
    assert len(mock.calls("search")) == 3 and mock.told("search: 0 of 3 recent calls worked")

    site.api("PUT", f"/workflows/{workflow}", agent_file(mock, resource_selection=True, withhold_seconds=1))
    site.api("POST", f"/workflows/{workflow}/publish")
    mock.script(say("Hello."))
    eventually(lambda: site.start(workflow).output() and "search" in tools_in(mock.requests[-1]), "another chance")

    mock.tools["search"] = lambda _: "up again"
    mock.script(call("search", page=9), say("Found."))
    insistent.decide("resume", guidance="It is repaired.")
    assert (insistent.output(), len(mock.calls("search"))) == ("Found.", 4)


@pytest.mark.parametrize(("tool", "other"), [("search", "get_order"), ("add_note", "post_note")])
def test_a_withheld_tool_falls_back_like_a_failing_one(site, mock, tool, other):
    effect = "read" if tool == "search" else "write"
    mock.tools = {tool: lambda _: Http(401), other: lambda given: {"found": f"spare-{given['page']}"}}
    skills = {"resource_selection": True, "fallback_tools": [{"tool": tool, "use": other}]}
    workflow = site.publish(agent_file(mock, [action(mock, name, effect) for name in (tool, other)], **skills))
    for page in range(5):
        mock.script(call(tool, page=page), say("Here."))
        assert site.start(workflow).output() == "Here."
        assert mock.told(f"spare-{page}")
    assert (len(mock.calls(tool)), len(mock.calls(other))) == (3, 5)
    assert tool not in tools_in(mock.requests[-1]) and mock.told(f"Use {other} in its place.")


def test_a_tool_that_finds_nothing_is_not_failing(site, mock):
    mock.tools["search"] = lambda _: Http(404)
    mock.script(*THREE_TRIES, say("Sorry."))
    site.start(site.publish(agent_file(mock, resource_selection=True), **QUIET)).output()
    assert "search" in tools_in(mock.requests[-1]) and "find_tools" not in tools_in(mock.requests[-1])


def test_a_test_run_leaves_no_record(site, mock, builder):
    mock.tools["search"] = lambda _: Http(503)
    workflow = site.publish(agent_file(mock, resource_selection=True), **QUIET)
    mock.script(*THREE_TRIES, say("Sorry."))
    tried = builder.test(workflow, **{"input-message": "Hello"})
    tried.output()
    assert "withheld" in act_names(tried, SKILL)
    run = site.start(workflow)
    run.output()
    assert {row["record"] for row in acts_of(run, SKILL)[0]["facts"]["why"]} == {"not used lately"}


def test_the_record_holds_the_latest_calls_once_each():
    now = timezone.now()
    uses = [ToolUse((1, str(age)), now - timedelta(minutes=age), 0, "") for age in range(MAX_USES + 5)]
    assert latest_uses(uses * 2) == tuple(uses[:MAX_USES])
    assert latest_uses([ToolUse((1, "old"), now - timedelta(days=2), 0, "")]) == ()


def test_it_is_absent_when_off(site, mock):
    mock.tools["report_1"] = lambda _: Http(503)
    mock.script(*(call("report_1", page=page) for page in range(4)), say("Sorry."))
    run = site.start(site.publish(large(mock, most_tools=3), **QUIET))
    run.output()
    assert (len(tools_in(mock.requests[-1])), len(mock.calls("report_1")), acts_of(run, SKILL)) == (34, 4, [])
