"""What is said and taught on a limited case stays with its team."""

import pytest

from handoffs.decisions.decide import Decision, decide
from handoffs.inbox import triage
from handoffs.models import Handoff
from tests.support.files import block
from tests.support.learning import HelpDesk
from tests.support.teams import ask, open_case, published, rule, started, team_of, work
from workflows.models import Chat, Receipt, Via


def in_a_chat(workflow, given=None):
    run = started(workflow, given, via=Via.CHAT)
    Receipt.objects.create(run=run, chat=Chat.objects.create(workflow=workflow, requester="o", key="k"), message="Hi")
    return run


def write(client, case, words):
    return client.post(f"/inbox/{case.pk}/talk/", {"words": words})


def limit(case, team, signed_in):
    triage.reassign(case, signed_in("admin").user, team=team, is_limited=True)


def pages_of(client, case):
    return "".join(client.get(f"/inbox/{case.pk}/{part}").text for part in ("", "talk/", "bundle.json"))


def test_talk_on_a_limited_case_is_not_on_an_earlier_case_of_its_run(signed_in):
    member, outsider = signed_in("operator"), signed_in("operator")
    run = in_a_chat(published(ask("one"), ask("two"), block("end", output="Done")))
    first = open_case(run)
    decide(first, Decision(action="finish", output="Yes"), outsider.user)
    work()
    limit(second := open_case(run), team_of("Payroll", member), signed_in)
    write(member, second, "Zebracorn")
    assert "Zebracorn" in pages_of(member, first)
    assert "Zebracorn" not in pages_of(outsider, first)
    assert "limited to another team" in outsider.get(f"/inbox/{first.pk}/").text


def test_nor_on_the_case_or_in_the_steps_of_another_item(signed_in):
    member, outsider = signed_in("operator"), signed_in("operator")
    workflow = published(
        block("each", "for_each", items="{{start.list}}"),
        beside=[ask(question="Right?"), block("row", "end", output="Row"), block("end", output="Done")],
        links=[("each", "each", "ask"), ("ask", "next", "row"), ("each", "done", "end")],
    )
    run = in_a_chat(workflow, {"list": [1, 2]})
    limited, other = Handoff.objects.order_by("pk")
    limit(limited, team_of("Payroll", member), signed_in)
    write(member, limited, "Zebracorn")
    assert "Zebracorn" not in pages_of(outsider, other)
    assert "was not sent" in write(outsider, other, "Hello").text
    assert run.remarks.count() == 1

    for case in (other, limited):
        decide(case, Decision(action="finish", output="Yes"), member.user)
    heard = [case.run.entries.filter(type="said").count() for case in (other, limited)]
    assert heard == [0, 1]


@pytest.fixture
def desk(transactional_db, mock, settings, signed_in):
    return HelpDesk(mock, settings, signed_in)


def test_a_lesson_from_a_limited_case_is_its_teams_until_one_of_them_accepts_it(desk, signed_in):
    outsider = signed_in("builder")
    rule(team_of("Payroll", desk.operator, desk.builder), limited=True)
    lesson = desk.proposal("my wages were garnished wrongly", "Ask for the payslip first.")
    address = f"/lessons/{lesson.pk}/"

    listed = outsider.get("/lessons/?show=proposed")
    assert "garnished" not in listed.text
    assert [count for _, _, count in listed.context["tabs"]] == [0, 0, 0]
    replies = outsider.get(address), outsider.post(address, {"text": "x"}), outsider.post(f"{address}retire/")
    assert [reply.status_code for reply in replies] == [404] * 3
    assert "every builder can read" in desk.builder.get(address).text

    desk.builder.post(f"{address}retire/")
    assert outsider.get(address).status_code == 404
    desk.send(lesson, accept="")
    assert "payslip" in outsider.get(address).text

    desk.run("my wages were garnished wrongly")
    outsider.post(f"{address}retire/")
    assert outsider.get(address).status_code == 200, "whoever retires a lesson that was in use can restore it"
