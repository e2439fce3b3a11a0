import pytest

from monitor.policies.store import own_policy, policy_for, set_policy
from workflows.models import Workflow


@pytest.fixture
def workflow(db):
    return Workflow.objects.create(name="Order <b>help</b>", draft={})


def test_only_admins_see_or_change_triggers(signed_in, workflow):
    for role in ("builder", "operator"):
        client = signed_in(role)
        for url in ("/triggers/", f"/triggers/{workflow.pk}/"):
            assert client.get(url).status_code == client.post(url, {"budget-turns": 1}).status_code == 403


def test_an_unknown_workflow_is_not_found(signed_in, db):
    assert signed_in("admin").get(f"/triggers/{10**30}/").status_code == 404


def test_the_default_is_saved_and_restored(signed_in, workflow):
    admin = signed_in("admin")
    admin.post("/triggers/", {**admin.get("/triggers/").context["form"].initial, "budget-turns": 7})
    assert policy_for(workflow.pk)["budget"].turns == 7
    admin.post("/triggers/", {"reset": "yes"})
    assert policy_for(workflow.pk)["budget"].turns == 40


def test_a_workflow_owns_only_what_was_filled_in(signed_in, workflow):
    admin = signed_in("admin")
    admin.post(f"/triggers/{workflow.pk}/", {"latency-call_seconds": "2", "latency-mode": "", "errors-limit": ""})
    assert own_policy(workflow) == {"latency": {"call_seconds": 2}}
    assert "Order &lt;b&gt;help&lt;/b&gt;" in admin.get("/triggers/").text


@pytest.mark.parametrize("silly", ["0", "nan", "1e999", "many", "\x00", "9" * 5000], ids=lambda text: repr(text[:5]))
def test_a_silly_value_is_explained_and_nothing_typed_is_lost(signed_in, workflow, silly):
    typed = {"latency-call_seconds": silly, "errors-limit": silly, "errors-mode": silly, "budget-turns": "77"}
    page = signed_in("admin").post(f"/triggers/{workflow.pk}/", typed).text
    assert "Enter a number from 0.1 to 3,600." in page
    assert "Enter a whole number from 1 to 1,000." in page
    assert 'value="77"' in page
    assert own_policy(workflow) == {}


def test_the_page_warns_wherever_high_stakes_are_not_held(signed_in, workflow):
    admin, warning = signed_in("admin"), "without anyone approving"
    assert warning not in admin.get(f"/triggers/{workflow.pk}/").text
    set_policy(workflow, {"complexity": {"mode": "watch"}}, by=None)
    assert warning in admin.get(f"/triggers/{workflow.pk}/").text
    assert "High stakes not all approved" in admin.get("/triggers/").text
    set_policy(None, {"complexity": {"mode": "off"}}, by=None)
    assert warning in admin.get("/triggers/").text
