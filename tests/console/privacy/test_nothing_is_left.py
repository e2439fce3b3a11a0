"""One requester comes in every way and leaves a mark in every place. Another only mentions her."""

import json
import re
import uuid
import zlib
from contextlib import suppress
from urllib.parse import quote

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from accounts.models import AuditEntry
from handoffs.models import Handoff
from handoffs.models.notice import Notice
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import call, say
from tests.support.sharing import share_openly
from tests.support.site_client import SiteRun
from workflows.agent.lessons.changes import Wording, accept, edit
from workflows.builder import drafts
from workflows.builder.from_run.saving import save_as_draft
from workflows.builder.trials.cases import save_case
from workflows.builder.trials.draft_runs import start_test
from workflows.models import Row, Run, Workflow
from workflows.models.memories import Lesson
from workflows.resources.memories.changes import set_preference
from workflows.resources.tables.changes import create_table
from workflows.starts.webhooks import make_secret

NAME, EMAIL, WORDS = "Annika Quillfeather", "ann.q@heron.example", "my zeppelin teapot whistles"
MARKS = re.compile(r"annika|quillfeather|(?<![a-z])ann\.q(@|%40)|zeppelin|whistles|C-7001", re.IGNORECASE)
LOOKUP = {"type": "object", "properties": {"email": {"type": "string"}}, "required": ["email"]}


def places_holding(pattern):
    """Each (table, column, text) in the whole database that matches. It shares no code with the product's search."""
    found = []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            columns = [column[0] for column in cursor.description]
            for row in cursor.fetchall():
                for column, value in zip(columns, row, strict=True):
                    if isinstance(value, bytes | memoryview):
                        with suppress(zlib.error):
                            value = zlib.decompress(value)
                        value = bytes(value).decode("latin-1")
                    if pattern.search(str(value)):
                        found.append((table, column, str(value)))
    return sorted(found)


def newest(site):
    return SiteRun(site, Run.objects.filter(parent=None).latest("pk").pk)


def recording(number, said):
    return json.dumps({"id": number, "messages": [{"role": "user", "content": said}]})


def test_after_an_erasure_no_table_holds_her_name_email_or_words_but_where_the_review_said(site, mock, signed_in):
    admin, operator, ann = signed_in("admin"), signed_in("operator"), Client()
    create_table("Complaints", ["who", "what"], by=admin.user)
    tools = [
        action(mock, "find_customer", method="GET", parameters=LOOKUP),
        action(mock, "refund", "high_stakes"),
        {"name": "log", "kind": "table_add", "table": "Complaints", "change": ["who", "what"]},
    ]
    desk = Workflow.objects.get(pk=site.publish(agent_file(mock, tools)))
    fields = [{"name": "Name"}, {"name": "Email", "kind": "email"}, {"name": "Message"}]
    start = block("start", fields=[*fields, {"name": "Papers", "kind": "files", "required": False}])
    cells = [{"column": "who", "value": "{{start.name}}"}, {"column": "what", "value": "Form: {{start.message}}"}]
    add = block("table", do="add", table="Complaints", change=cells)
    form = Workflow.objects.get(pk=site.publish(chain(start, add, block("end", output="Thanks"), name="Contact")))

    # The form, with an upload, and then a chat in the same browser.
    paper = SimpleUploadedFile("Quillfeather.txt", f"{WORDS}, signed {NAME}".encode())
    answers = {"input-name": NAME, "input-email": EMAIL.upper(), "input-message": WORDS, "input-papers": paper}
    assert ann.post(f"/form/{share_openly(form, 'form', admin.user).key}/", answers).status_code == 302
    assert newest(site).output() == "Thanks"
    mock.tools = {"find_customer": lambda _: {"name": NAME, "email": EMAIL.title()}}
    complaint = call("log", who=NAME, what="A zeppelin that whistles")
    mock.script(call("find_customer", email=EMAIL), complaint, call("refund", amount=77), say(f"Done, {NAME}."))
    chat, key = f"/chat/{share_openly(desk, 'chat', admin.user).key}/", uuid.uuid4().hex
    ann.post(chat, {"chat": key, "message": f"Hello, {WORDS}. Write to {EMAIL}."})
    turn = newest(site)
    case = f"/inbox/{turn.case()['id']}"

    # Its case: a remark, a look-up, a note, a reply and an edit, of which a lesson is saved.
    ann.post(chat, {"chat": key, "message": f"This is {NAME} again"})
    assert NAME in operator.post(f"{case}/look-up/?tool=find_customer", {"lookup-0": EMAIL.title()}).text
    operator.post(f"{case}/notes/", {"note": f"@{admin.user.name} this is {NAME}"})
    operator.post(f"{case}/talk/", {"words": f"Sorry about the zeppelin, {NAME}"})
    edited = {"amount": 7, "why": f"{NAME}’s zeppelin"}
    turn.decide("approve", arguments=edited, guidance="A zeppelin is worth less", save_as_lesson=True)
    assert turn.output() == f"Done, {NAME}." and Notice.objects.exists()
    run, lesson = Run.objects.get(pk=turn.id), Lesson.objects.get()
    edit(lesson, Wording("Refund less if a zeppelin whistles", "a teapot that whistles"), admin.user)
    accept(lesson, admin.user)
    set_preference(desk.pk, run, "zeppelin teapots", True)
    save_case(run, by=admin.user)

    # A draft from that run, which is tested, copied, and published but then replaced.
    draft = save_as_draft(run, by=admin.user)
    copy = drafts.duplicate_workflow(draft, by=admin.user)
    drafts.publish(copy.pk, by=admin.user)
    drafts.save_draft(copy.pk, desk.published.file)
    drafts.publish(copy.pk, by=admin.user)
    mock.script(say(json.dumps({"email": "test@example.com"})))
    SiteRun(site, start_test(draft.pk, {"message": "A test"}, by=admin.user, simulate=True).pk).rest()

    # The API, in a conversation whose second turn names nobody, and a webhook, which also refuses a request.
    mock.script(say("Noted."))
    requester = {"id": "C-7001", "email": EMAIL.title(), "name": NAME}
    for message in (WORDS, "It still whistles"):
        body = {"input": {"message": message}, "conversation": "ticket-41", "requester": requester}
        assert SiteRun(site, site.api("POST", f"/workflows/{desk.pk}/runs", body)["id"]).output()
    secret = make_secret(form, admin.user)
    hook = f"/hooks/{form.webhook.key}?secret={secret}"
    assert site.send("POST", hook, {"name": NAME, "email": EMAIL, "message": f"Again, {WORDS}"}, None)[0] == 201
    assert newest(site).output()
    assert site.send("POST", hook, {"name": "A", "email": f"Mail {EMAIL}!", "message": "Hi"}, None)[0] == 422

    # Uploaded history, and an export of the audit log's entries about her.
    lines = [recording(1, f"{NAME} here,\n{EMAIL.upper()}: {WORDS}"), recording(2, "I am joann.q@heron.example")]
    history = SimpleUploadedFile("history.jsonl", "\n".join(lines).encode())
    admin.post(f"/triggers/{desk.pk}/risk/upload/", {"file": history})
    admin.get("/audit/export.csv", {"q": EMAIL})

    # Bo mentions her, and Joann's address ends in hers.
    for name, email, message in (("Bo Park", "bo@heron.example", f"Ask {EMAIL}"), ("Joann", f"jo{EMAIL}", "Hello")):
        assert site.start(form.pk, {"name": name, "email": email, "message": message}).output()
    others = list(Run.objects.order_by("-pk")[:2])
    held = {table.removeprefix("workflows_") for table, _, _ in places_holding(MARKS)}
    assert held >= {
        *["run", "entry", "chat", "receipt", "remark", "upload", "row", "preference", "lesson", "savedcase"],
        *["workflow", "version", "webhook", "handoffs_note", "monitor_recordedrun", "accounts_auditvalues"],
    }
    assert "accounts_auditentry" not in held

    address, entries = f"/privacy/erase/?words={quote(EMAIL.swapcase())}", list(AuditEntry.objects.values())
    assert address in admin.get("/privacy/", {"q": EMAIL.swapcase()}).text
    review = admin.get(address).context
    bos_row = next(row for row in Row.objects.all() if "Bo Park" in row.cells.values())
    mentions = [f"run-{others[1].pk}", f"row-{bos_row.pk}"]
    assert [one.key for one in review["mentions"]] == mentions and review["staying"] == []
    theirs = [one.key for one in review["theirs"]]
    done = admin.post(address, {"shown": theirs + mentions, "erase": theirs}, follow=True)
    assert "The review listed 2 other places" in done.text

    left = places_holding(MARKS)
    assert {table for table, _, _ in left} == {"workflows_run", "workflows_entry", "workflows_row"}
    assert [place for place in left if MARKS.search(place[2].replace(f"Ask {EMAIL}", ""))] == []
    assert list(Run.objects.order_by("-pk")) == others and Row.objects.count() == 2 and not Handoff.objects.exists()
    assert ("monitor_recordedrun", "packed_line", lines[1]) in places_holding(re.compile("joann"))
    assert list(AuditEntry.objects.order_by("pk").values()[: len(entries)]) == sorted(entries, key=lambda e: e["id"])
    assert site.send("POST", f"/workflows/{draft.pk}/publish")[0] == 422  # until a builder fills in what was hers
    assert "Nobody matches" not in admin.get("/privacy/", {"q": EMAIL}).text

    done = admin.post(address, {"shown": mentions, "erase": mentions}, follow=True)
    assert "The data is erased." in done.text and places_holding(MARKS) == []
    assert "Nobody matches" in admin.get("/privacy/", {"q": EMAIL}).text
    assert list(Run.objects.all()) == others[:1]
