from datetime import timedelta

import pytest
from django.utils import timezone

from accounts import audit
from accounts.models import AuditEntry, AuditValues
from console.audit.sentences import describe_entry
from console.privacy import retention
from console.privacy.erasure import erase_subject
from console.privacy.subjects import DataSubject
from handoffs.models import Handoff
from handoffs.models.retention import Retention
from tests.support.lived_in import REFUND, Shop
from tests.support.teams import open_case
from workflows.lib.result import ReplyFile, Result
from workflows.models import Chat, Preference, Run, SavedCase, Upload
from workflows.models.memories import Lesson
from workflows.resources.uploads import store_reply_files, store_upload

STATUS = "What is the status of my order A-1001?"


@pytest.fixture
def shop(transactional_db):
    return Shop()


def let_pass(days):
    then = timezone.now() - timedelta(days=days)
    Run.objects.update(created_at=then)
    Run.objects.exclude(ended_at=None).update(ended_at=then)
    Upload.objects.update(created_at=then)


def keep_for(days, shop):
    retention.set_retention(days, by=shop.admin)
    Retention.objects.update(next_at=timezone.now())
    while Retention.objects.filter(next_at__lte=timezone.now()).exists():
        retention.apply_retention()


def test_nothing_is_removed_until_an_admin_says_so_nor_before_its_time(shop):
    shop.chat("a", STATUS)
    let_pass(29)
    retention.apply_retention()
    keep_for(30, shop)
    assert Run.objects.count() == 1
    keep_for(None, shop)
    assert retention.days_kept() is None
    assert describe_entry(AuditEntry.objects.latest("pk")).details == ["From 30 days to for ever"]


def test_old_runs_go_in_batches_but_no_unfinished_one_and_no_part_of_a_living_chat(shop, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 1)
    shared = store_upload("shared.txt", b"1")
    shop.chat("gone", STATUS), shop.chat("gone", STATUS)
    shop.answer_all(shop.send_papers("gone", store_upload("old.txt", b"2"), shared))
    half_done = shop.send_papers("half", shared, shared)
    shop.decide(open_case(half_done.children.first()), "finish", output="Right")
    shop.chat("waiting", STATUS), shop.chat("waiting", REFUND), shop.chat("back", STATUS)
    let_pass(31)
    shop.chat("back", STATUS)
    staying = set(Run.objects.exclude(requester="id gone"))
    keep_for(30, shop)
    assert set(Run.objects.all()) == staying and list(Upload.objects.all()) == [shared]
    assert {chat.requester for chat in Chat.objects.all()} == {"id waiting", "id back"}
    told = describe_entry(AuditEntry.objects.get(action="retention.applied"))
    assert (told.did, told.details) == ("removed runs that ended over 30 days ago", ["Runs: 5"])


def test_lessons_in_use_and_test_cases_outlive_their_runs_and_can_still_be_erased(shop, signed_in):
    shop.serve("C-100001", "Quillfeather")
    let_pass(31)
    keep_for(30, shop)
    lesson, case, builder = Lesson.objects.get(), SavedCase.objects.get(), signed_in("builder")
    assert list(Run.objects.filter(parent=None)) == [case.rerun] and Upload.objects.exists()
    assert lesson.source is case.source is None and not Preference.objects.exists()
    assert builder.post(f"/lessons/{lesson.pk}/retire/").status_code == 302
    assert builder.post(f"/lessons/{lesson.pk}/", {"text": "Be kind", "request": "A broken kettle"}).status_code == 302
    for page in (f"/lessons/{lesson.pk}/", f"/workflows/{shop.papers.pk}/cases/"):
        assert builder.get(page).status_code == 200
    erase_subject(DataSubject("id C-100001"), by=shop.admin)
    assert not (Run.objects.exists() or SavedCase.objects.exists() or Upload.objects.exists())


def test_the_page_refuses_a_bad_number_and_asks_before_anything_would_go(shop, signed_in):
    admin = signed_in("admin")
    shop.chat("a", STATUS)
    let_pass(31)
    for days in ("0", "-1", "1.5", "soon", "9" * 30):
        assert "Give a whole number" in admin.post("/privacy/", {"days": days}).text
    assert "1 run ended more than 30 days ago" in admin.post("/privacy/", {"days": "30"}).text
    assert retention.days_kept() is None
    admin.post("/privacy/", {"days": "30", "confirmed": "30"})
    assert retention.days_kept() == 30


def test_personal_values_in_the_audit_log_go_with_their_case_or_at_the_same_age(shop, monkeypatch):
    run = shop.chat("a", REFUND)
    case = open_case(run)
    shop.decide(case, "cancel")
    audit.record(None, "handoff.looked_up", case, tool="find", arguments="of an old run")
    audit.record(None, "audit.exported", "the audit log", search="young")
    with monkeypatch.context() as patch:
        then = timezone.now() - timedelta(days=31)
        patch.setattr(timezone, "now", lambda: then)
        audit.record(None, "audit.exported", "the audit log", search="old")
    let_pass(31)
    keep_for(30, shop)
    assert list(AuditValues.objects.filter(subject="").values_list("detail", flat=True)) == ['{"search": "young"}']
    assert AuditEntry.objects.filter(action__in=["audit.exported", "handoff.looked_up"]).count() == 3


def test_whatever_keeps_one_turn_keeps_its_conversation(shop):
    first, second = shop.chat("a", STATUS), shop.chat("a", REFUND)
    Chat.objects.update(requester="")
    Run.objects.update(requester="", ended_at=timezone.now())  # with its case still open
    let_pass(31)
    keep_for(30, shop)
    assert set(Run.objects.all()) == {first, second}
    Handoff.objects.update(status="cancelled")
    keep_for(30, shop)
    assert not (Run.objects.exists() or Chat.objects.exists())


@pytest.mark.one_mode
def test_a_file_from_a_reply_lasts_as_long_as_its_run(shop):
    shop.chat("a", STATUS)
    store_reply_files(Run.objects.get(), Result("ok", "", files=(ReplyFile("label.pdf", b"%PDF-"),)))
    Upload.objects.update(created_at=timezone.now() - timedelta(days=31))
    keep_for(30, shop)
    assert Upload.objects.count() == 1
    let_pass(31)
    keep_for(30, shop)
    assert not Upload.objects.exists()
