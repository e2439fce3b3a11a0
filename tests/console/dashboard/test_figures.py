"""Real runs, whose right figures are worked out here by hand. Each turn of the mock is 15 tokens, and costs 0.018."""

import re
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db.models import F
from django.utils import timezone

from console.dashboard import drilldown
from handoffs.decisions.decide import Decision, decide
from handoffs.models import Handoff
from monitor.policies.store import set_policy
from tests.support.dashboard import count_all, links, listed, sheet, table, tiles, words
from tests.support.files import agent_file, block
from tests.support.mock import KEY, call, say
from tests.support.teams import ask, open_case, published, started, work
from workflows.builder import drafts
from workflows.engine import journal
from workflows.engine.events import RunEnded, RunStarted
from workflows.graph.file import read_workflow
from workflows.models import Run
from workflows.models.resources import ModelPrice
from workflows.runner.advance import advance
from workflows.runner.runs import create_run, start_run

POLICY = {"repetition": {"mode": "nudge", "limit": 2}}


@pytest.fixture
def desk(transactional_db, settings, mock, signed_in):
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address]
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, settings.OPENAI_MODEL = f"{mock.url}/v1", KEY, "mock"
    ModelPrice.objects.create(name="mock", sent=1000, written=2000)
    admin = signed_in("admin")

    def publish(file):
        workflow = drafts.publish(drafts.create_workflow(read_workflow(file), by=None).pk, by=None).workflow
        set_policy(workflow, POLICY, by=None)
        return workflow

    def play(workflow, *turns):
        mock.script(*turns, say("Here you are."))
        return started(workflow, {"message": "Help with A17."})

    def settle(run, action, after=0, **more):
        Handoff.objects.filter(run=run, status="open").update(created_at=F("created_at") - timedelta(seconds=after))
        decide(open_case(run), Decision(action=action, **more), admin.user)
        work()
        return run

    return SimpleNamespace(admin=admin, publish=publish, play=play, settle=settle, agent=publish(agent_file(mock)))


def looks(times):
    return [call("get_order", id="A17") for _ in range(times)]


def test_a_known_set_of_runs_gives_these_figures_and_each_leads_to_its_runs(desk):
    agent, admin = desk.agent, desk.admin
    alone = [desk.play(agent), desk.play(agent, *looks(1))]  # 1 and 2 turns
    nudged = desk.play(agent, *looks(3))  # 4
    looped = desk.settle(desk.play(agent, *looks(4)), "resume", 120, guidance="Stop looking", needed=True)  # 5
    approved = desk.settle(desk.play(agent, call("refund", id="A17")), "approve", 7200, needed=False)  # 2
    cancelled = desk.settle(desk.play(agent, call("refund", id="A17")), "cancel", 180, needed=True)  # 1
    failed = start_run(agent, {"message": "No worker can open this"}, by=None)
    with journal.locked(failed.pk) as opened:
        opened.add(RunEnded("failed", reason="No worker could open this run."))
        opened.commit()
    advance(create_run(agent.published, RunStarted({"message": "A test"}), is_test=True).pk)
    desk.play(agent, call("refund", id="A17"))  # it is still with a person
    assert "still being counted" in admin.get("/dashboard/").text
    count_all()

    page = admin.get("/dashboard/")
    assert tiles(page) == [2, 1, 2, 1, 1] and "still being counted" not in page.text
    assert table(page, "By workflow") == {"Order help": ["7", "2", "1", "2", "1", "1", "225", "0.27"]}
    assert list(table(page, "Handoffs by trigger").values()) == [
        ["2", "0", "1", "1", "50% 9% to 91%"],
        ["1", "2", "1", "0", "100% 21% to 100%"],
    ]
    assert "operators marked, 66.7% were needed" in page.text
    waits = {band: cases for band, (cases,) in table(page, "Time to decision").items() if cases != "0"}
    assert waits == {"1 to 5 min": "2", "1 to 4 h": "1"}
    assert re.search("Median: 1 to 5 min Mean: 4[12] min", words(page.text))  # 7,500 s in all, and the test's own time
    stalls = {"Agent Order help": ["4", "57.1%"], "↳ get order": ["2", "28.6%"], "↳ refund": ["2", "28.6%"]}
    assert table(page, "Where runs stall") == stalls
    assert '"tool": ""' in page.text, "neither tool has most of the stalls"

    expected = {
        "runs": [*alone, nudged, looped, approved, cancelled, failed],
        "alone": alone,
        "nudged": [nudged],
        "person": [looped, approved],
        "failed": [failed],
        "cancelled": [cancelled],
        "handoff": [looped, approved, cancelled],
        "handoff:complexity": [approved, cancelled],
        "handoff:repetition": [looped],
        "nudge:repetition": [nudged, looped],
        "needed:complexity": [cancelled],
        "needed:repetition": [looped],
        "needless:complexity": [approved],
        "wait:60": [looped, cancelled],
        "wait:3600": [approved],
        "stall:agent": [nudged, looped, approved, cancelled],
        "stall:agent:get_order": [nudged, looped],
        "stall:agent:refund": [approved, cancelled],
    }
    found = {}
    for link in links(page):
        reply = admin.get(link)
        found.setdefault(reply.wsgi_request.GET["figure"], set()).update(listed(reply))
    assert found == {figure: {run.pk for run in runs} for figure, runs in expected.items()}

    assert ["|".join(row[1:-1]) for row in sheet(admin, "outcomes", period="12m")] == [
        "Order help|Version 1||1|0|0|0|1|0|0|0|0|0",  # no policy ever judged the one that failed
        "Order help|Version 1|Original triggers + own 1|6|2|1|2|0|1|3|225|0.27|0",
    ]
    assert [row[1:] for row in sheet(admin, "triggers")] == [["2", "2", "0", "1", "1"], ["1", "1", "2", "1", "0"]]
    assert [row[1] for row in sheet(admin, "decisions")] == ["0", "2", "0", "0", "1", "0", "0"]
    assert [row[2:] for row in sheet(admin, "stalls")] == [
        ["", "4", "7"],
        ["get_order", "2", "7"],
        ["refund", "2", "7"],
    ]


def test_items_count_as_their_one_request(desk):
    each = block("each", "for_each", items="{{start.list}}", at_once=1)
    inside = [
        block("think", "ai_step", instructions="Check it.", text="{{each.item}}"),
        ask(question="Right?"),
        block("end", output="Yes"),
    ]
    workflow = published(each, *inside, beside=[block("all", "end", output="Done")], links=[("each", "done", "all")])
    run = started(workflow, {"list": ["a", "b", "c"]})
    for item, action in zip(run.children.order_by("place"), ("finish", "finish", "cancel"), strict=True):
        desk.settle(item, action, **{"output": "Yes"} if action == "finish" else {})
    count_all()
    page = desk.admin.get("/dashboard/", {"workflow": workflow.pk})
    assert table(page, "By version") == {"Version 1": ["1", "0", "0", "1", "0", "0", "45", "0.054"]}
    assert table(page, "Handoffs by trigger")["Asked for a person"][0] == "1 3 cases"
    assert list(table(page, "Where runs stall").values()) == [["1", "100%"]]
    assert "1 finished though a part did not" in page.text
    assert listed(desk.admin.get("/dashboard/runs/", {"figure": "stall:ask"})) == [run.pk]
    parts = [listed(desk.admin.get("/runs/", {"parent": run.pk, "workflow": one.pk})) for one in (workflow, desk.agent)]
    assert list(map(len, parts)) == [3, 0]


def test_a_workflow_used_as_a_tool_stalls_its_caller_at_that_tool(desk, mock):
    check = published(name="Check")
    caller = desk.publish(agent_file(mock, [{"kind": "workflow", "name": "check", "workflow": str(check.key)}]))
    run = desk.play(caller, call("check", message="A17"))
    desk.settle(run.children.get(), "finish", output="Real")
    count_all()
    page = desk.admin.get("/dashboard/")
    assert table(page, "By workflow") == {"Order help": ["1", "0", "0", "1", "0", "0", "30", "0.036"]}
    assert table(page, "Where runs stall") == {"Agent Order help": ["1", "100%"], "↳ check": ["1", "100%"]}


def test_a_tool_that_the_model_made_up_is_not_kept_and_a_missing_price_is_told(desk):
    ModelPrice.objects.all().delete()
    set_policy(desk.agent, {"tool_misuse": {"mode": "handoff"}}, by=None)
    desk.settle(desk.play(desk.agent, *(call("find_Quillfeather") for _ in range(5))), "cancel")
    count_all()
    page = desk.admin.get("/dashboard/")
    assert table(page, "Where runs stall") == {"Agent Order help": ["1", "100%"]} and "Quillfeather" not in page.text
    assert "1 of the runs used a model with no price" in words(page.text)


def test_two_policies_and_two_versions_stand_side_by_side(desk, mock):
    agent, admin = desk.agent, desk.admin
    for _ in range(4):
        desk.settle(desk.play(agent, call("refund", id="A17")), "cancel")
    waiting = desk.play(agent, call("refund", id="A17"))
    set_policy(agent, {"repetition": {"limit": 5}}, by=None)
    desk.settle(waiting, "approve")
    later = [desk.play(agent) for _ in range(5)]
    count_all()
    page = admin.get("/dashboard/compare/", {"workflow": agent.pk})
    rows = table(page, "Side by side")
    assert [rows[f"Total {name}"][:2] for name in ("runs", "successes", "failures", "handoffs")] == [
        ["5", "5"],
        ["1", "5"],
        ["4", "0"],
        ["5", "0"],
    ]
    assert rows["Overall success rate"] == [
        "20.00% 3.62% to 62.45%",
        "100.00% 56.55% to 100.00%",
        "+80.00 points +19.26 to +96.38",
    ]
    assert rows["Success rate without a person"][0].startswith("0.00%") and rows["Tokens per run"] == ["18", "15", "−3"]
    assert "“Original triggers + own 2” finished more of its runs" in page.text
    assert "1 of the runs under “Original triggers + own 1” met another policy" in words(page.text)
    (link,) = [one for one in links(page) if one.endswith("figure=alone") or "figure=alone&" in one]
    assert set(listed(admin.get(link))) == {run.pk for run in later}
    in_file = {name: cells for name, *cells in sheet(admin, "comparison", workflow=agent.pk)}
    assert " ".join(in_file["Overall success rate (%)"]) == "20 3.62 62.45 100 56.55 100 80 19.26 96.38"

    assert "Only one version has runs" in admin.get("/dashboard/compare/", {"workflow": agent.pk, "by": "version"}).text
    drafts.save_draft(agent.pk, read_workflow(agent_file(mock, instructions="Be brief.")))
    second = drafts.publish(agent.pk, by=None)
    run = desk.play(second.workflow)
    count_all()
    page = admin.get("/dashboard/compare/", {"workflow": agent.pk})
    assert table(page, "Side by side")["Total runs"][:2] == ["10", "1"] and "do not show a difference" in page.text
    narrow = {"workflow": agent.pk, "version": second.pk}
    assert tiles(admin.get("/dashboard/", narrow)) == [1, 0, 0, 0, 0]
    assert listed(admin.get("/dashboard/runs/", narrow | {"figure": "runs"})) == [run.pk]


def test_each_period_has_the_runs_that_ended_in_it_and_lists_them_page_by_page(signed_in, monkeypatch):
    monkeypatch.setattr(drilldown, "PAGE_SIZE", 2)
    admin, workflow = signed_in("admin"), published(block("end", output="Done"))
    times = ["2024-03-04T00:00", "2024-02-29T23:59", "2024-03-03T23:59", "2024-03-03T00:00", "2023-04-01T00:00"]
    runs = [started(workflow).pk for _ in times]
    for pk, time in zip(runs, times, strict=True):
        Run.objects.filter(pk=pk).update(ended_at=f"{time}Z", created_at=f"{time}Z")
    count_all()

    def bars(period, until):
        page = admin.get("/dashboard/", {"period": period, "until": until})
        return {when: int(cells[0]) for when, cells in table(page, "How runs ended").items()}

    assert bars("1d", "2024-03-03") == {"3 Mar": 2}
    assert bars("7d", "2024-03-06") == {"29 Feb": 1, "3 Mar": 2, "4 Mar": 1}
    assert bars("7d", "2024-03-07") == {"3 Mar": 2, "4 Mar": 1}
    assert bars("13w", "2024-03-04") == {"Week of 26 Feb": 3, "Week of 4 Mar": 1}
    assert bars("12m", "2024-03-01") == {"Apr 2023": 1, "Feb 2024": 1, "Mar 2024": 3}
    week = {"figure": "runs", "period": "13w", "bar": "2024-02-26"}
    assert listed(admin.get("/dashboard/runs/", week)) == [runs[3], runs[2]]
    query, seen = "?figure=runs&period=12m&until=2024-03-01", []
    while query:
        seen += listed(page := admin.get(f"/dashboard/runs/{query.replace('&amp;', '&')}"))
        query = next(iter(re.findall(r'href="([^"]+)">Older', page.text)), "")
    assert seen == [runs[at] for at in (0, 3, 2, 1, 4)]


@pytest.mark.one_mode
def test_an_empty_dashboard_says_what_to_do_next(signed_in):
    builder, workflow = signed_in("builder"), published(block("end", output="Done"))
    assert "Open the inbox" in signed_in("operator").get("/dashboard/").text
    assert "Choose a workflow to run" in builder.get("/dashboard/").text
    assert "Run Order help" in builder.get("/dashboard/", {"workflow": workflow.pk}).text
    assert "Choose a workflow above" in builder.get("/dashboard/compare/").text
    Run.objects.filter(pk=started(workflow).pk).update(ended_at=timezone.now() - timedelta(days=60))
    count_all()
    page = builder.get("/dashboard/")
    assert tiles(builder.get(re.search(r'href="([^"]+)">Show 12 months', page.text)[1])) == [1, 0, 0, 0, 0]


def test_a_bad_link_is_explained_and_a_name_stays_text(signed_in):
    admin, name = signed_in("admin"), "=HYPERLINK(1)<script>"
    workflow, other = published(block("end", output="Done"), name=name), published()
    started(workflow)
    count_all()
    assert sheet(admin, "outcomes")[0][1] == f"'{name}" and name not in admin.get("/dashboard/").text
    wrong = [
        *({"workflow": value} for value in ("0", "x", "9" * 30, "\x00")),
        *({"until": value} for value in ("0001-01-01", "9999-12-31", "2024-02-30")),
        {"period": "2y"},
        {"policy": "0-0"},
        {"workflow": workflow.pk, "policy": "9" * 30 + "-1"},
        {"workflow": workflow.pk, "version": other.published_id},
    ]
    for given in wrong:
        for page in ("", "compare/", "runs/"):
            assert "that part was left out" in admin.get(f"/dashboard/{page}", given | {"figure": "runs"}).text, given
        assert admin.get("/dashboard/outcomes.csv", given).status_code == 422
    for figure in ("", "+tokens", "nothing", "stall", "\x00"):
        assert admin.get("/dashboard/runs/", {"figure": figure}).url.startswith("/dashboard/?")
    assert "No runs match" in admin.get("/dashboard/runs/", {"figure": "stall:nowhere"}).text
