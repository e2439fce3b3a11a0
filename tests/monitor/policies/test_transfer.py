"""A workflow's policy goes with its export, its copy and its template, and a builder's import loosens nothing."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from monitor.policies.store import own_policy, policy_for, set_policy
from tests.support.ruled import policy, ruled_shop, shop, within_price
from workflows.builder.samples.catalogue import Template, install_template
from workflows.models import Workflow

pytestmark = pytest.mark.one_mode
RULES = policy(within_price())


def upload(client, file, **more):
    given = SimpleUploadedFile("shop.json", json.dumps(file).encode())
    return client.post("/workflows/import/", {"file": given, **more}, follow=True)


def test_an_export_carries_the_policy_and_an_admins_import_applies_it(site):
    own = RULES | {"repetition": {"limit": 9}}
    exported = site.api("GET", f"/workflows/{(first := site.publish(shop(), **own))}/export", role="builder")
    made = site.api("POST", "/workflows", exported)
    assert (site.api("GET", f"/workflows/{made['id']}/policy"), made["settings_left_out"]) == (own, [])
    site.api("PUT", f"/workflows/{first}", exported | {"policy": {}}, role="builder")
    assert site.api("GET", f"/workflows/{first}/policy") == own


def test_a_builders_import_brings_only_what_is_stricter_than_the_default(signed_in):
    default = {"complexity": {"topics": ["lawyer"], "tools": ["refund"]}, "own_rule": {"rule": "Be kind."}}
    set_policy(None, default | {"budget": {"money": 5}}, by=None)
    looser = {
        "complexity": {"mode": "off", "tools": [], "topics": ["court"], "replaces": ["topics"], "parts": 0},
        "own_rule": {"rule": "Anything goes.", "model": "mine"},
        "budget": {"money": 0, "turns": 41, "tokens": 900},
        "errors": {"mode": "handoff", "limit": 3},
        "risk": {"false_alarms": 0.01},
        "unsupported_claim": {"figures": False},
    }
    page = upload(signed_in("builder"), shop() | {"policy": RULES | looser})
    workflow = Workflow.objects.get()
    stricter = {"complexity": {"topics": ["court"]}, "budget": {"tokens": 900}, "errors": {"mode": "handoff"}}
    assert own_policy(workflow) == RULES | stricter
    in_force = policy_for(workflow.pk)["complexity"]
    assert (set(in_force.topics), in_force.tools) == ({"lawyer", "court"}, ["refund"])
    assert "so these follow the default" in page.text and "money for a run" in page.text


@pytest.mark.parametrize(("bad", "said"), [(policy(within_price(amount="sum")), "“sum”"), ([1], "should be an object")])
def test_a_file_whose_policy_cannot_work_makes_no_workflow_unless_that_is_left_out(signed_in, bad, said):
    builder = signed_in("builder")
    page = upload(builder, shop() | {"policy": bad})
    assert page.status_code == 422 and said in page.text and not Workflow.objects.exists()
    upload(builder, shop() | {"policy": bad}, without_policy="on")
    assert own_policy(Workflow.objects.get()) == {}


def test_a_template_and_a_copy_bring_their_rules(signed_in, tmp_path):
    builder = signed_in("builder")
    installed = install_template(Template(tmp_path, {"workflow": shop(), "policy": RULES}), builder.user)
    builder.post(f"/workflows/{ruled_shop(within_price()).pk}/duplicate/")
    assert own_policy(installed) == own_policy(Workflow.objects.get(name__startswith="Copy")) == RULES
