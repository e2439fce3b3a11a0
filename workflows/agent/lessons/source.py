"""The details in the run that a lesson came from."""

from typing import Any

from workflows.agent.asking import ASK_PERSON
from workflows.agent.lessons.details import Details
from workflows.agent.lessons.situation import opened
from workflows.engine import events, journal
from workflows.lib.values import as_text, in_words
from workflows.models import Run


def details_of(run: Run) -> Details:
    file, details, was_guided = run.version.file, Details(), False
    questions = set()
    details.allow(file.name)
    for block in file.blocks:
        details.allow(f"{as_text(block.settings.get('instructions'))} {as_text(block.settings.get('task'))}")
    for action in file.actions:
        details.allow(f"{action.name} {in_words(action.name)} {action.description}")
    for line in journal.read(run.pk):
        match event := line.event:
            case events.RunStarted():
                details.gather([event.input, event.history], is_prose=True)
                details.gather(event.known)
            case events.AgentBriefed():
                details.gather([opened(event.task), event.instructions], is_prose=True)
            case events.Said():
                details.gather(event.text, is_prose=True)
            case events.ModelReplied() if not was_guided:  # afterwards it repeats the operator's words
                details.gather(event.text)
            case events.CallPlanned():
                details.gather(event.arguments)
                if event.tool == ASK_PERSON.name:
                    questions.add(event.call)  # its answer is the operator's teaching, not the run's data
            case events.CallFinished(outcome="ok" | "error") if not _is_knowledge(event.result):
                details.gather(opened(event.result))
            case events.CallFinished(outcome="supplied") if event.call not in questions:
                details.gather(opened(event.result))
            case events.BlockFinished() if not was_guided and not _is_knowledge(event.output):
                details.gather(event.output)
            case events.Decided():
                details.gather(event.arguments)
                was_guided = True
    return details


def _is_knowledge(result: Any) -> bool:
    """The company's own documents, whose figures a lesson may well repeat."""
    return isinstance(result, dict) and "passages" in result
