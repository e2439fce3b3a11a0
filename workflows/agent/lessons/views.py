from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import InvalidField, Refused
from workflows.agent.lessons import changes
from workflows.agent.lessons.changes import MAX_TEXT_LENGTH, Wording
from workflows.agent.lessons.similarity import MAX_MATCH_LENGTH
from workflows.graph.block_kinds import kind_of
from workflows.lib.values import in_words
from workflows.models import Run
from workflows.models.memories import Lesson, LessonUse


class _TextArea(forms.CharField):
    def __init__(self, label: str, hint: str, max_length: int, rows: int, *, required: bool = False) -> None:
        widget = forms.Textarea({"rows": rows})
        super().__init__(label=label, help_text=hint, max_length=max_length, widget=widget, required=required)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class LessonForm(forms.Form):
    text = _TextArea(
        "What the agent is told",
        "Words in square brackets stand where a customer's details were. Make it read as a rule for anyone.",
        MAX_TEXT_LENGTH,
        4,
        required=True,
    )
    request = _TextArea(
        "The request is like",
        "It must share about half of these words. Leave it empty for any request.",
        MAX_MATCH_LENGTH,
        2,
    )
    tool = forms.ChoiceField(label="And this tool", required=False)
    outcome = forms.ChoiceField(label="Gives", choices=[("result", "A result"), ("error", "An error")], required=False)
    reply = _TextArea(
        "Like this one", "Write “nothing” for an empty result. Leave it empty for any.", MAX_MATCH_LENGTH, 2
    )

    def __init__(self, lesson: Lesson, data: Any = None) -> None:
        """Start from the lesson's wording, and offer the published tools and the lesson's own tool as choices."""
        initial = {name: getattr(lesson, name) for name in ("text", "request", "tool", "reply")}
        super().__init__(data, initial=initial | {"outcome": "error" if lesson.is_error else "result"})
        tools = dict.fromkeys([*(published_tools_of(lesson) or ()), *filter(None, [lesson.tool])])
        chooser = self.fields["tool"]
        assert isinstance(chooser, forms.ChoiceField)
        labelled = [(name, in_words(name).capitalize()) for name in tools]
        chooser.choices = [("", "No tool: give it at the start"), *labelled]

    def wording(self) -> Wording:
        """The cleaned fields as a Wording. With no tool chosen, the outcome and the reply are dropped."""
        given = self.cleaned_data
        if not given["tool"]:
            return Wording(given["text"], given["request"])
        return Wording(given["text"], given["request"], given["tool"], given["outcome"] == "error", given["reply"])


def published_tools_of(lesson: Lesson) -> list[str] | None:
    """The tools of the lesson's agent as it is published now. None if that agent is gone."""
    published = lesson.workflow.published
    block = published.file.block.get(lesson.block) if published else None
    return list(block.settings.get("tools", ())) if block and kind_of(block).is_agent else None


PAGE_SIZE = 50
RUNS_SHOWN = 5


@allow(Role.BUILDER)
@require_safe
def lessons(request: HttpRequest) -> HttpResponse:
    """The list of lessons with one status: by default the proposed ones, if there are any."""
    visible = Lesson.objects.visible_to(current_user(request))
    counts = dict(visible.values_list("status").annotate(Count("pk")))
    shown = request.GET.get("show", "")
    if shown not in Lesson.Status.values:
        shown = Lesson.Status.PROPOSED if Lesson.Status.PROPOSED in counts else Lesson.Status.ACCEPTED
    listed = visible.filter(status=shown).select_related("workflow", "proposed_by").defer("workflow__draft")
    page = Paginator(listed.order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    used = LessonUse.objects.filter(lesson__in=[lesson.pk for lesson in page], is_test=False)
    uses = dict(used.values_list("lesson").annotate(Count("pk")))
    context = {
        "page": page,
        "rows": [(lesson, in_words(lesson.tool), uses.get(lesson.pk, 0)) for lesson in page],
        "shown": shown,
        "tabs": [(status, label, counts.get(status, 0)) for status, label in Lesson.Status.choices],
    }
    return render(request, "workflows/agent/lessons/list.html", context)


@allow(Role.BUILDER)
@require_http_methods(["GET", "POST"])
def lesson_page(request: HttpRequest, lesson_id: int) -> HttpResponse:
    """Show a lesson with its uses, and save or accept its edited wording."""
    user = current_user(request)
    found = Lesson.objects.visible_to(user).select_related("workflow__published", "proposed_by")
    lesson = get_object_or_404(found, pk=lesson_id)
    form = LessonForm(lesson, request.POST if request.method == "POST" else None)
    if form.is_valid():
        is_accepted = "accept" in request.POST
        try:
            with transaction.atomic():
                changes.edit(lesson, form.wording(), user)
                if is_accepted:
                    changes.accept(lesson, user)
        except Refused as refusal:
            form.add_error(refusal.field if isinstance(refusal, InvalidField) else None, str(refusal))
        else:
            now = "is in use. The agent gets it in like situations from now on" if is_accepted else "is saved"
            messages.success(request, f"Lesson {lesson.pk} {now}.")
            return redirect("lessons") if is_accepted else redirect("lesson", lesson.pk)
    uses, tools = lesson.uses.filter(is_test=False), published_tools_of(lesson)
    latest = list(uses.order_by("-run_id").values_list("run_id", flat=True)[:RUNS_SHOWN])
    visible = set(Run.objects.visible_to(user).filter(pk__in=[lesson.source_id, *latest]).values_list("pk", flat=True))
    context = {
        "lesson": lesson,
        "form": form,
        "tool": in_words(lesson.tool),
        "uses": uses.count(),
        "runs": [run for run in latest if run in visible],
        "shows_source": lesson.source_id in visible,
        "is_limited": lesson.status != Lesson.Status.ACCEPTED
        and bool(lesson.source and lesson.source.limiting_teams()),
        "lacks": "agent" if tools is None else "tool" if lesson.tool and lesson.tool not in tools else "",
    }
    return render(request, "workflows/agent/lessons/lesson.html", context, status=422 if form.errors else 200)


@allow(Role.BUILDER)
@require_POST
def retire(request: HttpRequest, lesson_id: int) -> HttpResponse:
    user = current_user(request)
    changes.retire(get_object_or_404(Lesson.objects.visible_to(user), pk=lesson_id), user)
    messages.success(request, f"Lesson {lesson_id} is retired. You can restore it at any time.")
    return redirect(f"{reverse('lessons')}?show=retired")
