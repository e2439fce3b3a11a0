"""The Triggers page changes the other triggers, and never the business rules."""

import pytest

from monitor.policies.store import change_rules, own_policy, set_policy, stored_rules
from tests.support.files import block, chain
from workflows.models import Workflow

pytestmark = pytest.mark.one_mode
REFUND = {"name": "refund", "url": "https://shop.example/refund", "parameters": {"properties": {"amount": {}}}}
RULE = {"name": "Small refunds", "tool": "refund", "require": "{{call.amount}} <= 50"}


@pytest.fixture
def workflow(db):
    workflow = Workflow.objects.create(name="Refunds", draft=chain(block("end"), actions=[REFUND]))
    set_policy(workflow, {"business_rules": {"rules": [RULE]}, "errors": {"limit": 9}}, by=None)
    return workflow


@pytest.mark.parametrize("posted", [{"errors-limit": "4"}, {"reset": "yes"}, {"preset": "careful"}], ids=str)
def test_saving_resetting_and_presets_keep_the_rules(signed_in, workflow, posted):
    assert signed_in("admin").post(f"/triggers/{workflow.pk}/", posted, follow=True).status_code == 200
    assert stored_rules(own_policy(workflow)) == [RULE]


def test_a_rule_added_while_the_page_was_open_is_kept_and_is_no_conflict(signed_in, workflow):
    second = RULE | {"name": "Another"}
    change_rules(workflow, lambda rules: [*rules, second], by=None)
    assert own_policy(workflow)["errors"] == {"limit": 9}
    signed_in("admin").post(f"/triggers/{workflow.pk}/", {"errors-limit": "4", "based_on": "1"})
    assert own_policy(workflow) == {"errors": {"limit": 4}, "business_rules": {"rules": [RULE, second]}}
