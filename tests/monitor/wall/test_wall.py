import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.models import Team
from monitor.policies.store import set_policy
from tests.handoffs.journals import made
from tests.monitor.risk.test_score import score
from tests.monitor.run_page.test_runs import publish, run_of
from workflows.engine import events as e
from workflows.engine import journal
from workflows.models import Entry, Run
from workflows.models.run import Limit

pytestmark = pytest.mark.one_mode
POLL = {"HX-Request": "true"}


@pytest.fixture
def version(db):
    return publish("Order help")


def working(version, *events, **fields):
    run = run_of(version, e.ModelReplied(calls=1), *events, **fields)
    Run.objects.filter(pk=run.pk).update(status="running", due_at=timezone.now() + timedelta(hours=1))
    return run


def looping(times):
    return [event for _ in range(times) for event in made("get_order", "Not found", id="A17")]


def rows(client, **query):
    found = re.split(r'<li id="wall-(\d+)"', client.get("/wall/", query, headers=POLL).text)
    return {int(pk): html for pk, html in zip(found[1::2], found[2::2], strict=True)}


def test_an_empty_wall_is_calm_and_ended_runs_are_not_on_it(signed_in, version):
    run_of(version, e.RunEnded("succeeded"))
    assert "All quiet" in signed_in("builder").get("/wall/").text


def test_without_a_score_runs_go_by_their_nearest_trigger_and_say_so(signed_in, version):
    noted = e.Alarm("errors", "watch", "It <b>failed</b> twice.")
    calm, stuck = working(version), working(version, *looping(3), noted, noted, request="<i>Kettle</i>")
    held = run_of(version, e.Paused("asked", "Well?", ["finish"]))
    shown = rows(signed_in("operator"))
    assert list(shown) == [stuck.pk, calm.pk, held.pk]
    for words in ("Nearest trigger: 100%", "no risk score", "2 times", "It &lt;b&gt;failed", "&lt;i&gt;Kettle"):
        assert words in shown[stuck.pk]
    assert "Take over" in shown[stuck.pk]
    assert "Open the case" in shown[held.pk]


def test_only_a_score_that_has_beaten_chance_is_shown_with_its_reasons(signed_in, version):
    careful = working(version, *made("get_order", {"order": "OR-12345"}), *made("add_note", order="OR-12345"))
    careless = working(version, *made("add_note", order="OR-54321"))
    set_policy(version.workflow, {"risk": {"score": score()}}, by=None)
    client = signed_in("operator")
    other = working(version)  # a run that the wall has not met makes it read the policy at once
    shown = rows(client)
    assert [pk for pk in shown if pk != other.pk] == [careless.pk, careful.pk]
    assert re.search(r'isk: \d+ of 100.*</progress><p class="hint">\w', shown[careless.pk])
    by_chance = score() | {"trial": score()["trial"] | {"auroc_at_least": 0.4}}
    set_policy(version.workflow, {"risk": {"score": by_chance}}, by=None)
    assert "no risk score" in rows(client)[careless.pk]


def test_items_are_folded_into_their_request_which_takes_the_place_of_the_riskiest(signed_in, version):
    plain, parent = working(version), run_of(version, e.ChildrenStarted(60))
    family = {"parent": parent, "root": parent, "is_item": True}
    items = [working(version, *looping(times), **family) for times in (0, 3)]
    for status in ["succeeded"] * 8 + ["queued"] * 50:
        run_of(version, status=status, **family)
    shown = rows(signed_in("operator"))
    assert list(shown) == [parent.pk, plain.pk]
    assert "8 of 60 parts done" in shown[parent.pk]
    assert f'href="/runs/{items[1].pk}/"' in shown[parent.pk]


def test_a_viewer_sees_and_may_take_over_only_what_is_theirs(signed_in, version):
    builder, limited = signed_in("builder"), working(version)
    own, others = working(version, is_test=True, started_by=builder.user), working(version, is_test=True)
    Limit.objects.create(run=limited, source=limited, team=Team.objects.create(name="Payroll"))
    assert limited.pk in rows(signed_in("admin"))
    assert {pk: "Take over" in html for pk, html in rows(builder).items()} == {own.pk: True, others.pk: False}
    assert "2 at work" in builder.get("/wall/").text


def test_only_new_lines_are_read_and_only_changed_rows_are_sent(signed_in, version):
    client, (moving, *still) = signed_in("operator"), [working(version) for _ in range(20)]
    Entry.objects.update(at=timezone.now() + timedelta(hours=1))  # so that no meter moves with the clock
    have = ".".join(re.findall(r'data-mark="(\w+)"', client.get("/wall/").text))
    with journal.locked(moving.pk) as opened:
        opened.add(e.CallPlanned("one", "get_order", {}))
        opened.commit(keep_lease=True)
    with CaptureQueriesContext(connection) as queries:
        shown = rows(client, have=have)
    (read,) = [one["sql"] for one in queries if "workflows_entry" in one["sql"]]
    assert f'"seq" > {moving.last_seq}' in read
    assert len(queries) < len(still)
    assert "Using “get order”" in shown[moving.pk]
    assert [pk for pk, html in shown.items() if "data-mark" in html] == [moving.pk]
