from decimal import Decimal

import pytest
from django.utils import timezone

from monitor.policies.overview import cost_of_own_rule
from monitor.policies.store import set_policy
from monitor.triggers.own_rule import OwnRuleSettings
from tests.support.files import agent_file
from workflows.builder.drafts import create_workflow, publish
from workflows.engine import judge
from workflows.engine.events import AgentBriefed, ModelReplied, RunStarted
from workflows.engine.guard import Question
from workflows.engine.spending import Judged
from workflows.graph.file import read_workflow
from workflows.lib import event_loop
from workflows.llm.messages import user
from workflows.llm.prices import Price, Usage
from workflows.llm.servers import price_of
from workflows.models import Entry, ModelServer, Run


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


@pytest.fixture
def typed(mock):
    return {"name": "Main", "base_url": f"{mock.url}/v1", "model": "small"}


@pytest.fixture
def main(admin, typed):
    admin.post("/models/add/other/", typed)
    return f"/models/{ModelServer.objects.get().pk}/"


def test_a_price_is_exact_follows_a_new_name_and_goes_with_its_model(admin, main, typed):
    admin.post(f"{main}prices/", {"sent": "999998.000001", "written": "0"})
    admin.post(main, typed | {"name": "Other"})
    assert (price_of("Main"), price_of("Other")) == (None, Price(Decimal("999998.000001"), Decimal(0)))
    assert price_of("Other").cost_of(Usage(3, 7)) == Decimal("2.999994000003")
    admin.post(f"{main}remove/")
    assert price_of("Other") is None


@pytest.mark.parametrize("sent", ["$2", "2,50", "-1", "NaN", "1e99", "0.0000001", ""])
def test_a_bad_price_is_refused_and_nothing_typed_is_lost(admin, main, sent):
    page = admin.post(f"{main}prices/", {"sent": sent, "written": "7.25"})
    assert list(page.context["form"].errors) == ["sent"]
    assert 'value="7.25"' in page.text
    assert price_of("Main") is None


def test_cached_tokens_cost_their_own_price_or_else_that_of_other_input(admin, main):
    usage = Usage(tokens_in=1000, tokens_out=10, cache_read=800)
    admin.post(f"{main}prices/", {"sent": "2", "written": "10"})
    assert price_of("Main").cost_of(usage) == Decimal("0.0021")
    admin.post(f"{main}prices/", {"sent": "2", "written": "10", "cached": "0.5"})
    assert price_of("Main").cost_of(usage) == Decimal("0.0009")


@pytest.fixture
def hosted(admin, typed):
    admin.post("/models/add/anthropic/", typed | {"name": "Hosted", "model": "claude-sonnet-4-5", "key": "sk-ant"})
    return f"/models/{ModelServer.objects.get(name='Hosted').pk}/"


def test_a_public_price_counts_until_an_admin_gives_another(admin, hosted):
    usage = Usage(tokens_in=1000, tokens_out=10, cache_read=500, cache_written=100)
    # 400 at $3, 500 at $0.30, 100 at $3.75 and 10 at $15 a million
    assert price_of("Hosted").cost_of(usage) == Decimal("0.001875")
    assert "$3.00 in ($0.30 if cached) and $15.00 out, at the public price" in admin.get("/models/").text
    admin.post(f"{hosted}prices/", {"sent": "1", "written": "1", "currency": "dollars"})
    assert price_of("Hosted").cost_of(usage) == Decimal("0.00101")
    assert "has its public price" in admin.post(f"{hosted}prices/", {"currency": "dollars"}, follow=True).text


def test_dollars_are_never_added_to_another_currency(admin, main, hosted):
    admin.post(f"{main}prices/", {"sent": "450", "written": "2200", "currency": "other"})
    assert price_of("Hosted") is None
    assert "its public price is in US dollars" in admin.get("/models/").text
    assert admin.get(f"{hosted}prices/").context["form"].initial == {"currency": "other"}
    admin.post(f"{main}prices/", {"sent": "3", "written": "15", "currency": "dollars"})
    assert price_of("Hosted").sent == 3


def test_a_local_model_has_no_public_price_whatever_its_name(admin, typed):
    admin.post("/models/add/ollama/", typed | {"model": "gpt-4.1"})
    assert price_of("Main") is None


def test_a_judge_that_hangs_is_given_up(main, mock, monkeypatch):
    monkeypatch.setattr(judge, "TIMEOUT_SECONDS", 0.2)
    mock.script(mock.hang)
    judgement = judge.Judgement(Question("r", "s", "", [user("?")]))
    judged = event_loop.submit(judgement.ask(judgement.load_server())).result(20)
    assert (judged.breaks, judged.reason) == (None, "No answer came within 0.2 seconds.")


def test_the_cost_of_the_own_rule_is_estimated_until_it_has_been_paid(admin, main, mock):
    workflow = create_workflow(read_workflow(agent_file(mock, [])), by=admin.user)
    version = publish(workflow.pk, by=admin.user)

    def finish(*more):
        run = Run.objects.create(workflow=workflow, version=version, status="succeeded")
        for seq, event in enumerate([RunStarted({}), AgentBriefed("Help.", "Hi"), ModelReplied("Hello."), *more], 1):
            Entry.objects.create(run=run, seq=seq, at=timezone.now(), type=event.type, data=event.as_json())

    assert "Once runs have ended" in cost_of_own_rule(workflow.pk)
    finish()
    assert "would take 1 judgement a run" in cost_of_own_rule(workflow.pk)
    assert "no price" in cost_of_own_rule(None)
    admin.post(f"{main}prices/", {"sent": "1", "written": "2"})
    assert "(estimated), costing 0.000" in cost_of_own_rule(workflow.pk)
    set_policy(workflow, {"own_rule": {"mode": "watch", "rule": "Be kind."}}, by=None)
    finish(Judged(OwnRuleSettings(rule="Be kind.").digest, "s", False, "", "Main", 300, "0.0004"))
    told = "Over 1 recent run it has taken 1 judgement a run on average: 300 tokens, costing 0.0004."
    assert cost_of_own_rule(workflow.pk) == told
