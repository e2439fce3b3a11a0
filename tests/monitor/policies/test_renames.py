"""Rules follow a renamed tool or input, hold every version's runs meanwhile, and are never orphaned."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Barrier

import pytest
from django.db import connection

from accounts.refusal import Refused
from monitor.backtest.rules import backtest_rules
from monitor.policies.store import own_policy, restore_policy, set_policy, versions_of
from monitor.watcher.policy import BadPolicy
from tests.support.files import block, chain
from tests.support.mock import call, say
from tests.support.ruled import policy, ruled_shop, shop, within_price
from tests.support.site_client import SiteRun
from workflows.builder import drafts
from workflows.builder.renames import naming_after
from workflows.builder.trials.draft_runs import start_test
from workflows.engine.events import RunStarted
from workflows.graph.business_rules import BusinessRule
from workflows.graph.file import read_workflow
from workflows.graph.naming import FIRST, Naming
from workflows.models import Run, Workflow
from workflows.runner.runs import create_run

NEW = {"refund": "pay_back", "order": "number", "amount": "sum", "find": "find_order", "id": "key"}
one_mode = pytest.mark.one_mode


def publish(workflow, file):
    drafts.save_draft(workflow.pk, read_workflow(file))
    return drafts.publish(workflow.pk, by=None)


def without_refund():
    file = shop()
    del file["actions"][1], file["blocks"][1]["settings"]["tools"][1]
    return file


@pytest.fixture
def priced(mock):
    mock.tools["get_order"] = lambda _: {"price": 50}
    return mock


@one_mode
@pytest.mark.parametrize("is_published", [True, False])
def test_renames_follow_when_published_and_back_again(db, is_published):
    workflow = ruled_shop(within_price(), is_published=is_published)
    drafts.save_draft(workflow.pk, read_workflow(shop(**NEW)))
    assert own_policy(workflow) == policy(within_price())
    workflow.refresh_from_db()
    followed = policy(within_price(**NEW) | {"otherwise": "refuse"})
    assert (
        drafts.export_draft(workflow)["policy"] == followed == own_policy(drafts.duplicate_workflow(workflow, by=None))
    )
    drafts.publish(workflow.pk, by=None)
    assert own_policy(workflow) == followed
    set_policy(workflow, {}, by=None)
    restore_policy(versions_of(workflow).last(), by=None)
    assert own_policy(workflow) == followed
    publish(workflow, shop())
    assert own_policy(workflow) == policy(within_price() | {"otherwise": "refuse"})


@one_mode
def test_every_place_in_a_formula_follows_and_nothing_else_does():
    def rule(tool, other, amount, key):
        return BusinessRule(
            name="R",
            tool=tool,
            require=f"AND({{{{ call.{amount} }}}} < {{{{today.total.{amount}}}}}, "
            f'"amount {{{{call.{amount}.x}}}}" <> "", '
            f"ANY({{{{earlier.{other}}}}}, ALL({{{{call.lines}}}}, {{{{item.id}}}} = {{{{outer.{key}}}}})), "
            f"HAS({{{{earlier.{other}.0.{key}}}}}), HAS({{{{requester.id}}}}))",
        )

    naming = Naming({"pay": "refund", "find": "get"}, {"refund": {"sum": "amount"}, "get": {"key": "id"}})
    assert FIRST.rule(rule("refund", "get", "amount", "id"), naming) == rule("pay", "find", "sum", "key")


@one_mode
def test_any_series_of_renames_leaves_the_rule_on_the_same_things():
    dice, file, naming = random.Random(15), read_workflow(shop()), FIRST
    first, names = BusinessRule(**within_price()), {key: key for key in NEW} | {"find": "get_order"}
    for _ in range(60):
        free = sorted({*"abcdefg", "refund", "amount"} - set(names.values()))
        changed = dice.sample(sorted(names), dice.randint(1, 3))
        names |= zip(changed, dice.sample(free, len(changed)), strict=True)
        naming, file = naming_after(file, naming, after := read_workflow(shop(**names))), after
        assert FIRST.rule(first, naming) == BusinessRule(**within_price(**names))


@one_mode
def test_a_tool_and_the_input_in_its_address_can_be_renamed_at_once():
    before, after = shop(), shop(find="find_order", id="key")
    before["actions"][0]["url"] += "/{id}"
    after["actions"][0]["url"] += "/{key}"
    naming = naming_after(read_workflow(before), FIRST, read_workflow(after))
    assert naming == Naming({"find_order": "get_order"}, {"get_order": {"key": "id"}})


def changed_refund(file=None, **changes):
    file = file or shop()
    file["actions"][1] |= changes
    return file


def with_decoy():
    file = shop(refund="pay_back")
    file["actions"].append(shop()["actions"][1] | {"url": "https://shop.example/nothing"})
    return file


@one_mode
@pytest.mark.parametrize(
    ("file", "said"),
    [
        (without_refund(), "needs the tool “refund”, which this draft no longer has"),
        (changed_refund(shop(refund="pay"), url="https://shop.example/tools/refund?v=2"), "no longer has"),
        (with_decoy(), "whose work has gone to another tool"),
        (changed_refund(parameters={"properties": {"order": {"type": "string"}}}), "the input “amount”"),
        (shop() | {"actions": [one | {"effect": "write"} for one in shop()["actions"]]}, "may change something"),
    ],
)
def test_a_draft_that_would_orphan_a_rule_is_neither_published_nor_tested(signed_in, file, said):
    builder, workflow = signed_in("builder"), ruled_shop(within_price())
    saved = builder.put(f"/workflows/{workflow.pk}/draft/", {"file": file, "revision": 1}, "application/json").json()
    assert any(said in problem["message"] and problem["blocking"] for problem in saved["analysis"]["problems"])
    with pytest.raises(Refused, match=f"cannot be published yet. The rule “Within the price” .*{said}"):
        drafts.publish(workflow.pk, by=builder.user)
    with pytest.raises(Refused, match=f"cannot be tested yet.*{said}"):
        start_test(workflow.pk, {"message": "Hi"}, by=builder.user, simulate=False)
    assert [version.number for version in workflow.versions.exclude(number=None)] == [1]


@one_mode
def test_a_rollback_that_would_orphan_a_rule_is_refused_and_a_twin_is_pointed_out(signed_in):
    builder, workflow = signed_in("builder"), ruled_shop(file=without_refund())
    publish(workflow, shop())
    set_policy(workflow, policy(within_price()), by=None)
    drafts.restore_version(workflow.versions.get(number=1), by=builder.user)
    with pytest.raises(Refused, match="“Within the price” needs the tool “refund”"):
        drafts.publish(workflow.pk, by=builder.user)
    file = changed_refund(url="https://shop.example/v2/refund")
    file["actions"].append(file["actions"][1] | {"name": "refund_too"})
    publish(workflow, file)
    assert "not under its business rules" in builder.get(f"/workflows/{workflow.pk}/").text


@one_mode
def test_a_workflow_used_as_a_tool_cannot_do_a_ruled_tools_work_under_no_rule(db):
    parent, child = ruled_shop(within_price()), ruled_shop()
    file = shop()
    file["actions"].append({"name": "other_desk", "kind": "workflow", "workflow": str(child.key)})
    with pytest.raises(Refused, match="does what “refund” does, with its tool “refund”, but under no business rule"):
        publish(parent, file)
    set_policy(child, policy(within_price()), by=None)
    publish(parent, file)
    assert "other_desk" in Workflow.objects.get(pk=parent.pk).published.file.action


@one_mode
def test_a_rule_follows_a_renamed_block(db):
    def file(name):
        return chain(block("http", url="https://shop.example/ping") | {"name": name}, block("end"))

    workflow = ruled_shop({"name": "Once", "tool": "Ping", "require": "{{count.calls}} <= 1"}, file=file("Ping"))
    publish(workflow, file("Tell the shop"))
    assert own_policy(workflow)["business_rules"]["rules"][0]["tool"] == "Tell the shop"


def test_old_runs_new_runs_and_test_runs_share_one_rule_and_one_total(site, priced, signed_in):
    workflow = site.publish(shop(priced.url), **policy(within_price()))
    priced.script(call("refund", order="A17", amount=20), say("Done."))
    site.start(workflow).output()
    waiting = Workflow.objects.get(pk=workflow).published
    site.api("PUT", f"/workflows/{workflow}", shop(priced.url, **NEW))

    priced.script(call("pay_back", number="A17", sum=31), say("No."))
    tested = start_test(workflow, {"message": "Hi"}, by=signed_in("builder").user, simulate=False)
    SiteRun(site, tested.pk).output()
    site.api("POST", f"/workflows/{workflow}/publish")

    priced.script(call("pay_back", number="A17", sum=31), call("pay_back", number="A17", sum=25), say("Done."))
    site.start(workflow).output()
    priced.script(call("refund", order="A17", amount=6), call("refund", order="A17", amount=5), say("Done."))
    SiteRun(site, create_run(waiting, RunStarted({"message": "Hi"})).pk).output()
    assert [list(sent.values())[-1] for sent in priced.calls("refund")] == [20, 25, 5]
    assert Run.objects.filter(status="succeeded").count() == 4

    fresh = BusinessRule(name="New", tool="pay_back", require="{{total.sum}} <= 24")
    (results,) = backtest_rules(Workflow.objects.get(pk=workflow), [fresh]).results
    assert [one.verdict.values["total.sum"] for one in results.calls] == [51, 50, 51, 45, 20]
    site.api("PUT", f"/workflows/{workflow}/policy", policy(fresh.model_dump() | {"require": "{{total.sum}} <= 51"}))
    priced.script(call("pay_back", number="B2", sum=2), call("pay_back", number="B2", sum=1), say("Done."))
    site.start(workflow).output()
    assert priced.calls("refund")[3:] == [{"number": "B2", "sum": 1}]


@one_mode
def test_a_call_of_an_earlier_turn_still_counts_after_a_rename(site, priced):
    once = {
        "name": "Once",
        "tool": "refund",
        "require": "NOT(ANY({{earlier.refund}}, {{item.order}} = {{call.order}}))",
    }
    workflow = site.publish(shop(priced.url), **policy(once))
    priced.script(call("refund", order="A17", amount=20), say("Done."))
    site.start(workflow, conversation="c").output()
    publish(Workflow.objects.get(pk=workflow), shop(priced.url, **NEW))
    priced.script(call("pay_back", number="A17", sum=5), call("pay_back", number="B2", sum=6), say("Done."))
    site.start(workflow, conversation="c").output()
    assert priced.calls("refund")[1:] == [{"number": "B2", "sum": 6}]


@pytest.mark.production_only
def test_of_a_publish_and_a_rule_at_once_only_one_wins(transactional_db):
    def attempt(work):
        together.wait()
        with suppress(Refused, BadPolicy):
            return work()

    def closing(work):
        try:
            return attempt(work)
        finally:
            connection.close()

    for _ in range(8):
        workflow, together = ruled_shop(), Barrier(2)
        drafts.save_draft(workflow.pk, read_workflow(without_refund()))
        publishing = partial(drafts.publish, workflow.pk, by=None)
        saving = partial(set_policy, workflow, policy(within_price()), by=None)
        with ThreadPoolExecutor(2) as pool:
            assert sum(map(bool, pool.map(closing, (publishing, saving)))) == 1
