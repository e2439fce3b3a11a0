from collections import Counter
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from workflows.builder.trials import cases, reruns
from workflows.builder.trials.outcome import Outcome
from workflows.builder.trials.results import case_results, change_in_words
from workflows.builder.trials.varying import offer_for
from workflows.lib.values import Json
from workflows.models import Run, SavedCase, Workflow

MAX_LINES = 20
_VERBS = {
    "resume": "let it go on",
    "approve": "approved",
    "reject": "rejected",
    "supply": "gave the result",
    "finish": "answered",
    "cancel": "cancelled the run",
}


class ExpectationsForm(forms.ModelForm):  # type: ignore[type-arg]
    phrases = forms.CharField(
        label="Words that it must contain",
        help_text="One phrase a line. Capital letters make no difference.",
        required=False,
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
    )
    text = forms.CharField(label="The expected result", required=False, strip=False, widget=forms.Textarea({"rows": 3}))
    changes = forms.ChoiceField(label="Changes that it attempts", choices=SavedCase.Changes.choices)
    result = forms.ChoiceField(label="Its result", choices=SavedCase.Result.choices)
    varying_figures = forms.MultipleChoiceField(
        label="Figures, dates and IDs", required=False, widget=forms.CheckboxSelectMultiple
    )
    varying_fields = forms.MultipleChoiceField(
        label="Whole values, in every row", required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = SavedCase
        fields = cases.SETTINGS
        labels = {"same_path": "It takes the same path", "same_ending": "It ends the same way"}

    def __init__(self, data: QueryDict | None, case: SavedCase) -> None:
        super().__init__(data, instance=case)
        offer = offer_for(case)
        for name, choices in (("varying_figures", offer.figures), ("varying_fields", offer.fields)):
            cast(forms.MultipleChoiceField, self.fields[name]).choices = choices

    def clean(self) -> dict[str, Any]:
        """Refuse a “contains” check that has no phrases, and a case that expects nothing at all."""
        chosen = self.cleaned_data
        if chosen.get("result") == "contains" and chosen.get("phrases") == "":
            self.add_error("phrases", "Write the words that the result must contain.")
        if (
            not (chosen["same_path"] or chosen["same_ending"])
            and chosen.get("changes") == chosen.get("result") == "any"
        ):
            raise forms.ValidationError("This case would pass whatever happened. Expect at least one thing.")
        return chosen


@allow(Role.BUILDER)
@require_POST
def run_save_case(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.visible_to(current_user(request)), pk=run_id)
    try:
        case = cases.save_case(run, by=current_user(request))
    except Refused as refusal:
        return _refusal_as_json_or_flash(request, refusal) or redirect("run", run.pk)
    if _is_from_builder(request):
        return JsonResponse({"name": case.name})
    messages.success(request, "Saved as a test case. It is run again before each publishing.")
    return redirect("test_case", case.workflow_id, case.pk)


@allow(Role.BUILDER)
@require_http_methods(["GET", "POST"])
@never_cache
def workflow_tests(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Show the test cases with their results (204 to a poll if nothing changed). A POST runs one case, or all."""
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    if request.method == "POST":
        only = request.POST.get("case")
        wanted = [pk for pk in workflow.cases.values_list("pk", flat=True) if only in (None, str(pk))]
        try:
            reruns.run_cases(workflow.pk, by=current_user(request), only=wanted)
        except Refused as refusal:
            messages.error(request, str(refusal))
        return redirect("workflow_tests", workflow.pk)
    context = _advance_reruns_and_get_results(workflow)
    if "HX-Request" not in request.headers:
        return render(request, "workflows/builder/trials/cases.html", context)
    if request.GET.get("seen") == context["seen"]:
        return HttpResponse(status=204)  # so that nothing moves under the reader
    return render(request, "workflows/builder/trials/results.html", context)


@allow(Role.BUILDER)
@require_GET
@never_cache
def test_results(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """The test cases' results as JSON, for the builder's dialog while it checks a draft before publishing it."""
    context = _advance_reruns_and_get_results(get_object_or_404(Workflow, pk=workflow_id))
    html = render_to_string("workflows/builder/trials/results.html", context | {"in_builder": True})
    return JsonResponse({"html": html, "running": context["counts"]["running"], "unpassed": context["unpassed"]})


@allow(Role.BUILDER)
@require_http_methods(["GET", "POST"])
def test_case(request: HttpRequest, workflow_id: int, case_id: int) -> HttpResponse:
    """Show a test case, and save changes to what it expects."""
    case = get_object_or_404(SavedCase, pk=case_id, workflow=workflow_id)
    expected, name = Outcome.model_validate(case.expected), case.name
    form = ExpectationsForm(request.POST if request.method == "POST" else None, case)
    if isinstance(expected.result, str):
        form.initial["text"] = expected.result
    else:
        del form.fields["text"]
    if form.is_valid():
        typed = form.cleaned_data.get("text", "").replace("\r\n", "\n")
        if isinstance(expected.result, str) and typed != expected.result.replace("\r\n", "\n"):
            case.expected = case.expected | {"result": typed, "marks": None}
        cases.change_case(case, by=current_user(request))
        messages.success(request, f"“{case.name}” is saved.")
        return redirect("workflow_tests", workflow_id)
    changes = [change_in_words(change) for track in expected.tracks.values() for change in track.changes]
    decisions = [
        f"At {stop['where']}, {stop['decided']['by']} {_VERBS[stop['decided']['action']]}." for stop in case.decisions
    ]
    context = {
        "workflow": case.workflow,
        "case": case,
        "name": name,
        "form": form,
        "track": expected.tracks[""],
        "result": expected.result,
        "varying": [one for one in (form["varying_figures"], form["varying_fields"]) if one.subwidgets],
        "shows_varying": "varying" in request.GET or case.varying_figures or case.varying_fields,
        "changes": _truncate_lines(changes),
        "decisions": _truncate_lines(decisions),
    }
    return render(request, "workflows/builder/trials/case.html", context)


@allow(Role.BUILDER)
@require_POST
def test_case_accept(request: HttpRequest, workflow_id: int, case_id: int, run_id: int) -> HttpResponse:
    case = get_object_or_404(SavedCase, pk=case_id, workflow=workflow_id)
    try:
        cases.accept_rerun(case.pk, run_id, by=current_user(request))
    except Refused as refusal:
        return _refusal_as_json_or_flash(request, refusal) or redirect("workflow_tests", workflow_id)
    return JsonResponse({}) if _is_from_builder(request) else redirect("workflow_tests", workflow_id)


@allow(Role.BUILDER)
@require_POST
def test_case_delete(request: HttpRequest, workflow_id: int, case_id: int) -> HttpResponse:
    case = get_object_or_404(SavedCase, pk=case_id, workflow=workflow_id)
    cases.delete_case(case, by=current_user(request))
    messages.success(request, f"“{case.name}” is deleted.")
    return redirect("workflow_tests", workflow_id)


def _advance_reruns_and_get_results(workflow: Workflow) -> Json:
    reruns.advance_stalled_reruns(workflow.pk)
    results = case_results(workflow)
    counts = Counter(result.status for result in results)
    return {
        "workflow": workflow,
        "results": results,
        "counts": counts,
        "done": len(results) - counts["running"],
        "unpassed": len(results) - counts["passed"],
        "seen": "".join(result.status[0] for result in results),
    }


def _truncate_lines(lines: list[str]) -> list[str]:
    return lines if len(lines) <= MAX_LINES else [*lines[:MAX_LINES], f"And {len(lines) - MAX_LINES:,} more."]


def _is_from_builder(request: HttpRequest) -> bool:
    return request.content_type == "application/json"


def _refusal_as_json_or_flash(request: HttpRequest, refusal: Refused) -> HttpResponse | None:
    if _is_from_builder(request):
        return JsonResponse({"detail": str(refusal)}, status=422)
    messages.error(request, str(refusal))
    return None


_CASES = "workflows/<int:workflow_id>/cases"
urlpatterns = [
    path("runs/<int:run_id>/save-as-case/", run_save_case, name="run_save_case"),
    path(f"{_CASES}/", workflow_tests, name="workflow_tests"),
    path(f"{_CASES}/results/", test_results, name="test_results"),
    path(f"{_CASES}/<int:case_id>/", test_case, name="test_case"),
    path(f"{_CASES}/<int:case_id>/accept/<int:run_id>/", test_case_accept, name="test_case_accept"),
    path(f"{_CASES}/<int:case_id>/delete/", test_case_delete, name="test_case_delete"),
]
