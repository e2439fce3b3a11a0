"""Asking for a person and talking with one, with the engine in this process so that a test can stand between steps."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from accounts import rates
from handoffs.cases import signals
from handoffs.cases.case import decision_inputs, load_case
from handoffs.decisions.decide import Decision, decide
from handoffs.models import Handoff
from handoffs.summary.bundle import bundle_of
from monitor.run_page.timeline import build_steps
from tests.support.files import block, chain
from tests.support.sharing import share_openly
from workflows.builder import drafts
from workflows.engine import journal, turns
from workflows.graph.file import read_workflow
from workflows.models import Receipt, Run, Webhook
from workflows.runner import recovery, remarks
from workflows.runner.advance import advance
from workflows.runner.runs import ask_to_pause, start_run
from workflows.starts import status, webhooks
from workflows.starts.chats import PERSON_REQUEST
from workflows.starts.status import requester_status

END = block("end", output="Thanks.")
ASK = block("ask", question="INNER question", answer="text")
WAIT = block("wait", amount=1, unit="hours")


class Requester:
    def __init__(self, builder, *blocks, **more):
        workflow = drafts.create_workflow(read_workflow(chain(*blocks, **more)), by=None)
        self.workflow = drafts.publish(workflow.pk, by=None).workflow
        self.address, self.client = f"/chat/{share_openly(workflow, 'chat', builder.user).key}/", Client()
        self.sent = 0

    def send(self, message="", **more):
        self.sent += 1
        fields = {"chat": "c" * 32, "message": message, "once": self.sent, **more}
        return self.client.post(self.address, fields).content.decode()

    def ask(self):
        return self.send(person="yes")

    def page(self):
        return self.client.get(self.address).content.decode()


@pytest.fixture
def chat(builder):
    return lambda *blocks, **more: Requester(builder, *blocks, **more)


@pytest.fixture
def operator(signed_in):
    return signed_in("operator")


def work():
    while run := Run.objects.filter(status="queued").exclude(due_at=None).first():
        advance(run.pk)


def open_case():
    work()
    return Handoff.objects.get(status="open")


def close(action, **more):
    decide(open_case(), Decision(action=action, **more), None)


def write(operator, case, words, once=""):
    return operator.post(f"/inbox/{case.pk}/talk/", {"words": words, "once": once})


def let_time_pass():
    Run.objects.filter(waits_for="time").update(due_at=timezone.now())
    recovery.sweep()
    work()


def with_parts(chat, inner, count=3):
    requester = chat(
        block("each", "for_each", items="{{start.list}}", at_once=1),
        beside=[inner, block("row", "end", output="{{each.item}}"), block("end", output="{{each.count}}")],
        links=[("each", "each", inner["id"]), (inner["id"], "next", "row"), ("each", "done", "end")],
    )
    return requester, start_run(requester.workflow, {"list": list(range(count))}, by=None)


def test_asking_twice_before_any_message_makes_one_case_and_the_operator_can_end_the_turn(chat, operator):
    requester = chat(END)
    assert "Getting a person" in requester.ask()
    requester.ask()
    case = open_case()
    requester.ask()
    assert (case.kind, Handoff.objects.count(), Run.objects.count()) == ("asked", 1, 1)
    assert load_case(case).requester_asked

    write(operator, case, "How can <i>I</i> help?", once="a")
    write(operator, case, "How can <i>I</i> help?", once="a")
    requester.send("My kettle broke")
    said = ['The operator said to the requester: "How can <i>I</i> help?"', 'The requester said: "My kettle broke"']
    assert bundle_of(load_case(case))["messages"] == [{"role": "user", "content": "\n\n".join(said)}]
    assert Handoff.objects.count() == 1
    assert "My kettle broke" in operator.get(f"/inbox/{case.pk}/").content.decode()

    close("finish", output="A new one is on its way.", guidance="SECRET")
    page = requester.page()
    assert page.index("How can &lt;i&gt;I") < page.index("My kettle broke") < page.index("A new one is on its way.")
    assert not any(word in page for word in ("SECRET", operator.user.name, "Thanks."))
    case.refresh_from_db()
    assert ("Their answer", "A new one is on its way.") in decision_inputs(case)
    assert bundle_of(load_case(case))["messages"][0]["content"] == "\n\n".join(said)
    steps = build_steps(journal.read(case.run_id), case.run.version.file)
    assert [step.shown for step in steps if step.kind == "said"] == ["How can <i>I</i> help?", "My kettle broke"]
    assert "closed first" in write(operator, case, "One more thing").content.decode()
    assert "One more thing" not in requester.page()

    requester.ask()
    assert open_case().run_id != case.run_id


@pytest.mark.parametrize("decision", [{"action": "finish", "output": "Yes"}, {"action": "cancel"}])
def test_asking_joins_an_open_case_and_later_turns_are_told_what_was_said(chat, operator, decision):
    requester, heard = chat(ASK, END), []
    requester.send("Hello")
    case = open_case()

    def listen(handoff, **_):
        heard.append(handoff.pk)

    signals.requester_wrote.connect(listen)
    requester.ask()
    requester.ask()
    write(operator, case, "I am here")
    signals.requester_wrote.disconnect(listen)
    assert heard == [case.pk]
    close(**decision)
    work()
    assert Handoff.objects.count() == 1
    assert "INNER" not in requester.send("Next")
    assert turns.earlier_turns(Run.objects.latest("pk"))[0].request.split("\n\n") == [
        "Hello",
        f'The requester said: "{PERSON_REQUEST}"',
        'The operator said to the requester: "I am here"',
    ]


def test_a_message_that_loses_the_race_with_the_decision_is_heard_or_begins_the_next_turn(chat):
    requester = chat(ASK, END)
    requester.send("Hello")
    close("finish", output="Yes")
    requester.send("Just after")
    work()
    first = Run.objects.get()
    assert (first.output, [one.text for one in journal.fold(journal.read(first.pk)).said]) == (
        "Thanks.",
        ["Just after"],
    )
    assert not remarks.post_remark(first.pk, "Too late", by=None, key="late")
    requester.send("Too late")
    assert Receipt.objects.latest("pk").message == "Too late"


def test_a_takeover_keeps_a_decision_that_the_run_has_not_yet_acted_on(chat):
    requester = chat(ASK, block("end", output="{{ask.answer}}"))
    requester.send("Hello")
    close("finish", output="Blue")
    requester.ask()
    close("resume", guidance="SECRET")
    work()
    assert (Run.objects.get().output, Handoff.objects.count()) == ("Blue", 2)


def test_a_run_asleep_on_a_timer_pauses_at_once_and_keeps_its_time(chat):
    requester = chat(WAIT, END)
    requester.send("Hello")
    work()
    wakes_at = Run.objects.get().due_at
    requester.ask()
    assert Handoff.objects.get().is_open
    let_time_pass()
    close("resume")
    assert Run.objects.values_list("waits_for", "due_at").get() == ("time", wakes_at)
    let_time_pass()
    assert Run.objects.get().output == "Thanks."


@pytest.mark.parametrize(("decision", "output"), [({"action": "resume"}, 3), ({"action": "finish", "output": 0}, 0)])
def test_a_run_pauses_once_its_parts_are_at_rest_and_holds_them(chat, decision, output):
    _, run = with_parts(chat, WAIT)
    advance(run.pk)
    ask_to_pause(run.pk, "Checking.", "Ada")
    assert not Handoff.objects.exists()
    assert open_case().run_id == run.pk
    assert set(run.children.values_list("status", "due_at")) == {("queued", None)}
    close(**decision)
    work()
    let_time_pass()
    run.refresh_from_db()
    assert run.output == output
    assert set(run.children.values_list("status", flat=True)) == {"succeeded" if output else "cancelled"}


def test_a_run_whose_last_part_ended_during_its_pause_wakes_when_handed_back(chat):
    _, run = with_parts(chat, ASK, count=1)
    part = open_case()
    ask_to_pause(run.pk, "Checking.", "Ada")
    decide(part, Decision(action="cancel"), None)
    close("resume")
    work()
    assert Run.objects.get(pk=run.pk).output == 1


def test_messages_to_a_person_have_limits_and_a_refused_one_stays_in_the_box(chat, operator, monkeypatch):
    requester = chat(END)
    requester.ask()
    case = open_case()
    assert "at most 4,000 characters" in (page := requester.send("x" * 4001)) and "x" * 4001 in page
    assert "Write a message first" in write(operator, case, " ").content.decode()
    monkeypatch.setattr(rates, "PER_CHAT", rates.Rate(2, 60, "messages a minute to a person"))
    assert ["The limit is 2" in requester.send("Hello?") for _ in range(3)] == [False, False, True]
    monkeypatch.setattr(remarks, "MAX_REMARKS", 2)
    assert ["at most 2" in write(operator, case, "Hi").content.decode() for _ in range(3)] == [False, False, True]


def test_the_conversation_is_only_for_those_who_may_see_the_case(chat, operator):
    chat(END).ask()
    case = open_case()
    mark = operator.get(f"/inbox/{case.pk}/talk/").context["mark"]
    assert operator.get(f"/inbox/{case.pk}/talk/?seen={mark}").status_code == 204
    Handoff.objects.update(is_limited=True)
    assert (operator.get(f"/inbox/{case.pk}/talk/").status_code, write(operator, case, "Hi").status_code) == (404, 404)


@pytest.mark.parametrize(
    ("minutes", "words"),
    [
        (18, "Sam has it. Look again within about 20 minutes! Thanks."),
        (-1, f"Sam has it. Thanks. {status.LATE}"),
        (None, f"Sam has it. Thanks. {status.UNKNOWN}"),
    ],
)
def test_the_builders_wording_promises_a_time_only_while_it_can_be_kept(chat, builder, client, minutes, words):
    requester = chat(block("start", with_person="Sam has it. Look again [when]! Thanks."), ASK, END)
    receipt = webhooks.start_from_webhook(Webhook.objects.create(workflow=requester.workflow), {"message": "Hi"}, "")
    work()
    Run.objects.update(expected_at=minutes and timezone.now() + timedelta(minutes=minutes))
    status = client.get(f"/api/v1/requests/{receipt.key}").json()
    assert (status["message"], bool(status["expected_at"])) == (words, bool(minutes))
    assert words.split("! ")[-1] in client.get(f"/request/{receipt.key}/").content.decode()


def test_a_run_with_parts_is_expected_with_its_last_case_and_is_late_with_its_first(chat):
    _, run = with_parts(chat, ASK, count=2)
    work()

    def words(*hours):
        for part, ahead in zip(run.children.all(), hours, strict=True):
            Run.objects.filter(pk=part.pk).update(expected_at=ahead and timezone.now() + timedelta(hours=ahead))
        return requester_status(Run.objects.get(pk=run.pk)).words

    assert words(1, 5).endswith("within about 5 hours.")
    assert words(-1, 5).endswith(status.LATE)
    assert words(1, None).endswith(status.UNKNOWN)


@pytest.mark.one_mode
@given(
    st.lists(st.sampled_from(["[when]", "[", "when]", ".", "。", " ", "\n", "Soon"])), st.none() | st.integers(-9, 0)
)
def test_no_wording_promises_a_time_that_is_unknown_or_past(pieces, seconds):
    assert "[when]" not in status.honest_wording(
        "".join(pieces), None if seconds is None else timedelta(seconds=seconds)
    )


def test_only_its_requester_rates_an_answer_and_may_change_their_mind(chat, client):
    requester = chat(END)
    requester.send("Hello")
    address = f"/request/{Receipt.objects.get().key}/rating/?helpful="

    def after(who, rating):
        who.post(address + rating)
        return Receipt.objects.get().was_helpful

    assert after(requester.client, "yes") is None
    work()
    assert [after(requester.client, rating) for rating in ("maybe", "yes", "no")] == [None, True, False]
    assert after(client, "yes") is False
