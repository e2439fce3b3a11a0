from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import Team
from handoffs.cases.case import load_case
from handoffs.learning.similar import find_similar_cases
from handoffs.models import Handoff
from handoffs.models.handoff import Situation
from tests.support.mock import Http, call

BROKEN = "My kettle arrived broken, order A-1042."


def similar(desk, case):
    return find_similar_cases(case, load_case(case), desk.operator.user)


def test_the_three_most_alike_are_shown_with_their_decisions(desk):
    closest = desk.decide(desk.case(BROKEN), guidance="Ask for a <b>photo</b>.", needed=True)
    others = [desk.decide(desk.case(f"The {thing} in my order arrived broken.")) for thing in ("lamp", "rug", "pot")]
    desk.decide(desk.case("I forgot my password."))
    desk.decide(desk.case(BROKEN, call("refund", amount=5)), "approve")
    desk.case(BROKEN)
    new = desk.case("Kettle arrived broken! Order Z-1.")
    assert similar(desk, new) == [closest, others[2], others[1]]
    page = desk.operator.get(f"/inbox/{new.pk}/").text.partition("Similar past cases")[2]
    for words in ("operator1 let it go on", "Ask for a &lt;b&gt;photo", "a person was needed", "Finished"):
        assert words in page
    assert similar(desk, desk.case("Cancel my subscription.")) == []
    desk.publish()
    assert similar(desk, desk.case(BROKEN)) == []


def test_the_same_error_makes_cases_alike_whatever_was_asked(desk, mock):
    def stuck(message, reply):
        mock.tools["get_order"] = lambda _: reply
        return desk.case(message, *[call("get_order")] * 4)

    past = desk.decide(stuck(BROKEN, Http(404, "No order A-1042")))
    assert similar(desk, stuck("Where is my parcel?", Http(404, "No order B-7"))) == [past]
    assert similar(desk, stuck(BROKEN, Http(401, "The key has expired"))) == []


def test_a_limited_case_is_shown_only_to_its_team(desk):
    past, team = desk.decide(desk.case(BROKEN)), Team.objects.create(name="Legal")
    Handoff.objects.filter(pk=past.pk).update(team=team, is_limited=True)
    new = desk.case(BROKEN)
    assert similar(desk, new) == []
    team.members.add(desk.operator.user)
    assert similar(desk, new) == [past]


def test_it_takes_three_queries_that_read_no_whole_table(desk):
    past, new = desk.decide(desk.case(BROKEN)), desk.case(BROKEN)
    like = {"cause": past.situation.cause, "request_terms": past.situation.request_terms}
    usual = {"run": past.run, "workflow": desk.workflow, "status": "decided", "action": "resume"}
    many = Handoff.objects.bulk_create(Handoff(seq=100 + n, **usual) for n in range(3000))
    Situation.objects.bulk_create(Situation(handoff=one, **like) for one in many)
    case = load_case(new)
    with CaptureQueriesContext(connection) as queries:
        assert find_similar_cases(new, case, desk.operator.user) == many[:-4:-1]
    assert len(queries) == 3
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
        cursor.execute(f"EXPLAIN {'QUERY PLAN' * (connection.vendor == 'sqlite')} {queries[0]['sql']}")
        plan = str(cursor.fetchall())
    assert not any(slow in plan for slow in ("TEMP B-TREE", "Sort", "SCAN U0", "Seq Scan on handoffs")), plan
