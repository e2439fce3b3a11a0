import pytest

from accounts.models import AuditEntry
from accounts.tokens import issue_token
from console.audit.sentences import describe_entry
from console.privacy.erasure import erase_subject, review_erasure
from console.privacy.subjects import DataSubject, search_subjects
from tests.support.files import agent_file
from tests.support.lived_in import REFUND, Shop, all_rows
from tests.support.mock import call
from tests.support.waiting import eventually
from workflows.builder.trials.cases import delete_case
from workflows.models import Run, SavedCase, Upload
from workflows.resources.uploads import store_upload


@pytest.fixture
def shop(transactional_db):
    return Shop()


def holding(words):
    found = {table: [row for row in rows if words.lower() in row.lower()] for table, rows in all_rows().items()}
    return {table: rows for table, rows in found.items() if rows}


def test_nothing_of_theirs_is_left_in_any_table_and_all_of_another_is(shop):
    shop.serve("C-100001", "Quillfeather")
    shop.serve("C-1000012", "Thistlewood")
    shop.chat("C-100001", REFUND)
    others, preview = holding("Thistlewood"), review_erasure(DataSubject("id C-100001")).counts()
    assert len(holding("Quillfeather")) >= 10
    kinds = ("unfinished", "notes", "chats", "files", "memories", "lessons", "test_cases", "recordings")
    assert preview == {"runs": 8, "cases": 3, **dict.fromkeys(kinds, 1), "rows": 0, "workflows": 0, "others": 0}
    assert erase_subject(DataSubject("id C-100001"), by=shop.admin) == preview
    assert holding("Quillfeather") == holding("C-100001'") == {} and holding("Thistlewood") == others
    told = describe_entry(AuditEntry.objects.latest("pk"))
    assert (told.who, told.did) == ("Owner", "erased the data of a requester") and "Runs: 8" in told.details
    assert not any(review_erasure(DataSubject("id C-100001")).counts().values())


def test_the_audit_log_keeps_no_name_of_a_file_that_was_opened(shop, signed_in):
    upload = store_upload("Quillfeather.txt", b"Signed")
    run = shop.send_papers("C-100001", upload)
    assert signed_in("admin").get(f"/files/{upload.key.hex}/").status_code == 200
    assert describe_entry(AuditEntry.objects.latest("pk")).did == f"looked at file {upload.pk} of run {run.pk}"
    erase_subject(DataSubject("id C-100001"), by=shop.admin)
    assert holding("Quillfeather") == {}


def test_the_tries_of_a_test_case_that_was_deleted_are_found(shop):
    shop.serve("C-100001", "Quillfeather")
    delete_case(SavedCase.objects.get(), by=shop.admin)
    erase_subject(DataSubject("id C-100001"), by=shop.admin)
    assert holding("Quillfeather") == {}


def test_a_request_of_nobody_known_goes_alone_and_a_shared_file_stays(shop):
    own, shared = store_upload("own.txt", b"1"), store_upload("shared.txt", b"2")
    first, second = shop.send_papers("", own, shared), shop.send_papers("", shared)
    erase_subject(DataSubject.of_run(first.children.first()), by=shop.admin)
    assert list(Run.objects.filter(parent=None)) == [second] and list(Upload.objects.all()) == [shared]


def test_a_requester_is_found_by_id_run_or_words(shop):
    first, _ = shop.serve("C-100001", "Quillfeather")
    for wanted in ("c-100001", "ID C-100001", f"run {first.pk}", "kettle arrived", "I am quillfeather"):
        assert [one.whose for one in search_subjects(wanted)] == [DataSubject("id C-100001")], wanted
    assert search_subjects("%%%") == search_subjects("9" * 30) == []


def test_the_api_previews_erases_and_refuses_what_names_nobody(shop, client):
    def send(**body):
        headers = {"Authorization": f"Bearer {issue_token(shop.admin, 'Test')}"}
        return client.post("/api/v1/erasures", body, "application/json", headers=headers)

    shop.chat("17", REFUND)
    nobodys = shop.send_papers("")
    for body in ({}, {"requester_id": " "}, {"requester_id": "17", "run": 1}, {"run": True}, {"run": 10**30}):
        assert send(**body).status_code == 422, body
    assert send(run=nobodys.pk + 1).status_code == 404
    assert send(requester_id=17, preview=True).json()["runs"] == send(requester_id="17").json()["runs"] == 1
    assert list(Run.objects.all()) == [nobodys]


@pytest.mark.real_processes
def test_a_run_that_is_erased_while_a_worker_has_it_takes_no_further_step(site, mock):
    def slow(_):
        mock.released.wait(60)
        return call("add_note", text="Too late")

    mock.script(slow, call("ask_person", question="Well?"))
    workflow = site.publish(agent_file(mock))
    run = site.start(workflow)
    eventually(lambda: mock.requests, "the model's turn")
    assert site.api("POST", "/erasures", {"run": run.id})["unfinished"] == 1
    mock.released.set()
    assert site.start(workflow).case("asked")
    assert site.send("GET", f"/runs/{run.id}")[0] == 404 and not mock.calls("add_note")
