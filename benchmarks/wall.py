"""What the live wall costs with many active runs: python -m benchmarks.wall [RUNS]

The runs are made up, and have 20 calls each at the start. Half of them belong to a workflow with a risk score. It
uses an empty database of its own: SQLite, or PostgreSQL beside the one that DATABASE_URL names.
"""

import json
import re
import sys
from statistics import median
from time import process_time

from benchmarks.database import empty_database

CALLS, TRIES = 20, 5


def measure(count: int) -> None:
    from django.test import Client

    from accounts.models import User
    from monitor.policies.store import set_policy
    from monitor.replay.fit_command import example_from_recording
    from monitor.replay.recordings import read_recording
    from monitor.risk.fitting import fit
    from monitor.watcher.policy import BUILT_IN_POLICY
    from tests.support.files import block, chain
    from tests.support.recordings import labelled_runs
    from workflows.engine import events
    from workflows.engine.journal import Journal
    from workflows.models import Run, Version, Workflow

    file = chain(block("agent"), block("end"))
    versions = [
        Version.objects.create(workflow=Workflow.objects.create(name=name, draft=file), number=1, content=file)
        for name in ("Scored", "Not scored")
    ]
    score = fit([example_from_recording(read_recording(json.dumps(one)), BUILT_IN_POLICY) for one in labelled_runs()])
    set_policy(versions[0].workflow, {"risk": {"score": score.model_dump()}}, by=None)

    def make_calls(journal: Journal, calls: int) -> None:
        for _ in range(calls):
            order = f"OR-{journal.run.pk}-{len(journal.state.calls)}"
            journal.add(events.ModelReplied("I will look that up.", 1))
            journal.add(events.CallPlanned(order, "get_order", {"order": order}))
            journal.add(events.CallFinished(order, "ok", {"order": order, "note": "A blue kettle. " * 30}, 0.2))
        journal.commit(keep_lease=True)

    journals = []
    for number in range(count):
        version = versions[number % 2]
        run = Run.objects.create(workflow=version.workflow, version=version, status="running", request="My kettle")
        journals.append(journal := Journal(run, []))
        for event in (events.RunStarted({}), events.BlockStarted("agent"), events.AgentBriefed("Help.", "My kettle")):
            journal.add(event)
        make_calls(journal, CALLS)

    client, marks = Client(headers={"Host": "localhost", "HX-Request": "true"}), {}
    client.force_login(User.objects.create(name="operator", role="operator"))
    client.get("/runs/")  # so that imports are not counted

    def refresh(moved: int) -> tuple[float, float]:
        for journal in journals[:moved]:
            make_calls(journal, 1)
        began = process_time()
        answer = client.get("/wall/", {"have": ".".join(marks.values())})
        took = process_time() - began
        marks.update(re.findall(r'id="wall-(\d+)" class="wall-row" data-mark="(\w+)"', answer.text))
        return took * 1000, len(answer.content) / 1000

    print("| refresh | CPU, ms | kB |\n|---|---|---|\n| the first | {:.0f} | {:.0f} |".format(*refresh(0)))
    for moved in (0, count // 10, count):
        took, size = map(median, zip(*(refresh(moved) for _ in range(TRIES)), strict=True))
        print(f"| after {moved} runs made a call | {took:.0f} | {size:.0f} |")


if __name__ == "__main__":
    with empty_database():
        measure(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
