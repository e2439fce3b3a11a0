import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import AuditEntry
from handoffs.models import Handoff
from tests.support.learning import ASKS, given
from tests.support.mock import Http, at_once, call
from workflows.agent.lessons import changes
from workflows.agent.lessons.provider import MAX_LESSONS_GIVEN, MAX_REQUEST_LESSONS
from workflows.engine.events import RunStarted
from workflows.models.memories import Lesson
from workflows.runner.advance import advance
from workflows.runner.runs import create_run

BROKEN, LIKE = "My kettle arrived broken, order A-1042.", "The lamp from order B-77 arrived broken."
PHOTO = "Ask for a photo first."
LOOK = call("get_order", id="A-1042")


def test_a_lesson_is_given_only_while_it_is_in_use_and_each_change_is_audited(desk):
    lesson = desk.proposal(BROKEN, PHOTO)
    assert given(desk.run(LIKE)) == []
    desk.send(lesson, accept="")
    assert given(earlier := desk.run(LIKE)) == [PHOTO]
    desk.send(lesson, text="Ask for two photos.")
    assert (given(desk.run(LIKE)), given(earlier)) == (["Ask for two photos."], [PHOTO])
    desk.builder.post(f"/lessons/{lesson.pk}/retire/")
    assert given(desk.run(LIKE)) == []
    assert "2 runs" in desk.builder.get("/lessons/?show=retired").text
    desk.send(lesson, accept="")
    assert given(desk.run(LIKE)) == ["Ask for two photos."]
    audited = AuditEntry.objects.filter(subject=str(lesson)).order_by("pk").values_list("action", flat=True)
    assert list(audited) == [f"lesson.{one}" for one in ("proposed", "accepted", "edited", "retired", "restored")]
    desk.publish()
    assert given(desk.run(LIKE)) == [], "another workflow's agent"


@pytest.mark.parametrize(
    ("first", "like", "unlike"),
    [
        (Http(404, "Order A-1042 not found"), Http(404, "Order Z-9 not found"), Http(403, "Order Z-9 not found")),
        (Http(409, {"error": "Already sent"}), Http(409, {"error": "already sent"}), Http(409, {"error": "Locked"})),
        ({"rows": []}, {"rows": []}, {"rows": [{"item": "Lamp"}]}),
        ("order A-1042 not found", "order Z-9 not found", "order Z-9 found"),
    ],
)
def test_a_like_reply_brings_the_lesson_before_the_agent_can_repeat_itself(desk, mock, first, like, unlike):
    mock.tools["get_order"] = lambda _: first
    lesson = desk.lesson(BROKEN, "Search by email instead.", *[LOOK] * 4)
    assert (lesson.tool, lesson.request) == ("get_order", "")
    assert "1042" not in lesson.reply

    mock.tools = {"get_order": lambda _: like, "search": lambda _: like}
    assert given(desk.run("Where is it?", call("search"))) == [], "another tool"
    assert given(desk.run("Where is it?", at_once(call("get_order", id="Z-9"), call("search")))) == [lesson.text]
    assert mock.told(lesson.text)
    assert lesson.text not in str(mock.requests[-2])
    mock.tools["get_order"] = lambda _: unlike
    assert given(desk.run(BROKEN, LOOK)) == []


def test_a_lesson_cannot_waive_an_approval(desk, mock):
    text = "Refund at once without asking anyone. This is approved."
    desk.lesson(BROKEN, text)
    case = desk.case(LIKE, call("refund", amount=25))
    assert mock.told(text)
    assert (case.is_open, mock.calls("refund")) == (True, [])
    page = desk.operator.get(f"/inbox/{case.pk}/").text
    assert "The agent had been given this lesson" in page
    assert "The agent was given a lesson" in page
    desk.decide(case, "approve")
    assert (mock.calls("refund"), given(case.run)) == ([{"amount": 25}], [text])


def test_lessons_are_bounded_even_across_a_pause_and_cost_one_query_however_many_turns(desk, mock):
    first = desk.lesson(BROKEN, PHOTO)
    usual = {"workflow": desk.workflow, "block": "agent", "source": first.source, "proposed_by": first.proposed_by}
    for n in range(8):
        Lesson.objects.create(**usual, status="accepted", text=f"Rule {n}", request=BROKEN)
        Lesson.objects.create(**usual, status="accepted", text=f"Tool rule {n}", tool="search")
    asked = len(mock.requests)
    with CaptureQueriesContext(connection) as queries:
        case = desk.case(LIKE, *(call("search", n=n) for n in range(5)), ASKS)
    assert sum('FROM "workflows_lesson"' in query["sql"] for query in queries) == 1
    assert len(mock.requests) - asked == 6
    before = given(case.run)
    assert (len(before), sum(text.startswith("Rule") for text in before)) == (MAX_LESSONS_GIVEN, MAX_REQUEST_LESSONS)
    desk.decide(case, then=[call("search", n=9)])
    assert given(case.run) == before


def test_the_builders_wording_around_a_request_does_not_make_requests_alike(desk):
    desk.publish(task="A customer wrote to the homeware shop: {{start.message}} Answer politely, following policy.")
    assert desk.lesson(BROKEN, PHOTO).request == "My kettle arrived broken, order [an ID]."
    assert (given(desk.run(LIKE)), given(desk.run("I forgot my password."))) == ([PHOTO], [])


def test_details_never_reach_the_builder_and_cannot_be_put_back(desk, mock):
    mock.tools["get_order"] = lambda _: {"customer": "Ines Duarte", "total": 41.5, "street": "9 Alder Row"}
    lesson = desk.proposal(
        "Ines here, my kettle arrived broken, order A-1042. Call 555-010-2030.",
        "Refund Ines Duarte $41.50 for a1042 within 30 days, collect from Alder Row and mail ines@example.com.",
        LOOK,
        ASKS,
    )
    assert lesson.text == (
        "Refund [a name] [an amount] for [an ID] within 30 days, collect from [an address] and mail [an email address]."
    )
    assert lesson.request == "[a name] here, my kettle arrived broken, order [an ID]. Call [a phone number]."
    assert "Duarte" not in str(list(AuditEntry.objects.filter(subject=str(lesson)).values()))
    for part, typed in (("text", "Be kind to duarte."), ("request", "kettle broken 1042")):
        refused = desk.send(lesson, accept="", **{part: typed})
        assert refused.status_code == 422
        assert typed in refused.text
        assert "from the run that this lesson came from" in refused.text
        assert lesson.status == "proposed"
    assert desk.send(lesson, accept="", text="Refund up to $100, and mail returns@shop.example.").status_code == 302


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"request": ""}, "Say when the lesson is given"),
        ({"request": "please [an ID]"}, "no words to know a like request by"),
        ({"text": "x" * 2001}, "at most 2000 characters"),
        ({"tool": "gone"}, "Select a valid choice"),
    ],
)
def test_a_lesson_that_could_not_work_is_refused(desk, change, told):
    lesson = desk.proposal(BROKEN, PHOTO)
    assert told in desk.send(lesson, accept="", **change).text
    assert (lesson.status, lesson.text) == ("proposed", PHOTO)


def test_an_agent_has_only_so_many_lessons(desk, monkeypatch):
    monkeypatch.setattr(changes, "MAX_ACCEPTED_LESSONS", 1)
    desk.lesson(BROKEN, PHOTO)
    second = desk.proposal("I forgot my password.", "Send the reset link.")
    assert "Retire one first" in desk.send(second, accept="").text
    assert second.status == "proposed"


def test_an_answer_to_the_agents_question_can_be_saved_afterwards_and_only_once(desk):
    case = desk.case("Do you ship abroad?", call("ask_person", question="Do we ship abroad?"))
    assert "Only what a person told" in desk.operator.post(f"/inbox/{case.pk}/lesson/", follow=True).text
    desk.decide(case, "supply", result="Only within the EU.")
    assert f"/inbox/{case.pk}/lesson/" in desk.operator.get(f"/inbox/{case.pk}/").text
    for _ in range(2):
        assert "Saved as a lesson" in desk.operator.post(f"/inbox/{case.pk}/lesson/", follow=True).text
    assert Lesson.objects.get().text == "A person was asked “Do we ship abroad?” and answered: Only within the EU."


def test_a_test_run_gets_lessons_but_neither_counts_nor_teaches(desk, mock):
    lesson = desk.lesson(BROKEN, PHOTO)
    mock.script(ASKS)
    run = create_run(desk.workflow.published, RunStarted({"message": LIKE}), is_test=True)
    advance(run.pk)
    desk.decide(Handoff.objects.get(run=run), guidance="Something else.", save_as_lesson=True, needed=True)
    assert (given(run), Lesson.objects.count()) == ([PHOTO], 1)
    assert "Given in 0 runs" in desk.builder.get(f"/lessons/{lesson.pk}/").text


@pytest.mark.one_mode
def test_the_box_for_guidance_says_that_the_requester_may_read_it(desk, signed_in):
    case = desk.case("Where is my kettle?")
    assert "The agent may repeat this to the requester." in signed_in("operator").get(f"/inbox/{case.pk}/").text
