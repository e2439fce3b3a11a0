import pytest
from playwright.sync_api import expect

from tests.support.files import agent_file
from tests.support.mock import call, say
from workflows.agent.skills.refinement import Constraint

pytestmark = pytest.mark.one_mode
BUDGET = {"measure": "total", "figure": "cost", "test": "at_most", "against": "{{start.budget}}"}
DEAR = [{"name": "Flight", "cost": 300}, {"name": "Grand Hotel", "cost": 200.1, "quantity": 3}]
CHEAP = [{"name": "Flight", "cost": 300}, {"name": "Small Inn", "cost": 100, "quantity": 3}]


def planner(mock, constraint=BUDGET, **settings):
    usual = {"refinement": True, "goal": "A weekend away", "constraints": [constraint]}
    return agent_file(mock, output="{{agent.proposal}}", **usual | settings)


def start(site, mock, budget=600, **settings):
    return site.start(site.publish(planner(mock, **settings)), {"message": "Plan my trip", "budget": budget})


def test_the_items_are_added_up_and_only_a_proposal_that_passes_is_answered(site, mock):
    mock.script(say("Grand Hotel!"), call("propose", items=DEAR, total=500), call("propose", items=CHEAP), say("Inn."))
    run = start(site, mock)
    assert run.output() == CHEAP
    assert [one["act"] for one in run.events("skill_used")] == ["briefed", "sent_back", "broken", "accepted"]
    assert mock.told("the total cost is at most 600. It comes to 900.3.")


def test_after_the_last_round_a_person_may_accept_the_proposal(site, mock):
    mock.script(call("propose", items=DEAR), call("propose", items=DEAR), say("Grand Hotel."))
    run = start(site, mock, proposals=2)
    assert "No proposal met the constraints in 2 tries" in run.case("errors")["summary"]
    run.decide("approve")
    assert run.output() == DEAR


def test_an_agent_that_never_proposes_goes_to_a_person(site, mock):
    mock.script(say("Grand Hotel. Shall I book it?"))
    run = start(site, mock)
    run.case("errors")
    assert len(mock.requests) == 3
    run.decide("approve")
    assert run.output() == []


def test_cannot_be_met_goes_to_a_person_who_may_have_that_said(site, mock):
    mock.script(call("cannot_meet", reason="The flight alone is 300."), say("Sorry, not for that."))
    run = start(site, mock, budget=100)
    assert "The flight alone is 300." in run.case("errors")["summary"].splitlines()[0]
    run.decide("resume", guidance="Tell them so.")
    assert run.output() == []


def test_a_limit_that_is_no_number_goes_to_a_person(site, mock):
    mock.script(call("propose", items=CHEAP))
    assert "“plenty” is not a number" in start(site, mock, budget="plenty").case("errors")["summary"]


def test_a_price_lowered_to_fit_is_refused(site, mock):
    mock.tools["search"] = lambda _: {"Flight": "$300.00", "Small Inn": 100, "Grand Hotel": 200.1}
    lowered = call("propose", items=[{"name": "Grand Hotel", "cost": 150}])
    mock.script(call("search"), lowered, lowered, call("propose", items=CHEAP), say("Inn."))
    run = start(site, mock, constraint=BUDGET | {"looked_up": True})
    assert run.output() == CHEAP
    assert [one["act"] for one in run.events("skill_used")].count("broken") == 2


def test_switched_off_nothing_is_checked(site, mock):
    run = site.start(site.publish(agent_file(mock, constraints=[BUDGET])))
    assert run.output() == "Done."
    assert "propose" not in str(mock.requests)


def test_a_constraint_that_cannot_be_checked_is_not_published(site, mock):
    workflow = site.api("POST", "/workflows", planner(mock, BUDGET | {"against": "cheap"}))["id"]
    status, answer = site.send("POST", f"/workflows/{workflow}/publish")
    assert status >= 400
    assert "Constraint 1 cannot be checked" in answer["detail"]


@pytest.mark.parametrize(
    ("constraint", "limit", "broken"),
    [
        ({"measure": "each", "figure": "Cost", "test": "under"}, 300, 1),
        ({"measure": "each", "figure": "name", "test": "lacks"}, "hotel", 1),
        ({"measure": "each", "figure": "name", "test": "before"}, "2030-01-01", 2),
        ({"measure": "count", "test": "at_least"}, 3, 1),
        ({"measure": "total", "figure": "cost", "test": "is"}, "900.30", 0),
    ],
)
def test_each_kind_of_constraint(constraint, limit, broken):
    assert len(list(Constraint(**constraint).breaches(DEAR, limit))) == broken


def test_in_a_chat_it_may_ask_a_question_but_not_offer_what_was_refused(site, mock, visit):
    mock.script(call("propose", items=DEAR), say("Shall I book the Grand Hotel?"), say("Could you spend more?"))
    file = agent_file(mock, refinement=True, constraints=[BUDGET | {"against": "600"}])
    page = visit("operator", f"/workflows/{site.publish(file)}/chat/")
    page.get_by_role("textbox").fill("Plan my trip")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_text("Could you spend more?").first).to_be_visible()
    expect(page.get_by_text("Grand Hotel")).to_have_count(0)
