"""One real thing of each kind that an address can name, so that a refusal is never just a missing row."""

import json
import re

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from accounts import invites, tokens
from accounts.models import Link
from accounts.secrets import encrypt
from handoffs.models import Handoff
from handoffs.models.notice import Subscription
from monitor.learning.history import add_history, read_history_upload
from monitor.models import HistoryFile, PolicyReading, RecordedRun, StoredPolicy
from monitor.policies.store import set_policy
from tests.support.learning import ASKS, HelpDesk
from tests.support.mock import call, say
from tests.support.sharing import share_openly
from tests.support.teams import rule, team_of, work
from workflows.builder.trials.cases import save_case
from workflows.builder.trials.draft_runs import start_test
from workflows.engine import journal
from workflows.engine.events import CallPlanned, RunEnded
from workflows.models import Collection, ModelServer, Receipt
from workflows.models.memories import Lesson
from workflows.models.run import LimitedFile
from workflows.resources.connections.changes import add_connection
from workflows.resources.tables.changes import create_table
from workflows.resources.tables.imports import begin_import
from workflows.resources.uploads import store_upload
from workflows.runner.team_limits import set_limit
from workflows.starts import webhooks

PRIVATE = "Quillfeather"  # what one requester wrote
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
# Without `anyway`, publishing would wait for a worker to run the test case.
QUERIES = {
    "workflow_access": "?for=chat",
    "case_lookup": "?tool=get_order",
    "erasure": "?run={run}",
    "publish": "?anyway=true",
}


class World:
    """Every service in it is the mock."""

    def __init__(self, mock, settings, signed_in):
        desk, self.admin = HelpDesk(mock, settings, signed_in), signed_in("admin")
        self.workflow, self.member, by = desk.workflow, desk.operator, self.admin.user
        self.team = team_of("Payments", self.member)
        self.route = rule(self.team, self.workflow)
        self.keys = {page: share_openly(self.workflow, page, by).key for page in ("form", "chat")}

        mock.script(ASKS)
        self.test_run = start_test(self.workflow.pk, {"message": "A test"}, by=by, simulate=True)
        self.requester, self.other_requester = Client(), Client()
        self._say(self.other_requester, "a", "Hello")
        work()
        self.answered = self._say(self.requester, "a", f"I am {PRIVATE}")
        with journal.locked(self.answered.run_id) as opened:
            opened.add(RunEnded("succeeded", [{"Name": PRIVATE}]))
            opened.commit()
        mock.script(call("get_order", id=PRIVATE), ASKS)
        self.run = self._say(self.requester, "b", f"Where is the order of {PRIVATE}?").run
        work()
        mock.script(say("Done."))
        self.case = Handoff.objects.get(run=self.run)
        Handoff.objects.filter(pk=self.case.pk).update(cause="The shop")  # so that it has a group
        self.upload = store_upload("letter.txt", PRIVATE.encode())
        self._values = self._of_requests(by) | self._of_builders(by, mock) | self._of_admins(by, mock)

    def limit(self):
        """Keeps all that the requester wrote to the team."""
        Handoff.objects.filter(pk=self.case.pk).update(is_limited=True)
        for run in (self.run, self.answered.run):
            set_limit(run, self.team)
        LimitedFile.objects.create(upload=self.upload, run=self.run)

    def address(self, route):
        """A parameter is looked up by "route parameter", by "the word before it/parameter", or by its name."""

        def value(match):
            before = re.findall(r"[\w-]+", route.pattern[: match.start()])[-1]
            ways = (f"{route.name} {match[1]}", f"{before}/{match[1]}", match[1])
            known = [self._values[way] for way in ways if way in self._values]
            assert known, f"Give tests/accounts/world.py a real thing for one of {ways}."
            return str(getattr(known[0], "pk", known[0]))

        return PARAMETER.sub(value, route.pattern) + QUERIES.get(route.name, "").format(run=self.run.pk)

    def _say(self, browser, chat, message):
        browser.post(f"/chat/{self.keys['chat']}/", {"chat": chat * 32, "message": message})
        return Receipt.objects.latest("pk")

    def _of_requests(self, by):
        webhooks.make_secret(self.workflow, by)
        return {
            "run_id": self.run,
            "run_download run_id": self.answered.run,
            "run_detail number": 0,
            "run_turn number": 1,
            "seq": journal.read(self.run.pk, only=[CallPlanned])[0].seq,
            "handoff_id": self.case,
            "extension": "csv",
            "sheet": "outcomes",
            "case_bundle extension": "json",
            "ending": "csv",
            "files/key": self.upload.key.hex,
            "form/key": self.keys["form"],
            "chat/key": self.keys["chat"],
            "memories/key": self.keys["chat"],
            "request/key": self.answered.key,
            "hooks/key": self.workflow.webhook.key,
            "requests/key": webhooks.start_from_webhook(self.workflow.webhook, {"message": "From a program"}, "").key,
        }

    def _of_builders(self, by, mock):
        self.test_run.refresh_from_db()
        table = create_table("Stock", ["Item"], by=by, rows=[["Kettle"]])
        return {
            "workflow_id": self.workflow,
            "version_restore version_id": self.workflow.published,
            "workflow_test_run run_id": self.test_run,
            "case_id": save_case(self.test_run, by=by),
            "lesson_id": Lesson.objects.create(
                workflow=self.workflow, block="agent", text="Be brief.", source=self.test_run, proposed_by=by
            ),
            "tables/pk": table,
            "table_id": table,
            "row": table.rows.get(),
            "cells/key": table.columns[0]["key"],
            "job_id": begin_import("more.csv", b"Item\nPot\n", table, by=by),
            "knowledge/pk": (collection := Collection.objects.create(name="Policies")),
            "collection_id": collection,
            "document_id": collection.documents.create(name="returns.txt"),
            "kind": "bearer",
            "connections/pk": add_connection(
                "bearer", {"name": "Shop", "address": mock.url, "secret": "s" * 20}, by=by
            ),
        }

    def _of_admins(self, by, mock):
        tokens.issue_token(by, "Shop")
        invitation = invites.invite("Kim", "operator", by=by)
        set_policy(self.workflow, {"repetition": {"limit": 4}}, by=by)
        line = json.dumps({"id": 1, "messages": [{"role": "user", "content": "Hi"}, say("Hello")]})
        add_history(
            self.workflow, "past.jsonl", read_history_upload(SimpleUploadedFile("past.jsonl", line.encode())), by=by
        )
        hidden = {"encrypted_url": encrypt(f"{mock.url}/tools/notice"), "encrypted_secret": encrypt("")}
        reading = PolicyReading.objects.create(
            workflow=self.workflow,
            name="refunds.txt",
            sentences=["Once only.", "Be kind."],
            sentences_read=2,
            asked_by=by,
        )
        proposed = {"name": "Once", "tool": "refund", "require": "{{count.calls}} <= 1"}
        return {
            "proposal_id": reading.proposals.create(rule=proposed, sentences=[0], state="open"),
            "join secret": invitation.split("/")[2],
            "invitations/pk": Link.objects.get(),
            "tokens/pk": by.tokens.get(),
            "people/pk": self.member.user,
            "teams/pk": self.team,
            "rules/pk": self.route,
            "notices/pk": Subscription.objects.create(way="slack", name="Chat", address=mock.address, **hidden),
            "preset": "other",
            "models/pk": ModelServer.objects.create(name="Own", preset="other", base_url=f"{mock.url}/v1", model="m"),
            "policy_version version_id": StoredPolicy.objects.get(),
            "file_id": HistoryFile.objects.get(),
            "recorded_run run_id": RecordedRun.objects.get(),
        }
