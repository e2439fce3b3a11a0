"""An install with something of each kind in it, made in this process. It needs no model and no other system."""

import json
import zlib

from django.apps import apps

from accounts.models import Team, User
from console.backups.file import fields_by_column, models_by_table
from handoffs.case_page.notes import add_note
from handoffs.decisions.decide import Decision, decide
from handoffs.models import Handoff
from monitor.learning.history import add_history
from monitor.models import RecordedRun
from tests.support.files import block, chain
from tests.support.teams import open_case, started, work
from workflows.agent.lessons.changes import accept
from workflows.blocks.start import start_of
from workflows.builder import drafts
from workflows.builder.samples.catalogue import install_new_samples
from workflows.builder.trials.cases import save_case
from workflows.builder.trials.reruns import run_cases
from workflows.graph.file import read_workflow
from workflows.models import Via
from workflows.models.memories import Lesson
from workflows.resources.knowledge.changes import add_document, create_collection
from workflows.resources.memories.changes import set_preference
from workflows.resources.uploads import store_upload
from workflows.runner import remarks
from workflows.starts.chats import message_field, send_message

LOOPS = "My kettle arrived broken, order A-1042."
REFUND = "The espresso machine from order A-1003 leaks. Please refund it."
PAPERS = chain(
    block("each", "for_each", items="{{start.papers}}"),
    block("ask", question="Is {{each.item.name}} right?", answer="text"),
    block("end", output="{{ask.answer}}"),
    beside=[block("all", "end", output="{{each.results}}")],
    links=[("each", "done", "all")],
    name="Paper check",
)


class Shop:
    def __init__(self):
        self.admin = User.objects.create(name="Owner", role="admin")
        self.operator = User.objects.create(name="Desk", role="operator")
        Team.objects.create(name="Refunds").members.add(self.operator)
        (self.desk,) = install_new_samples()
        # Its customers are known by name and not verified, so here the sample's tools reach every order.
        unlimited = [action | {"owner": None} for action in self.desk.draft["actions"] if "owner" in action]
        others = [action for action in self.desk.draft["actions"] if "owner" not in action]
        drafts.save_draft(self.desk.pk, read_workflow(self.desk.draft | {"actions": unlimited + others}))
        self.desk = drafts.publish(self.desk.pk, by=None).workflow
        self.papers = drafts.publish(drafts.create_workflow(read_workflow(PAPERS), by=None).pk, by=None).workflow
        add_document(create_collection("Policies", by=None), "returns.txt", b"Returns are free.", by=None)

    def decide(self, case, action, **fields):
        decide(case, Decision(action=action, **fields), self.operator)
        work()

    def chat(self, name, text, key="one"):
        field = message_field(start_of(self.desk.published.file))
        chat = send_message(self.desk, field, text, requester=f"id {name}", chat_key=key, once="", by=None)
        work()
        return chat.turns.latest("pk").run

    def send_papers(self, name, *files):
        given = {"papers": [file.as_value for file in files]}
        return started(self.papers, given, via=Via.FORM, requester=f"id {name}" if name else "")

    def answer_all(self, run, words="Right"):
        while case := Handoff.objects.filter(run__root=run, status="open").first():
            self.decide(case, "finish", output=words)

    def serve(self, name, mark):
        """Leaves `mark` in every place that can hold a requester's words. All of their runs end."""
        first = self.chat(name, LOOPS)
        case = open_case(first)
        remarks.post_remark(first.pk, f"I am {mark}", by=None, key="remark")
        add_note(case, f"@Owner this is {mark}", self.operator)
        self.decide(case, "resume", guidance=f"Look up order A-1006, as {mark.lower()}'s is", save_as_lesson=True)
        lesson = Lesson.objects.get(source=first)
        Lesson.objects.filter(pk=lesson.pk).update(text=f"Ask for the receipt, {mark[::-1].lower()}")
        accept(lesson, self.admin)
        set_preference(self.desk.pk, first, f"Tea from {mark}", True)
        papers = self.send_papers(name, store_upload(f"{mark}.txt", f"Signed, {mark}".encode()))
        self.answer_all(papers, f"Right, {mark}")
        papers.refresh_from_db()
        saved = save_case(papers, by=self.admin)
        for _ in range(2):
            run_cases(self.papers.pk, by=self.admin, only=[saved.pk])
            work()
        line = json.dumps({"id": "1", "messages": [{"role": "user", "content": f"{mark} here, customer\n{name}."}]})
        recorded = RecordedRun(digest=name, name="1", request=mark, packed_line=zlib.compress(line.encode()))
        add_history(self.desk, "history.jsonl", [recorded], by=self.admin)
        return first, papers


def all_rows():
    """By table, as text."""

    def text(value):
        return repr(bytes(value) if isinstance(value, memoryview) else value)

    return {
        table: sorted(" ".join(map(text, row)) for row in model._base_manager.values_list(*fields_by_column(model)))
        for table, model in models_by_table(apps).items()
    }
