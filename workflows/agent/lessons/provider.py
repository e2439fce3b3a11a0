"""Giving an agent its lessons. They are read once as its block starts, and compared in memory before each turn.

A lesson is only words in the conversation. Whether a call needs approval is settled by the tool, never by words.
"""

from functools import partial

from django.db.models import Exists, OuterRef, Q

from workflows.agent.lessons.similarity import (
    are_similar_replies,
    are_similar_requests,
    reply_terms,
    request_terms,
    similarity,
)
from workflows.agent.lessons.situation import has_answered, has_failed, reply_text, request_text
from workflows.engine.active import ActiveRun
from workflows.engine.events import LessonGiven
from workflows.models import Run, plain_sql
from workflows.models.memories import Lesson, LessonUse

MAX_REQUEST_LESSONS = 3  # which leaves room for those that a tool's reply calls for
MAX_LESSONS_GIVEN = 5
_ANY_LESSON = "SELECT 1 FROM workflows_lesson WHERE workflow_id = %s AND block = %s LIMIT 1"


def _accepted_or_given(run: Run, block: str) -> list[Lesson]:
    """The block's lessons, latest first, each marked whether it `is_given` in this run."""
    if not plain_sql.fetch_rows(_ANY_LESSON, run.workflow_id, block):
        return []
    return list(
        Lesson.objects.filter(workflow_id=run.workflow_id, block=block)
        .annotate(is_given=Exists(LessonUse.objects.filter(lesson=OuterRef("pk"), run=run)))
        .filter(Q(status=Lesson.Status.ACCEPTED) | Q(is_given=True))
        .order_by("-pk")
    )


class LessonProvider:
    """Holds the lessons that fit this request and are yet to be given. After a crash they are read again."""

    def __init__(self, active: ActiveRun) -> None:
        """Load the block's accepted lessons. Those that fit the request and are not yet given wait, best fit first."""
        run, visit = active.run, active.visit
        lessons = _accepted_or_given(run, visit.block)
        given = {lesson.pk for lesson in lessons if vars(lesson)["is_given"]}
        self._active, self._calls_seen = active, 0
        self._given: list[Lesson] = [lesson for lesson in lessons if lesson.pk in given]
        asked = request_terms(request_text(active.file, visit)) if lessons else frozenset()
        self._waiting: list[Lesson] = [
            lesson
            for lesson in sorted(lessons, key=lambda lesson: -similarity(request_terms(lesson.request), asked))
            if lesson.pk not in given
            and (not lesson.request or are_similar_requests(request_terms(lesson.request), asked))
        ]

    def give_due_lessons(self) -> None:
        """Give the lessons about the request, and those that fit a tool's reply since the last turn."""
        if not self._waiting:
            return
        for lesson in [lesson for lesson in self._waiting if not lesson.tool]:
            self._give(lesson)
        calls = self._active.visit.calls
        for call in filter(has_answered, calls[self._calls_seen :]):
            trigger = call.plan.tool, has_failed(call)
            fitting = [lesson for lesson in self._waiting if (lesson.tool, lesson.is_error) == trigger]
            said = reply_terms(reply_text(call)) if fitting else frozenset()
            for lesson in fitting:
                if not lesson.reply or are_similar_replies(reply_terms(lesson.reply), said):
                    self._give(lesson)
        self._calls_seen = len(calls)

    def _give(self, lesson: Lesson) -> None:
        """Take a lesson off the waiting list and journal it for the agent, unless it had that text or too many."""
        self._waiting.remove(lesson)
        if len(self._given) >= MAX_LESSONS_GIVEN or any(given.text == lesson.text for given in self._given):
            return
        if not lesson.tool and sum(not given.tool for given in self._given) >= MAX_REQUEST_LESSONS:
            return
        self._given.append(lesson)
        self._active.add(LessonGiven(lesson.pk, lesson.text))
        self._active.journal.with_next_commit(partial(self._record_use, lesson))

    def _record_use(self, lesson: Lesson) -> None:
        LessonUse.objects.create(lesson=lesson, run=self._active.run, is_test=self._active.run.is_test)
