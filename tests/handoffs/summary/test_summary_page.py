"""What the case page adds to the journal's own summary: other runs, files and downloads."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from markdown_it import MarkdownIt

from accounts.models import AuditEntry, Team
from handoffs.cases.case import load_case
from handoffs.models import Handoff
from handoffs.models.handoff import Note
from handoffs.summary.changes import MAX_RUNS_READ
from handoffs.summary.summary import summary_of
from tests.handoffs.journals import FILE, begun, held, made, plan, saying
from tests.support.files import action, agent_file, block, chain
from tests.support.mock import KEY, call
from workflows.builder import drafts
from workflows.engine import events, journal
from workflows.graph.file import read_workflow
from workflows.models import Chat, Receipt
from workflows.models.run import Limit
from workflows.resources.uploads import store_upload
from workflows.runner.runs import create_run

HISTORY = [{"role": "user", "content": "Book it."}, {"role": "assistant", "content": "Done."}]
ENDED = [events.RunEnded("succeeded")]


@pytest.fixture
def version(db):
    return drafts.publish(drafts.create_workflow(FILE, by=None).pk, by=None)


def run_of(version, *steps, given=None, history=None, chat=None, **head):
    turn = chat.turns.count() + 1 if chat else head["root"].turn if "root" in head else 0
    run = create_run(version, events.RunStarted(given or {"message": "Hello"}, history), turn=turn, **head)
    if chat:
        Receipt.objects.create(run=run, chat=chat)
    return carry_on(run, begun(), *steps)


def carry_on(run, *steps):
    with journal.locked(run.pk) as opened:
        for event in (one for step in steps for one in step):
            opened.add(event)
        opened.commit()
    return run


def rows_of(run, reader=None):
    handoff = Handoff.objects.get(run=run)
    return {row.label: [one.text for one in row.points] for row in summary_of(handoff, load_case(handoff), reader).rows}


def chat_of(version, key="one"):
    return Chat.objects.create(workflow=version.workflow, requester="someone", key=key)


def test_earlier_turns_of_the_chat_are_told_and_other_chats_are_not(version, signed_in):
    chat, lost = chat_of(version), plan("ship")
    first = run_of(version, made("book", seat=4), made("book", "", "error", seat=5), ENDED, chat=chat)
    run_of(version, made("book", seat=6), ENDED, chat=chat_of(version, "other"))
    run_of(version, [lost, events.WriteStarted(lost.call), events.CallFinished(lost.call, "unknown")], ENDED, chat=chat)
    run = run_of(version, held("refund"), history=HISTORY, chat=chat)
    run_of(version, made("book", seat=7), ENDED, chat=chat)
    rows = rows_of(run)
    assert (rows["Done earlier in the chat"], rows["May have happened"]) == (["book (seat: 4)"], ["ship"])
    assert rows["Already done"] == ["Nothing has been changed since this chat message."]
    page = signed_in("operator").get(f"/inbox/{Handoff.objects.get().pk}/").text
    assert f'href="/runs/{first.pk}/#step-5">Book (seat: 4)' in page


def test_what_a_person_changed_in_an_earlier_turn_counts(version):
    chat, asked = chat_of(version), held("refund", amount=9)
    supplied = [events.Decided("supply", "op"), events.CallFinished(asked[1].call, "supplied", "By hand")]
    run_of(version, asked, supplied, ENDED, chat=chat)
    rows = rows_of(run_of(version, held("refund"), history=HISTORY, chat=chat))
    assert rows["Done earlier in the chat"] == ["refund (amount: 9), of which a person said “By hand”"]


def test_a_chat_in_which_nothing_changed_says_so(version):
    run_of(version, made("search"), ENDED, chat=(chat := chat_of(version)))
    rows = rows_of(run_of(version, held("refund"), history=HISTORY, chat=chat))
    assert rows["Already done"] == ["Nothing has been changed."]


def family(version, children):
    """Each child's change is made by a child of its own. Returns the top run, and the last that changed something."""
    top = run_of(version)
    for n in range(children):
        child = run_of(version, ENDED, parent=top, root=top)
        below = run_of(version, made("add_note", n=n), parent=child, root=top)
    return carry_on(top, [events.ChildrenStarted(children), events.Woke()], held("refund")), below


def test_runs_that_it_started_are_told_in_a_fixed_number_of_queries(version):
    found, queries = [], []
    for children in (1, MAX_RUNS_READ + 2):
        top, _ = family(version, children)
        with CaptureQueriesContext(connection) as asked:
            found.append(rows_of(top))
        queries.append(len(asked))
    assert queries[0] == queries[1]
    assert found[0]["Already done"] == ["Nothing by this run itself."]
    assert [rows["Done by runs it started"] for rows in found] == [
        ["add note (n: 0)"],
        ["add note ×20, most recently (n: 21)", "2 runs not listed here may have changed things"],
    ]


def test_a_run_that_is_kept_from_the_reader_is_only_counted(version, signed_in):
    top, below = family(version, 1)
    Limit.objects.create(run=below, source=below, team=Team.objects.create(name="Payroll"))
    assert rows_of(top, signed_in("admin").user)["Done by runs it started"] == ["add note (n: 0)"]
    for reader in (signed_in("operator").user, None):
        assert rows_of(top, reader)["Done by runs it started"] == ["1 run not listed here may have changed things"]


def test_a_part_of_a_run_does_not_speak_for_the_whole(version):
    top = run_of(version, made("add_note"))
    rows = rows_of(run_of(version, held("refund"), parent=top, root=top))
    assert rows["Already done"] == ["Nothing has been changed by this part of the run."]


def test_a_part_is_told_what_its_request_and_its_chat_changed_before_it_but_not_its_fellow_items(version):
    chat, lost = chat_of(version), plan("ship")
    run_of(version, made("book", seat=4), ENDED, chat=chat)
    unknown = [lost, events.WriteStarted(lost.call), events.CallFinished(lost.call, "unknown")]
    top = run_of(version, made("refund", amount=9), unknown, history=HISTORY, chat=chat)
    run_of(version, made("add_note", n=1), ENDED, parent=top, root=top, step="agent 1")
    run_of(version, made("add_note", n=2), ENDED, parent=top, root=top, step="each")
    item = run_of(version, made("book", seat=5), parent=top, root=top, step="each")
    part = run_of(version, held("refund", amount=9), parent=item, root=top, step="agent 1")
    rows = rows_of(part)
    assert rows["Done earlier in the request"] == ["add note (n: 1)", "refund (amount: 9)", "book (seat: 5)"]
    assert (rows["Done earlier in the chat"], rows["May have happened"]) == (["book (seat: 4)"], ["ship"])


def test_the_requesters_files_open_from_the_case(signed_in):
    start = block("start", fields=[{"name": "Files", "kind": "files"}])
    file = read_workflow(chain(start, block("agent", task="Go"), block("end", output="Done")))
    version = drafts.publish(drafts.create_workflow(file, by=None).pk, by=None)
    uploads = [store_upload(f"<b>{n}.txt", b"Receipt %d" % n) for n in range(6)]
    run_of(version, held("refund"), given={"files": [one.as_value for one in uploads]})
    operator = signed_in("operator")
    card = (
        operator.get(f"/inbox/{Handoff.objects.get().pk}/").text.split('aria-label="Summary"')[1].split("</section>")[0]
    )
    assert "<b>" not in card
    for n, upload in enumerate(uploads):
        assert f'href="/files/{upload.key.hex}/"' in card
        assert operator.get(f"/files/{upload.key.hex}/").content == b"Receipt %d" % n


def test_a_download_is_audited_and_only_for_those_who_may_read_the_case(version, signed_in):
    run_of(version, made("add_note", customer=311), held("refund", amount=25))
    operator, address = signed_in("operator"), f"/inbox/{Handoff.objects.get().pk}/bundle"
    reply = operator.get(f"{address}.json")
    assert reply["Content-Disposition"].startswith("attachment")
    bundle = json.loads(reply.content)["bundle"]
    assert bundle["pending"] == {"tool": "refund", "arguments": {"amount": 25}}
    assert bundle["done"] == [{"tool": "add_note", "arguments": {"customer": 311}, "result": "fine"}]
    assert operator.get(f"{address}.pdf").status_code == 404
    assert signed_in("builder").get(f"{address}.md").status_code == 404
    Handoff.objects.update(is_limited=True, team=Team.objects.create(name="Payroll"))
    assert operator.get(f"{address}.md").status_code == 404
    assert [one.actor for one in AuditEntry.objects.filter(action="handoff.downloaded")] == [operator.user.name]


def test_a_download_holds_no_internal_notes(version, signed_in):
    run_of(version, held("refund"))
    operator, handoff = signed_in("operator"), Handoff.objects.get()
    Note.objects.create(handoff=handoff, author=operator.user, text="Between ourselves")
    for extension in ("json", "md"):
        written = operator.get(f"/inbox/{handoff.pk}/bundle.{extension}").text
        assert "refund" in written
        assert "Between ourselves" not in written


def test_text_stays_text_in_markdown(version, signed_in):
    text = "![x](https://shop.example/x) <img src=x> *a* `b` &amp; [c]\n```\n# Heading\n````\n- 1. item"
    steps = saying(made("add_note", text, **{"# name": text}), text), held("refund", "risk", text, why=text)
    run_of(version, *steps, given={"message": text})
    written = signed_in("operator").get(f"/inbox/{Handoff.objects.get().pk}/bundle.md").text
    blocks = MarkdownIt().parse(written)
    inline = [one for parent in blocks for one in parent.children or ()]
    assert {one.type for one in inline} == {"text"}
    assert f"“{' '.join(text.split())}”" in [one.content for one in inline]
    assert text + "\n" in [one.content for one in blocks if one.type == "fence"]
    assert [one.tag for one in blocks if one.type == "heading_open"].count("h1") == 1


def test_a_download_holds_no_credentials(site, mock):
    mock.script(call("get_order"), call("refund"))
    tools = [action(mock, "get_order"), action(mock, "refund", "high_stakes")]
    case = site.start(site.publish(agent_file(mock, tools))).case()
    assert KEY in mock.received[0].headers["Authorization"]
    cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in site.cookies("operator").items())}
    for extension in ("json", "md"):
        written = site.http.get(f"/inbox/{case['id']}/bundle.{extension}", headers=cookie).text
        assert "Where is order A17?" in written
        assert KEY not in written
        assert mock.address not in written
