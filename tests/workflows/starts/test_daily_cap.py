"""Each reply of the mock counts 15 tokens."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.db.models import F

from accounts.models import AuditEntry
from handoffs.decisions.decide import Decision, decide
from handoffs.models import Handoff
from tests.support.files import agent_file, block
from tests.support.mock import KEY, Http, call, say
from tests.support.sharing import share_openly
from tests.support.teams import published, started, work
from workflows.builder import drafts
from workflows.engine import daily_cap
from workflows.graph.file import read_workflow
from workflows.models import Run, Via, requesters
from workflows.models.resources import ModelPrice
from workflows.models.starts import DailyCap
from workflows.starts import links

pytestmark = pytest.mark.django_db(transaction=True)
TOLD = "has reached its limit for today"


@pytest.fixture(autouse=True)
def model(mock, settings):
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, settings.OPENAI_MODEL = f"{mock.url}/v1", KEY, "mock"
    settings.HANDRAIL_PRIVATE_TARGETS = [mock.address]


@pytest.fixture(autouse=True)
def one_day(monkeypatch):
    """Or a test that runs across midnight would fail."""
    today = daily_cap._today()
    monkeypatch.setattr(daily_cap, "_today", lambda: today)


@pytest.fixture
def workflow(mock, db):
    return drafts.publish(drafts.create_workflow(read_workflow(agent_file(mock)), by=None).pk, by=None).workflow


@pytest.fixture
def share(builder, act):
    def shared(workflow, page="form", **cap):
        if cap:
            assert not act(workflow, "cap:save", **cap).context["cap_form"].errors
        return f"/{page}/{share_openly(workflow, page, builder.user).key}/"

    return shared


def send(client, address, **more):
    reply = client.post(address, {"input-message": "My kettle", "message": "My kettle", "chat": "c" * 32, **more})
    work()
    return reply


def test_it_is_on_from_the_start_and_counts_what_a_server_does_not(workflow, share, client, mock):
    long = {"choices": [{"message": say("Done. " * 100), "finish_reason": "stop"}]}
    mock.script(Http(200, long))
    send(client, share(workflow))
    day = daily_cap.usage_today(workflow.pk)
    assert day.tokens == 2_000_000 and day.spent.estimated and day.spent.tokens > 150


def test_once_it_is_used_up_visitors_are_turned_away_and_the_team_is_told(workflow, share, client, builder, signed_in):
    form, chat = share(workflow, tokens="30"), share(workflow, "chat")
    first = send(client, form, key="one")["Location"]
    assert TOLD not in client.get(form).text + send(client, chat).text
    assert TOLD in client.get(form).text and TOLD in client.get(chat).text
    for refused in (send(client, form), send(client, chat, once="again")):
        assert refused.status_code == 429 and TOLD in refused.text and "My kettle</textarea>" in refused.text
    assert send(client, form, key="one")["Location"] == first
    assert Run.objects.count() == 2

    for page in (builder.get("/workflows/"), signed_in("operator").get("/inbox/")):
        assert "has used up its daily cap" in page.text and "turned 2 away" in page.text
    assert AuditEntry.objects.filter(action="workflow.cap_reached").count() == 1

    assert send(builder, f"/workflows/{workflow.pk}/form/").status_code == 302
    assert daily_cap.usage_today(workflow.pk).spent.tokens == 30
    send(client, chat, person="yes")
    assert Handoff.objects.get().kind == "asked"


def test_a_new_day_or_a_higher_cap_opens_it_but_a_new_link_does_not(workflow, share, client, builder):
    send(client, share(workflow, tokens="15"))
    links.stop_sharing(workflow, "form", builder.user)
    form = share(workflow)
    assert send(client, form).status_code == 429
    DailyCap.objects.update(day=F("day") - timedelta(days=1))
    assert [send(client, form).status_code for _ in range(2)] == [302, 429]
    assert send(client, share(workflow, tokens="1,000")).status_code == 302


def test_money_is_exact_and_tokens_hold_for_a_model_with_no_price(workflow, share, client, builder):
    form = share(workflow, tokens="1000", money="0.30")
    send(client, form)
    assert "Only the cap in tokens holds for “mock”" in builder.get(f"/workflows/{workflow.pk}/starts/").text
    ModelPrice.objects.create(name="mock", sent=5000, written=30_000)
    assert [send(client, form).status_code for _ in range(3)] == [302, 302, 429]
    assert daily_cap.usage_today(workflow.pk).spent.cost == Decimal("0.30")


def test_a_request_under_way_goes_to_a_person_once(workflow, share, client, mock, signed_in):
    mock.script(*(call("get_order", id=number) for number in "ABC"), say("Done."))
    own = send(client, share(workflow, tokens="20"))["Location"]
    case = Handoff.objects.get()
    assert len(mock.requests) == 2 and case.kind == "budget" and "daily cap" in case.headline
    assert "A person has this" in client.get(own).text
    decide(case, Decision(action="resume", guidance="Finish it."), signed_in("operator").user)
    work()
    assert (Run.objects.get().status, daily_cap.usage_today(workflow.pk).spent.tokens) == ("succeeded", 60)


def test_a_webhook_spends_from_it_and_then_its_requests_wait_for_a_person(workflow, act, client, mock, signed_in):
    act(workflow, "cap:save", tokens="30")
    hook = act(workflow, "webhook:secret").context
    for number in range(3):
        sent = client.post(f"{hook['webhook_address']}?secret={hook['secret']}", {"message": f"Lead {number}"})
        assert sent.status_code == 201
        work()
    case, operator = Handoff.objects.get(), signed_in("operator")
    assert len(mock.requests) == 2 and case.run.request == "Lead 2" and "daily cap" in case.headline
    assert "requests to its webhook go to the inbox" in operator.get("/inbox/").text
    decide(case, Decision(action="resume"), operator.user)
    work()
    assert Run.objects.filter(status="succeeded").count() == 3


@pytest.mark.parametrize("start", [{"requester": requesters.from_browser_cookie("a cookie")}, {"via": Via.WEBHOOK}])
def test_items_count_once_and_stop_with_one_case(share, mock, signed_in, start):
    workflow = published(
        block("each", "for_each", items="{{start.items}}", at_once=2),
        block("agent", instructions="Help.", task="{{each.item}}"),
        block("end", output="{{agent.answer}}"),
        beside=[block("all", "end", output="{{each.count}}")],
        links=[("each", "done", "all")],
    )
    share(workflow, tokens="30")
    started(workflow, {"items": list("abcde")}, **start)
    case = Handoff.objects.get()
    assert len(mock.requests) == 2 and case.run.parent is None and "daily cap" in case.headline
    decide(case, Decision(action="resume"), signed_in("operator").user)
    work()
    assert Run.objects.get(parent=None).status == "succeeded"
    assert daily_cap.usage_today(workflow.pk).spent.tokens == 75


def test_a_workflow_used_as_a_tool_spends_from_its_callers_cap(workflow, share, client, mock):
    tool = {"kind": "workflow", "name": "helper", "workflow": str(workflow.key), "effect": "write"}
    draft = drafts.create_workflow(read_workflow(agent_file(mock, [tool], name="Front")), by=None)
    front = drafts.publish(draft.pk, by=None).workflow
    mock.script(call("helper", message="My kettle"), say("Done."))
    send(client, share(front))
    assert Run.objects.filter(status="succeeded").count() == 2
    assert [daily_cap.usage_today(one.pk).spent.tokens for one in (front, workflow)] == [45, 0]


@pytest.mark.one_mode
def test_a_cap_that_cannot_be_read_is_explained_and_changes_nothing(workflow, act):
    for tokens, money in [("", ""), ("0", ""), ("2.000", ""), ("1,5", ""), ("9" * 5000, ""), ("5", "NaN"), ("5", "0")]:
        assert "field-error" in act(workflow, "cap:save", tokens=tokens, money=money).text
    assert not DailyCap.objects.exists()
