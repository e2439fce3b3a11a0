import json

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from accounts import audit
from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from handoffs.cases.access import visible_case
from handoffs.cases.case import load_case
from handoffs.models.briefing import Briefing, BriefingSettings
from handoffs.summary.briefing import ask_for_briefing, change_settings
from handoffs.summary.bundle import as_markdown, bundle_of
from handoffs.summary.summary import summary_of
from workflows.lib.values import Json
from workflows.llm.servers import default_label
from workflows.models import ModelServer
from workflows.resources.downloads import attachment_response

COST_SAMPLE_SIZE = 100
_CONTENT_TYPES = {"json": "application/json", "md": "text/markdown; charset=utf-8"}


@allow(Role.OPERATOR, Role.BUILDER)
@require_GET
def download(request: HttpRequest, handoff_id: int, extension: str) -> HttpResponse:
    """Download a case as JSON or Markdown. It is made from the journal, which has no internal notes or credentials."""
    if extension not in _CONTENT_TYPES:
        raise Http404
    handoff, user = visible_case(request, handoff_id), current_user(request)
    case = load_case(handoff)
    summary = summary_of(handoff, case, user)
    document: Json = {
        "id": handoff.pk,
        "run": handoff.run_id,
        "status": handoff.status,
        "created_at": handoff.created_at.isoformat(timespec="seconds"),
        "trigger": {"kind": handoff.kind, "reason": case.pause.reason},
        "summary": summary.as_text(),
        "bundle": bundle_of(case),
    }
    text = as_markdown(document, summary) if extension == "md" else json.dumps(document, indent=2, ensure_ascii=False)
    audit.record(user, "handoff.downloaded", handoff, format=extension)
    return attachment_response(text.encode(), f"case-{handoff.pk}.{extension}", _CONTENT_TYPES[extension])


@allow(Role.OPERATOR, Role.BUILDER)
@require_http_methods(["GET", "POST"])
@never_cache
def briefing(request: HttpRequest, handoff_id: int) -> HttpResponse:
    """Render the briefing, after asking for one on POST. Only that part, so a decision being typed stays as it is."""
    handoff, refusal = visible_case(request, handoff_id), ""
    if request.method == "POST":
        try:
            ask_for_briefing(handoff, current_user(request))
        except Refused as refused:
            refusal = str(refused)
    if "HX-Request" not in request.headers:
        return redirect("case", handoff.pk)
    found = Briefing.objects.filter(pk=handoff.pk).first()
    if request.method == "GET" and found and found.is_coming:
        return HttpResponse(status=204)
    context = {"handoff": handoff, "briefing": found, "refusal": refusal}
    return render(request, "handoffs/summary/briefing_body.html", context)


class BriefingSettingsForm(forms.Form):
    model = forms.ChoiceField(label="Model", required=False)
    for_every_case = forms.BooleanField(
        label="Write one for every new case",
        required=False,
        help_text="Otherwise one is written only when an operator asks for it.",
    )


@allow(Role.ADMIN)
@require_http_methods(["GET", "POST"])
def briefing_settings_page(request: HttpRequest) -> HttpResponse:
    current, default = BriefingSettings.current(), default_label()
    names = list(ModelServer.objects.order_by("name").values_list("name", flat=True))
    form = BriefingSettingsForm(request.POST if request.method == "POST" else None, initial=vars(current))
    choice = form.fields["model"]
    assert isinstance(choice, forms.ChoiceField)
    choice.choices = [("", f"The default ({default or 'none yet'})"), *((name, name) for name in names)]
    if form.is_valid():
        if form.cleaned_data["for_every_case"] and not (form.cleaned_data["model"] or default):
            form.add_error("model", "There is no default model. Choose a model, or add one under Models.")
        else:
            change_settings(**form.cleaned_data, by=current_user(request))
            messages.success(request, "Saved.")
            return redirect("briefings")
    latest = Briefing.objects.order_by("-pk").values_list("tokens", flat=True)[:COST_SAMPLE_SIZE]
    costs = [tokens for tokens in latest if tokens]
    context = {
        "form": form,
        "gone": current.model if current.model not in names else "",
        "count": len(costs),
        "total": f"{sum(costs):,}",
        "mean": f"{sum(costs) // max(len(costs), 1):,}",
    }
    return render(request, "handoffs/summary/briefing_settings.html", context, status=422 if form.errors else 200)
