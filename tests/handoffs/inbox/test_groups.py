import pytest

from accounts.models import Team
from handoffs.models import Handoff
from tests.support.files import block, chain
from workflows.engine import events

CHOICES = ["approve", "supply", "reject", "resume", "cancel"]
DOWN = "The service answered 503 Service Unavailable."


@pytest.fixture
def stopped(open_case):
    """A case of an HTTP action that failed, and whose next try is held."""

    def stop(effect="read", said=DOWN, url="https://shop.example/a", name="Orders", is_sent=False, before=(), **fields):
        first, again = (events.CallPlanned(call, "HTTP action", {}, effect) for call in ("http.1", "http.2"))
        if is_sent:
            steps = [events.WriteStarted("http.1"), events.CallAbandoned("http.1", said)]
            pause = events.Paused("unknown_outcome", said, CHOICES, "http.1")
        else:
            steps = [events.CallFinished("http.1", "error", said), events.BlockFailed(said), again]
            pause = events.Paused("errors", said, CHOICES, "http.2")
        file = chain(block("http", url=url, effect=effect), block("end"), name=name)
        return open_case(file=file, events=[events.BlockStarted("http"), *before, first, *steps, pause], **fields)

    return stop


def test_one_dead_service_is_one_row_across_workflows(signed_in, stopped):
    stopped(), stopped(name="Stock", url="https://SHOP.example/b/{{start.message}}"), stopped("write", is_sent=True)
    elsewhere = stopped(name="Post", url="https://post.example/")
    not_found = stopped(said="The service answered 404 Not Found.")
    stopped(team=Team.objects.create(name="Payroll"), is_limited=True)
    page = signed_in("operator").get("/inbox/").text
    assert "The service at shop.example has stopped 3 runs." in page
    assert page.count("<li data-row") == 3
    assert f'id="case-{elsewhere.pk}"' in page
    assert f'id="case-{not_found.pk}"' in page


def test_only_what_was_seen_and_is_safe_is_resumed_and_the_rest_is_explained(signed_in, stopped):
    me, other = signed_in("operator"), signed_in("operator")
    safe = [stopped(), stopped("write", name="Notes")]
    made = [events.CallPlanned("earlier", "HTTP action", {}, "write"), events.CallFinished("earlier", "ok")]
    left = {
        "The held call would repeat a change": stopped("write", name="Notes", before=made),
        "The held call needs an approval of its own.": stopped("high_stakes", name="Refunds"),
        "A change may already have gone through.": stopped("write", name="Notes", is_sent=True),
        f"Claimed by {other.user}.": stopped(assignee=other.user),
    }
    address = f"/inbox/{safe[0].pk}/group/"
    page = me.get(address).text
    assert page.count('name="case"') == len(safe)
    assert all(why in page for why in left)

    stopped()  # after the page was shown
    left["No longer in this group."] = stopped(team=Team.objects.create(name="Payroll"), is_limited=True)
    page = me.post(address, {"case": [case.pk for case in (*safe, *left.values())]}, follow=True).text
    assert list(Handoff.objects.filter(decided_by=me.user, action="approve").order_by("pk")) == safe
    assert Handoff.objects.filter(status="open").count() == len(left) + 1
    assert "You resumed 2 cases" in page
    assert all(f"Not resumed: case {case.pk}. {why}" in page for why, case in left.items())
    assert "Already closed" in me.post(address, {"case": safe[0].pk}, follow=True).text
    assert "Tick between" in me.post(address, {"case": "x"}, follow=True).text


def test_a_call_that_an_admins_rule_holds_is_left_too(signed_in, stopped):
    me, held = signed_in("operator"), events.Alarm("complexity", "handoff", "The amount is over 200.")
    cases = [stopped("write"), stopped("write", before=[held])]
    page = me.post(f"/inbox/{cases[0].pk}/group/", {"case": [case.pk for case in cases]}, follow=True).text
    assert "needs an approval of its own" in page
    assert list(Handoff.objects.filter(status="open")) == cases[1:]
