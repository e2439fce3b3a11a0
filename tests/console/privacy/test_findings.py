"""What is found by its contents: whose it is, and that nothing of someone else's goes unless it is chosen."""

import json
import zlib

import pytest

from accounts import audit
from accounts.models import AuditValues, User
from accounts.tokens import issue_token
from console.privacy.erasure import erase_reviewed, erase_subject, review_erasure
from console.privacy.subjects import DataSubject
from handoffs.case_page.notes import add_note
from handoffs.models.handoff import Note
from monitor.learning.history import add_history
from monitor.models import HistoryFile, RecordedRun, StoredScore
from tests.console.privacy.test_erasure import holding
from tests.support.files import block
from tests.support.teams import open_case, published, started
from workflows.models import Chat, Receipt, Row, Run, Via, requesters
from workflows.resources.knowledge.changes import add_document, create_collection
from workflows.resources.tables.changes import create_table
from workflows.starts.schedules import set_schedule
from workflows.starts.timing import Timing

pytestmark = pytest.mark.one_mode
EMAIL = "ann@heron.example"
ANN = DataSubject(words=EMAIL)


@pytest.fixture
def admin(transactional_db):
    return User.objects.create(name="Owner", role="admin")


@pytest.fixture
def desk(admin):
    return published(block("end", output="Done"))


def sent(workflow, requester="", **given):
    return started(workflow, {"message": "Hello"} | given, via=Via.FORM, requester=requester)


def listed(subject):
    return {finding.key: finding.is_theirs for finding in review_erasure(subject).findings}


def recorded(name, said):
    line = json.dumps({"id": name, "messages": [{"role": "user", "content": said}]})
    return RecordedRun(digest=name, name=name, packed_line=zlib.compress(line.encode()))


def writing(do, **values):
    cells = [{"column": column, "value": value} for column, value in values.items()]
    parts = {"match": cells[:1], "change": cells[1:]} if do == "update" else {"change": cells}
    return published(block("table", do=do, table="Notes", **parts), block("end", output="Done"))


def test_an_address_takes_only_the_requests_that_give_it_as_their_own(admin, desk):
    staff = requesters.from_account(admin)
    sent(desk, "browser ann", email=EMAIL.upper()), sent(desk, "browser ann"), sent(desk, f"id {EMAIL.title()}")
    sent(desk, staff, email=EMAIL), sent(desk, "browser shared", your_email=EMAIL)
    sent(desk, customer={"emailAddress": f"Ann <{EMAIL}>"})
    mentioning = [sent(desk, "browser bo", message=f"Ask {EMAIL}"), sent(desk, "browser cy", friends_email=EMAIL)]
    others = [sent(desk, staff), sent(desk, "browser shared", email="di@x.com"), sent(desk, email=f"jo{EMAIL}")]
    assert {key for key, is_theirs in listed(ANN).items() if not is_theirs} == {f"run-{run.pk}" for run in mentioning}
    assert erase_subject(ANN, by=admin)["runs"] == 6
    assert set(Run.objects.all()) == {*mentioning, *others}


def test_erasing_someone_who_mentions_her_leaves_what_is_hers(admin, desk):
    hers, _ = sent(desk, "browser ann", email=EMAIL), sent(desk, "browser bo", message=f"Ask {EMAIL}")
    audit.record(None, "audit.exported", "the audit log", search=EMAIL)
    for words in ("", EMAIL):
        assert not any(listed(DataSubject("browser bo", words=words)).values())
    erase_subject(DataSubject("browser bo", words=EMAIL), by=admin)
    assert list(Run.objects.all()) == [hers] and AuditValues.objects.exists()


def test_a_visitor_who_is_picked_by_the_address_they_wrote_takes_its_history_along(admin, desk):
    sent(desk, "browser ann", message=f"I am {EMAIL}")
    add_history(desk, "Quillfeather.jsonl", [recorded("hers", f"It is {EMAIL.upper()}")], by=admin)
    add_history(desk, "all.jsonl", [recorded("bos", f"I am bo@x.com, a friend of {EMAIL}")], by=admin)
    assert erase_subject(DataSubject("browser ann", words=EMAIL), by=admin)["recordings"] == 1
    assert (RecordedRun.objects.get().name, HistoryFile.objects.get().name) == ("bos", "all.jsonl")
    assert holding("Quillfeather") == {}


@pytest.mark.parametrize(
    ("known", "hers", "another"),
    [
        ("100234", "My customer number is 100234", "Where is order 100234?"),
        ("100234", '{"customerId": "100234"}', "I paid 100234"),
        ("003xx04TmiQ", "I am 003xx04TmiQ", "I am 003xx04Tmiq"),
        ("C-7001", f"I am C-7001, {EMAIL}", "I am bo@x.com, and C-7001 referred me"),
    ],
)
def test_history_that_only_seems_to_have_their_id_is_listed_and_stays(admin, desk, known, hers, another):
    sent(desk, f"id {known}", email=EMAIL)
    add_history(desk, "all.jsonl", [recorded("hers", hers), recorded("another", another)], by=admin)
    assert sorted(listed(DataSubject(f"id {known}")).values()) == [False, True]
    erase_subject(DataSubject(f"id {known}"), by=admin)
    assert RecordedRun.objects.get().name == "another"


def test_someone_elses_row_that_names_her_stays_once_her_own_is_gone(admin):
    create_table("Notes", ["who", "what"], by=admin, rows=[["bo@x.com", EMAIL]])
    sent(writing("add", who="{{start.email}}", what="{{start.message}}"), "browser ann", email=EMAIL)
    bos, hers = Row.objects.order_by("pk")
    hers.delete()
    assert listed(ANN)[f"row-{bos.pk}"] is False


def test_one_turn_is_erased_with_its_conversation_and_the_review_says_so(admin, desk, signed_in):
    turns, other = [sent(desk), sent(desk)], sent(desk)
    for key, runs in (("one", turns), ("other", [other])):
        chat = Chat.objects.create(workflow=desk, requester="", key=key, title="Hello")
        Receipt.objects.bulk_create(Receipt(run=run, chat=chat) for run in runs)
    client, address = signed_in("admin"), f"/privacy/erase/?run={turns[0].pk}"
    assert "A conversation is erased as a whole" in client.get(address).text
    client.post(address)
    assert (list(Run.objects.all()), Chat.objects.get().key) == ([other], "other")


def test_a_row_goes_only_if_their_run_surely_added_it(admin):
    table = create_table("Notes", ["who", "what"], by=admin, rows=[["kettle", "9"], ["lamp", "9"]])
    add, what = writing("add", who="{{start.who}}", what="{{start.message}}"), table.columns[1]["key"]
    sent(writing("update", who="kettle", what="8"), "id C-7001")
    for who, message in (("Ann", "Leaks"), ("C-7001", "Late"), ("", "Yes")):
        sent(add, "id C-7001", who=who, message=message)
    sent(add, "id C-7002", who="", message="Yes"), sent(add, "id C-7002", who="Bo", message="Leaks")
    kettle, lamp, leaks, late, yes, bos_yes, bos = Row.objects.order_by("pk")
    Row.objects.filter(pk=late.pk).update(cells=late.cells | {what: "Settled"})
    expected = {kettle: False, leaks: True, late: True, yes: False, bos_yes: False}
    assert listed(DataSubject("id C-7001")) == {f"row-{row.pk}": is_theirs for row, is_theirs in expected.items()}
    assert erase_subject(DataSubject("id C-7001"), by=admin)["rows"] == 2
    assert list(Row.objects.order_by("pk")) == [kettle, lamp, yes, bos_yes, bos]


def test_a_ticked_request_shows_what_it_made_before_anything_is_erased(admin, signed_in):
    create_table("Notes", ["what"], by=admin)
    run, client = sent(writing("add", what="A zeppelin"), message=f"I am {EMAIL}"), signed_in("admin")
    address, keys = f"/privacy/erase/?words={EMAIL}", [f"run-{run.pk}"]
    page = client.post(address, {"shown": keys, "erase": keys})
    assert "Nothing is erased yet" in page.text and Run.objects.exists()
    keys.append(f"row-{Row.objects.get().pk}")
    assert page.context["going"] == set(keys)
    client.post(address, {"shown": keys, "erase": keys})
    assert not (Run.objects.exists() or Row.objects.exists())


def test_whatever_else_holds_the_address_is_listed_and_goes_when_chosen(admin):
    workflow = published(block("ask", question=f"Is it {EMAIL}?", answer="text"), block("end", output="{{ask.answer}}"))
    add_note(open_case(started(other := published())), f"Like {EMAIL}", admin)
    add_document(create_collection("Letters", by=admin), "Quillfeather.txt", f"From {EMAIL}".encode(), by=admin)
    set_schedule(other, Timing(), {"message": f"Remind {EMAIL}"}, admin)
    create_table(f"For {EMAIL}", ["what"], by=admin).delete()
    score = StoredScore.objects.create(content={"weights": {"marks": {"said:dear ann": [1, 1], "said:dear": [1, 1]}}})
    found = listed(ANN)
    kinds = {key.partition("-")[0]: is_theirs for key, is_theirs in found.items()}
    assert kinds == {"audit": True, "score": True} | dict.fromkeys(("workflow", "note", "document", "schedule"), False)
    erase_reviewed(review_erasure(ANN, dict.fromkeys(found, True)), by=admin)
    assert holding(EMAIL) == holding("Quillfeather") == {} and Run.objects.exists() and not Note.objects.exists()
    workflow.refresh_from_db(), score.refresh_from_db()
    assert workflow.published.file.block["ask"].settings["question"] == "Is it [erased]?"
    assert list(score.content["weights"]["marks"]) == ["said:dear"]


def test_what_cannot_be_erased_is_said_to_stay(admin, signed_in):
    create_table(f"For {EMAIL}", ["what"], by=admin)
    erase_subject(ANN, by=admin)
    client = signed_in("admin")
    assert "Nobody matches" not in client.get("/privacy/", {"q": EMAIL}).text
    assert "Cannot be erased from here" in client.get("/privacy/erase/", {"words": EMAIL}).text


def test_the_api_finds_by_email_and_takes_choices(admin, desk, client):
    def send(**body):
        headers = {"Authorization": f"Bearer {issue_token(admin, 'Test')}"}
        return client.post("/api/v1/erasures", {"email": EMAIL.upper()} | body, "application/json", headers=headers)

    hers, bos = sent(desk, email=EMAIL), sent(desk, message=f"Ask {EMAIL}")
    preview = send(preview=True).json()
    keys = [f"run-{bos.pk}", f"request-{hers.pk}"]
    assert [(one["key"], one["erased"]) for one in preview["findings"]] == [(keys[0], False), (keys[1], True)]
    assert (preview["runs"], preview["left"], preview["findings"][0]["excerpt"]) == (1, 1, f"Ask {EMAIL}")
    for body in ({"email": "ann"}, {"run": 1}, {"erase": ["row-1"]}, {"erase": keys, "keep": keys}):
        assert send(**body).status_code == 422, body
    assert send(erase=keys[:1], keep=keys[1:]).json()["runs"] == 1 and list(Run.objects.all()) == [hers]
