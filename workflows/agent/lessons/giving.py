"""Giving an agent its lessons. They are read once as its block starts, and compared in memory before each turn.

A lesson is only words in the conversation. Whether a call needs approval is settled by the tool, never by words.
"""

from functools import partial

from django.db.models import Exists, OuterRef, Q

from workflows.agent.lessons.likeness import are_like_replies, are_like_requests, likeness, reply_terms, request_terms
from workflows.agent.lessons.situation import has_answered, has_failed, reply_of, request_of
from workflows.engine.active import ActiveRun
from workflows.engine.events import LessonGiven
from workflows.models.lesson import Lesson, LessonUse

MOST_FOR_THE_REQUEST = 3  # which leaves room for those that a tool's reply calls for
MOST_GIVEN = 5


class Shelf:
    """The lessons that fit this request and have not been given. A crash loses nothing that is not read again."""

    def __init__(self, active: ActiveRun) -> None:
        run, visit = active.run, active.visit
        found = (
            Lesson.objects.filter(workflow_id=run.workflow_id, block=visit.block)
            .annotate(is_given=Exists(LessonUse.objects.filter(lesson=OuterRef("pk"), run=run)))
            .filter(Q(status=Lesson.Status.ACCEPTED) | Q(is_given=True))
            .order_by("-pk")
        )
        lessons = list(found)
        given = {lesson.pk for lesson in lessons if vars(lesson)["is_given"]}
        self._active, self._calls_seen = active, 0
        self._given: list[Lesson] = [lesson for lesson in lessons if lesson.pk in given]
        asked = request_terms(request_of(active.file, visit)) if lessons else frozenset()
        self._waiting: list[Lesson] = [
            lesson
            for lesson in sorted(lessons, key=lambda one: -likeness(request_terms(one.request), asked))
            if lesson.pk not in given
            and (not lesson.request or are_like_requests(request_terms(lesson.request), asked))
        ]

    def give_what_is_due(self) -> None:
        if not self._waiting:
            return
        for lesson in [one for one in self._waiting if not one.tool]:
            self._give(lesson)
        calls = self._active.visit.calls
        for call in filter(has_answered, calls[self._calls_seen :]):
            fitting = [one for one in self._waiting if (one.tool, one.is_error) == (call.plan.tool, has_failed(call))]
            said = reply_terms(reply_of(call)) if fitting else frozenset()
            for lesson in fitting:
                if not lesson.reply or are_like_replies(reply_terms(lesson.reply), said):
                    self._give(lesson)
        self._calls_seen = len(calls)

    def _give(self, lesson: Lesson) -> None:
        self._waiting.remove(lesson)
        if len(self._given) >= MOST_GIVEN or any(one.text == lesson.text for one in self._given):
            return
        if not lesson.tool and sum(not one.tool for one in self._given) >= MOST_FOR_THE_REQUEST:
            return
        self._given.append(lesson)
        self._active.add(LessonGiven(lesson.pk, lesson.text))
        self._active.journal.with_next_commit(partial(self._count, lesson))

    def _count(self, lesson: Lesson) -> None:
        LessonUse.objects.create(lesson=lesson, run=self._active.run, is_test=self._active.run.is_test)
