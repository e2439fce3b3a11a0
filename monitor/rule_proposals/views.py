import re

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from monitor.backtest.rules import backtest_rules
from monitor.models import PolicyReading, ProposedRule
from monitor.rule_editor.checking import Mistake
from monitor.rule_editor.trial import shown_call
from monitor.rule_proposals import document, proposals
from monitor.rule_proposals.prompt import describe_tools
from monitor.rule_proposals.reading import INTERRUPTED, is_under_way, start_reading
from monitor.watcher.policy import BadPolicy
from workflows.builder.tool_catalog import tool_catalog
from workflows.graph.rule_sentence import sentence_words
from workflows.lib.documents.errors import BadInput
from workflows.lib.values import Json
from workflows.llm.servers import default_label
from workflows.models import Document, Workflow
from workflows.models.workspace import current_region
from workflows.resources.uploads import clean_filename, takes_files

MAX_STOPPED_SHOWN = 5


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
@takes_files
def document_page(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Ask for a policy document. A POST starts the reading."""
    workflow, error = get_object_or_404(Workflow, pk=workflow_id), ""
    if request.method == "POST":
        try:
            start_reading(workflow, *_posted_document(request), by=current_user(request))
        except (Refused, BadInput) as refusal:
            error = str(refusal)
        else:
            return redirect("rule_proposals", workflow.pk)
    context = {
        "workflow": workflow,
        "error": error,
        "typed": request.POST,
        "model": default_label(),
        "documents": Document.objects.select_related("collection").order_by("collection__name", "name"),
        "tools": describe_tools(workflow, current_user(request)),
        "reading": PolicyReading.objects.filter(workflow=workflow).only("name").first(),
    }
    return render(request, "monitor/rule_proposals/document.html", context, status=422 if error else 200)


def _posted_document(request: HttpRequest) -> tuple[str, str]:
    """The name and the text of what was pasted, uploaded or chosen. Raises Refused and BadInput."""
    text, file, chosen = request.POST.get("text", "").strip(), request.FILES.get("file"), request.POST.get("document")
    if sum(map(bool, (text, file, chosen))) != 1:
        raise Refused("Give one document: paste its text, upload it, or choose it from Knowledge.")
    if file:
        return (name := clean_filename(file.name or "")), document.text_of_file(name, file.read())
    if not chosen:
        return "Pasted text", text
    if not (re.fullmatch("[0-9]{1,18}", chosen) and (found := Document.objects.filter(pk=chosen).first())):
        raise Refused("That document has been removed from Knowledge. Choose another.")
    return found.name, document.text_of_document(found)


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def proposals_page(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Show the reading's progress, or what it proposed. A POST stops and discards it."""
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    readings = PolicyReading.objects.filter(workflow=workflow)
    if request.method == "POST":
        readings.delete()
        return redirect("business_rules", workflow.pk)
    reading = readings.first()
    context: Json = {"workflow": workflow, "reading": reading, "is_under_way": reading and is_under_way(reading)}
    if "progress" in request.GET:
        if not context["is_under_way"]:
            return HttpResponse(headers={"HX-Refresh": "true"})
        return render(request, "monitor/rule_proposals/progress.html", context)
    if reading is None:
        return redirect("rule_document", workflow.pk)
    if not context["is_under_way"]:
        context |= _findings(request, reading)
    return render(request, "monitor/rule_proposals/proposals.html", context)


def _findings(request: HttpRequest, reading: PolicyReading) -> Json:
    listed, catalog = list(reading.proposals.order_by("pk")), tool_catalog(reading.workflow, current_user(request))
    shown = [
        {
            "proposal": one,
            "quotes": dict.fromkeys(reading.sentences[at] for at in one.sentences),
            "words": sentence_words(one.business_rule),
            "unseen": proposals.unseen_values(one.business_rule, catalog),
        }
        for one in listed
    ]
    return {
        "failure": INTERRUPTED if reading.alive_at else reading.failure,
        "shown": shown,
        "open_count": sum(one.state == ProposedRule.State.OPEN for one in listed),
        "uncovered": list(proposals.uncovered(reading, listed)),
    }


@allow(Role.ADMIN)
@require_safe
def backtest_proposals(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """The back-test of each open proposal, for its place on the page."""
    workflow, region = get_object_or_404(Workflow, pk=workflow_id), current_region()
    listed = list(ProposedRule.objects.filter(reading__workflow=workflow, state=ProposedRule.State.OPEN))
    backtest = backtest_rules(workflow, [one.business_rule for one in listed])
    rows = [
        (one, results, [shown_call(calls[0], region) for calls in results.stopped[:MAX_STOPPED_SHOWN]])
        for one, results in zip(listed, backtest.results, strict=True)
    ]
    return render(request, "monitor/rule_proposals/backtests.html", {"backtest": backtest, "rows": rows})


@allow(Role.ADMIN)
@require_POST
def decide_proposal(request: HttpRequest, workflow_id: int, proposal_id: int) -> HttpResponse:
    """Accept or dismiss a proposal, or bring a dismissed one back, as `do` says."""
    page = reverse("rule_proposals", args=[get_object_or_404(Workflow, pk=workflow_id).pk])
    proposal = ProposedRule.objects.filter(reading__workflow=workflow_id, pk=proposal_id).first()
    try:
        if proposal is None:
            raise Refused("That proposal was discarded, or another document has been read since.")
        if request.POST.get("do") == "accept":
            proposals.accept(proposal, by=current_user(request))
        else:
            proposals.set_dismissed(proposal, request.POST.get("do") == "dismiss")
    except (Refused, Mistake, BadPolicy) as refusal:
        messages.error(request, f"Nothing was changed. {refusal}")
        return redirect(page)
    return redirect(f"{page}#proposal-{proposal_id}")
