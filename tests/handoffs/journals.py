"""Cases made from events, with no engine, so that a run of 500 steps takes milliseconds."""

from itertools import count

from django.utils import timezone

from handoffs.cases.case import Case
from handoffs.summary.headline import headline
from handoffs.summary.summary import summarise
from tests.support.files import EFFECTS, block, chain
from workflows.engine import events
from workflows.engine.journal import JournalLine, fold
from workflows.graph.file import read_workflow

FILE = read_workflow(chain(block("agent", task="Go"), block("end", output="Done")))
CHOICES = ["resume", "approve", "reject", "supply", "finish", "cancel"]
_numbers = count()


def plan(tool, /, **arguments):
    return events.CallPlanned(f"call{next(_numbers)}", tool, arguments, EFFECTS.get(tool, "write"))


def made(tool, result="fine", outcome="ok", /, **arguments):
    planned = plan(tool, **arguments)
    sent = [events.WriteStarted(planned.call)] if planned.effect != "read" else []
    return [events.ModelReplied(calls=1), planned, *sent, events.CallFinished(planned.call, outcome, result)]


def saying(steps, text="", reasoning=""):
    return [events.ModelReplied(text, calls=1, reasoning=reasoning), *steps[1:]]


def held(tool, kind="complexity", reason="It is high stakes.", /, **arguments):
    planned = plan(tool, **arguments)
    return [events.ModelReplied(calls=1), planned, events.Paused(kind, reason, CHOICES, planned.call)]


def stopped(kind="budget", reason="The turns are used up.", **more):
    return [events.Paused(kind, reason, ["resume", "finish", "cancel"], **more)]


def begun():
    return [events.BlockStarted("agent"), events.AgentBriefed("Help with orders.", "Go")]


def case_from(*steps, message="My kettle broke.", history=None):
    story = [events.RunStarted({"message": message}, history), *begun(), *(one for step in steps for one in step)]
    lines = [JournalLine(seq, timezone.now(), event) for seq, event in enumerate(story, 1)]
    return Case(FILE, lines, fold(lines))


def summary_from(case):
    return summarise(case, headline(FILE, case.state))


def told(*steps, **start):
    """The summary's lines by their labels. The headline has none."""
    first, *rest = summary_from(case_from(*steps, **start)).as_text().splitlines()
    return {"": first} | dict(line.split(": ", 1) for line in rest)
