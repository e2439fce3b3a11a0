"""Whatever policy or history is sent, it is used or refused by name."""

import gzip
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.tokens import issue_token
from monitor.models import RecordedRun
from monitor.policies.store import policy_for
from monitor.replay.recordings import read_recording
from monitor.replay.steps import conversation_steps
from monitor.replay.verdict import replay_policy
from monitor.watcher.policy import BUILT_IN_POLICY
from tests.support.files import block, chain
from tests.support.recordings import labelled_runs
from tests.support.strategies import AWKWARD, fitting, mutated, spliced
from workflows.builder.drafts import create_workflow
from workflows.graph.file import read_workflow

RUNS = list(labelled_runs(4))
LINES = "".join(json.dumps(run) + "\n" for run in RUNS).encode()
WORDS = st.sampled_from(["refund", "amount > 100", "refund: amount > 1", "refund.amount >= 1e999", "lawyer", "*"])
WORDS |= st.sampled_from([one for one in AWKWARD if isinstance(one, str)])
SCORE = {
    "format": 1,
    "weights": {"bias": 0.1, "signals": {"steps": [1, 1]}, "marks": {"a": [1, 1]}, "moments": {}, "usual_rarity": 1},
    "trial": {"good": [0.1, 0.2], "failed": [0.9], "good_already_stopped": 0, "auroc": 0.9, "auroc_at_least": 0.8},
}
POLICIES = st.fixed_dictionaries(
    {}, optional={kind: fitting(one.model_json_schema(), WORDS) for kind, one in BUILT_IN_POLICY.items()}
)
WHOLE = {kind: one.model_dump(mode="json") for kind, one in BUILT_IN_POLICY.items()}


@pytest.fixture
def admin(signed_in):
    client = signed_in("admin")
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(client.user, 'Tests')}"
    client.workflow = create_workflow(read_workflow(chain(block("end"))), by=None).pk
    return client


@settings(max_examples=settings().max_examples // 2)
@given(policy=POLICIES | mutated(st.sampled_from([WHOLE, {"risk": {"mode": "handoff", "score": SCORE}}])))
def test_any_policy_is_refused_by_name_or_can_be_shown_and_judged_by(admin, policy):
    address = f"/api/v1/workflows/{admin.workflow}/policy"
    with transaction.atomic():
        response = admin.put(address, json.dumps(policy), "application/json")
        if response.status_code == 422:
            assert response.json()["detail"]
        else:
            assert admin.put(address, response.content, "application/json").json() == response.json()
            for page in ("workflow_triggers", "workflow_policy_history", "learning"):
                assert admin.get(reverse(page, args=[admin.workflow])).status_code == 200
            replay_policy(conversation_steps(read_recording(json.dumps(RUNS[0])).messages), policy_for(admin.workflow))
        transaction.set_rollback(True)


@settings(max_examples=settings().max_examples // 2)
@given(
    content=mutated(st.sampled_from(RUNS)).map(lambda run: json.dumps(run).encode())
    | spliced(
        st.sampled_from([LINES, gzip.compress(LINES, mtime=0), LINES.decode().encode("utf-16")]), st.binary(max_size=3)
    )
)
def test_any_history_is_refused_by_name_or_can_be_shown_and_judged(admin, content):
    with transaction.atomic():
        sent = {"file": SimpleUploadedFile("runs.jsonl", content)}
        response = admin.post(reverse("history_upload", args=[admin.workflow]), sent, headers={"HX-Request": "true"})
        stored = list(RecordedRun.objects.all())
        assert response.status_code == 200
        assert stored or response.context["problems"]
        for run in stored:
            assert admin.get(reverse("recorded_run", args=[run.pk])).status_code == 200
            replay_policy(conversation_steps(run.recording.messages), BUILT_IN_POLICY)
        transaction.set_rollback(True)
