"""One workflow run in this process against the mock, so that a test can count queries and use the pages cheaply."""

from handoffs.decisions.decide import Decision, decide
from handoffs.models import Handoff
from tests.support.files import agent_file
from tests.support.mock import KEY, call, say
from workflows.builder import drafts
from workflows.engine import journal
from workflows.engine.events import LessonGiven
from workflows.graph.file import read_workflow
from workflows.models.memories import Lesson
from workflows.runner.advance import advance
from workflows.runner.runs import start_run

ASKS = call("ask_person", question="What should I do?")


class HelpDesk:
    def __init__(self, mock, settings, signed_in):
        settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, settings.OPENAI_MODEL = f"{mock.url}/v1", KEY, "mock"
        settings.HANDRAIL_PRIVATE_TARGETS = [mock.address]
        self.mock, self.operator, self.builder = mock, signed_in("operator"), signed_in("builder")
        self.publish()

    def publish(self, **settings):
        draft = drafts.create_workflow(read_workflow(agent_file(self.mock, **settings)), by=None)
        self.workflow = drafts.publish(draft.pk, by=None).workflow

    def run(self, message, *turns):
        self.mock.script(*turns, say("Done."))
        run = start_run(self.workflow, {"message": message}, by=None)
        advance(run.pk)
        run.refresh_from_db()
        return run

    def case(self, message, *turns):
        return Handoff.objects.get(run=self.run(message, *(turns or [ASKS])))

    def decide(self, case, action="resume", then=(), **fields):
        decide(case, Decision(action=action, **fields), self.operator.user)
        self.mock.script(*then, say("Done."))
        advance(case.run_id)
        case.refresh_from_db()
        case.run.refresh_from_db()
        return case

    def proposal(self, message, guidance, *turns):
        self.decide(self.case(message, *turns), guidance=guidance, save_as_lesson=True)
        return Lesson.objects.latest("pk")

    def lesson(self, message, guidance, *turns):
        lesson = self.proposal(message, guidance, *turns)
        assert self.send(lesson, accept="").status_code == 302
        return lesson

    def send(self, lesson, **changes):
        fields = {name: getattr(lesson, name) for name in ("text", "request", "tool", "reply")}
        fields["outcome"] = "error" if lesson.is_error else "result"
        answer = self.builder.post(f"/lessons/{lesson.pk}/", fields | changes)
        lesson.refresh_from_db()
        return answer


def given(run):
    return [line.event.text for line in journal.read(run.pk) if isinstance(line.event, LessonGiven)]
