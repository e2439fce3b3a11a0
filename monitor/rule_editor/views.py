import re

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import allow, current_user
from accounts.models import Role
from monitor.backtest.rules import try_rule
from monitor.models import PolicyReading, ProposedRule
from monitor.policies.rules import listed_rules
from monitor.policies.store import own_policy, versions_of
from monitor.policies.tallies import tallies_of
from monitor.rule_editor.checking import Mistake, check_draft
from monitor.rule_editor.controls import Controls
from monitor.rule_editor.draft import Draft
from monitor.rule_editor.editing import Editing
from monitor.rule_editor.samples import fetch_sample
from monitor.rule_editor.saving import RuleChanged, digest_of, replace_rule
from monitor.rule_editor.trial import shown_call, trial_of
from monitor.rule_editor.typos import likely_typos
from monitor.watcher.policy import BadPolicy
from workflows.builder.rule_fit import RuleFit
from workflows.builder.tool_catalog import catalog_of_file, current_file, tool_catalog
from workflows.graph.rule_sentence import rule_sentence, sentence_words
from workflows.lib.values import Json
from workflows.lib.writing import label_of
from workflows.models import Workflow
from workflows.models.workspace import current_region


@allow(Role.ADMIN)
@require_safe
def rules_page(request: HttpRequest, workflow_id: int) -> HttpResponse:
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    context = {
        "workflow": workflow,
        "latest": versions_of(workflow).select_related("set_by").first(),
        "business_rules": listed_rules(own_policy(workflow), tallies_of(workflow.pk)),
        "has_reading": PolicyReading.objects.filter(workflow=workflow).exists(),
        "has_tools": bool(catalog_of_file(current_file(workflow))),
    }
    return render(request, "monitor/rule_editor/list.html", context)


@allow(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def rule_page(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Edit the rule whose key is `rule` in the query, an open `proposal`, or a new one. A POST saves or removes it."""
    workflow, key = get_object_or_404(Workflow, pk=workflow_id), request.GET.get("rule", "")
    rules = listed_rules(own_policy(workflow), tallies_of(workflow.pk))
    stored = next((one for one in rules if one.key == key), None)
    context: Json = {"stored": stored, "seen": request.POST.get("seen", digest_of(stored.rule if stored else None))}
    proposal = None if key else _open_proposal(workflow, request.GET.get("proposal", ""))
    context["quotes"] = proposal and dict.fromkeys(proposal.reading.sentences[at] for at in proposal.sentences)
    if request.method != "POST":
        if key and stored is None:
            messages.warning(request, "That rule has been renamed or removed.")
            return redirect("business_rules", workflow.pk)
        opened = stored.rule if stored else proposal.business_rule if proposal else None
        editing = _editing(request, workflow, Draft.of_rule(opened) if opened else Draft())
        return _render_editor(request, "page", workflow, editing, {}, context)
    editing, is_removal = _editing(request, workflow, Draft.of_form(request.POST)), "remove" in request.POST
    checked = check_draft(editing, current_region())
    mistakes = {} if is_removal else checked.mistakes
    if not mistakes:
        rule = None if is_removal else checked.rule
        try:
            has_changed = replace_rule(workflow, key, context["seen"], rule, current_user(request))
        except RuleChanged as changed:
            latest = versions_of(workflow).select_related("set_by").first()
            context |= {"seen": digest_of(changed.now), "is_stale": True, "latest": latest}
            context |= {"theirs": changed.now and rule_sentence(changed.now)}
        except Mistake as mistake:
            mistakes = {mistake.control: str(mistake)}
        except BadPolicy as error:
            mistakes = {"policy": str(error)}
        else:
            saved = "The rule is removed." if is_removal else "Saved. The rule applies from now on."
            messages.success(request, saved if has_changed else "Nothing had changed.")
            if proposal and rule:
                accepted = {"state": ProposedRule.State.ACCEPTED, "rule": rule.model_dump(mode="json")}
                ProposedRule.objects.filter(pk=proposal.pk).update(**accepted)
                return redirect(f"{reverse('rule_proposals', args=[workflow.pk])}#proposal-{proposal.pk}")
            return redirect("business_rules", workflow.pk)
    return _render_editor(request, "page", workflow, editing, mistakes, context | {"focus": next(iter(mistakes), "")})


def _open_proposal(workflow: Workflow, number: str) -> ProposedRule | None:
    proposals = ProposedRule.objects.filter(reading__workflow=workflow, state=ProposedRule.State.OPEN)
    return proposals.filter(pk=number).first() if re.fullmatch("[0-9]{1,18}", number) else None


@allow(Role.ADMIN)
@require_POST
def redraw_rule(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Draw the editor's controls again, after a choice or after the button that is named by `do`."""
    workflow = get_object_or_404(Workflow, pk=workflow_id)
    editing = _editing(request, workflow, Draft.of_form(request.POST))
    draft, mistakes, context = editing.draft, dict[str, str](), dict[str, object]()
    match request.POST.get("do", "").split(":"):
        case ["add", what]:
            context["focus"] = editing.add(what)
        case ["remove", key]:
            context["focus"] = editing.remove(key)
        case ["formula"] if draft.formula is None:
            checked = check_draft(editing, current_region())
            draft.formula, context["focus"] = checked.formula, "formula"
            mistakes = checked.mistakes if checked.formula is None else {}
        case ["rows"] if not draft.show_as_rows():
            mistakes = {"formula": "The drop-downs cannot show this formula. Empty it to start again with them."}
        case ["fetch", key]:
            context["fetched_for"] = key
            try:
                editing = _with_sample(request, workflow, editing, key)
            except Mistake as mistake:
                context["fetch_mistake"] = str(mistake)
    editing.settle()
    response = _render_editor(request, "fields", workflow, editing, mistakes, context)
    response["HX-Trigger-After-Swap"] = '{"rule-changed": {"target": "body"}}'
    return response


@allow(Role.ADMIN)
@require_POST
def backtest_draft(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Show the posted draft as a sentence, tried on one past call and on all past runs. Nothing is saved or called."""
    workflow, region = get_object_or_404(Workflow, pk=workflow_id), current_region()
    editing = _editing(request, workflow, Draft.of_form(request.POST))
    checked = check_draft(editing, region)
    misfit = RuleFit(current_file(workflow)).fault(checked.rule) if checked.rule else ""
    context: Json = {"workflow": workflow, "to_do": misfit or next(iter(checked.mistakes.values()), "")}
    if checked.rule and not misfit:
        context |= {"rule": checked.rule, "typos": list(likely_typos(editing))}
        shown = request.POST.get("call", "")
        context |= trial_of(workflow, checked.rule, "" if shown == request.POST.get("suggested") else shown, region)
        context |= {"words": sentence_words(checked.rule), "tool": label_of(checked.rule.tool)}
    return render(request, "monitor/rule_editor/trial.html", context)


@allow(Role.ADMIN)
@require_POST
def try_draft(request: HttpRequest, workflow_id: int) -> HttpResponse:
    """Show the posted draft's values and verdict for the past call that is named by `call`."""
    workflow, region = get_object_or_404(Workflow, pk=workflow_id), current_region()
    rule = check_draft(_editing(request, workflow, Draft.of_form(request.POST)), region).rule
    call = try_rule(workflow, rule, request.POST.get("call", "")) if rule else None
    return render(request, "monitor/rule_editor/verdict.html", {"tried": call and shown_call(call, region)})


def _with_sample(request: HttpRequest, workflow: Workflow, editing: Editing, key: str) -> Editing:
    """Fetch a sample for the look-up in that row. Raises Mistake."""
    name = next((row.tool for row in editing.draft.lookups if row.key == key), "")
    if (tool := next((tool for tool in editing.lookup_tools if tool.name == name), None)) is None:
        raise Mistake(key, "Only a tool that reads, and changes nothing, can give a sample")
    typed = dict(zip(request.POST.getlist(f"{key}-sample-input"), request.POST.getlist(f"{key}-sample"), strict=False))
    editing.draft.fetched[name] = fetch_sample(workflow, tool, typed, current_user(request), key)
    return _editing(request, workflow, editing.draft)


def _editing(request: HttpRequest, workflow: Workflow, draft: Draft) -> Editing:
    editing = Editing(draft, tool_catalog(workflow, current_user(request), draft.fetched))
    editing.settle()
    return editing


def _render_editor(
    request: HttpRequest, name: str, workflow: Workflow, editing: Editing, mistakes: dict[str, str], context: Json
) -> HttpResponse:
    controls = Controls(editing, current_region(), mistakes)
    shared = {"workflow": workflow, "draft": editing.draft, "controls": controls, "mistakes": mistakes}
    return render(request, f"monitor/rule_editor/{name}.html", context | shared)
