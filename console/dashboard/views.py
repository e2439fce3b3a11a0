from dataclasses import replace

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from accounts.access import ANYONE_SIGNED_IN, allow, current_user
from accounts.models import User
from console.dashboard import comparing, drilldown
from console.dashboard.cells import format_count
from console.dashboard.counting import BATCH
from console.dashboard.exports import SHEETS
from console.dashboard.figures import OUTCOMES
from console.dashboard.overview import overview_context
from console.dashboard.selection import DAY, PERIODS, DashboardFilters, Period, Selection, day_field, span_start
from console.dashboard.totals import filter_totals, policy_names, visible_totals
from handoffs.models.total import Uncounted
from monitor.policies.stakes_check import all_stored_faults
from workflows.lib.intervals import MIN_COUNT_FOR_MEAN
from workflows.models import InstalledSample, Run, Workflow
from workflows.resources.downloads import spreadsheet_response

_BAD_LINK = "This link names a workflow, version, policy or period that does not exist. Download from the dashboard."


class RunFilters(DashboardFilters):
    figure = forms.RegexField(r"\A[a-z]+(:[A-Za-z0-9_-]{1,64}){0,2}\Z")
    bar = day_field()
    after_day = day_field()
    after_run = forms.IntegerField(min_value=1, max_value=2**62, required=False)


@allow(*ANYONE_SIGNED_IN)
@require_safe
def dashboard(request: HttpRequest) -> HttpResponse:
    reader, filters = current_user(request), DashboardFilters(request.GET)
    selection = filters.selection()
    workflow = selection.workflow
    all_totals = visible_totals(workflow, selection.period, reader)
    context = _filter_bar_context(filters, selection) | {"is_counting": _has_uncounted_runs(selection, reader)}
    if reader.is_admin:
        context["stakes_faults"] = all_stored_faults()
    if workflow:
        context["versions"] = workflow.versions.exclude(number=None).order_by("-number").values_list("pk", "number")
        context["policies"] = policy_names({selection.policy, *(row.policy for row in all_totals)})
    if totals := filter_totals(all_totals, selection):
        return render(request, "console/dashboard/overview.html", context | overview_context(totals, selection))
    year = replace(selection, length="12m", until=None)
    runnable = Workflow.objects.filter(is_archived=False).exclude(published=None).only("name")
    wanted = [workflow.pk] if workflow else [*InstalledSample.objects.values_list("workflow", flat=True)]
    context |= {
        "outcomes": OUTCOMES,
        "year": year.dashboard_url() if filter_totals(visible_totals(workflow, year.period, reader), year) else "",
        "to_try": runnable.filter(pk__in=wanted).first(),
    }
    return render(request, "console/dashboard/empty.html", context)


@allow(*ANYONE_SIGNED_IN)
@require_safe
def figure_runs_page(request: HttpRequest) -> HttpResponse:
    reader, filters = current_user(request), RunFilters(request.GET)
    selection, data = filters.selection(), filters.cleaned_data
    period, figure = selection.period, data.get("figure", "")
    if data.get("bar"):
        period = Period(period.span, (span_start(period.span, data["bar"]),))
    visible = visible_totals(selection.workflow, period, reader)
    totals = [row for row in filter_totals(visible, selection) if figure in row.counts]
    if (title := drilldown.figure_title(figure, totals)) is None:
        return redirect(selection.dashboard_url())
    after = (data["after_day"], data["after_run"]) if data.get("after_day") and data.get("after_run") else None
    page = drilldown.page_of_runs(figure, selection, period, totals, reader, after)
    count = sum(row.counts[figure] for row in totals)
    context = {
        "filters": filters,
        "selection": selection,
        "title": title,
        "period": period,
        "policy": policy_names([selection.policy]).get(selection.policy),
        "count": count,
        "count_words": format_count(count),
        "rows": [(run, format_count(tokens)) for run, tokens in page.rows],
        "older": page.older and {"day": page.older[0].isoformat(), "run": page.older[1]},
        "is_later_page": after is not None,
        "removed": 0 if after or page.older else count - len(page.rows),
    }
    return render(request, "console/dashboard/runs.html", context)


@allow(*ANYONE_SIGNED_IN)
@require_safe
def comparison_page(request: HttpRequest) -> HttpResponse:
    filters = DashboardFilters(request.GET)
    selection = replace(filters.selection(), version=None, policy="")
    by, choices, sides = _choose_sides(request, selection)
    context = _filter_bar_context(filters, selection) | {"by": by, "choices": choices, "sides": sides}
    if sides:
        mixed = [(side, selection.runs_url("mixed", policy=side.key)) for side in sides if by == "policy"]
        context |= {
            "table": comparing.comparison_table(sides, selection),
            "verdict": comparing.success_rate_verdict(sides) if sides[0] != sides[1] else "",
            "download": selection.query(by=by, a=sides[0].key, b=sides[1].key),
            "mixed": [(side, href) for side, href in mixed if side.counts["mixed"]],
            "is_unpriced": any(side.counts["unpriced"] for side in sides),
            "enough": MIN_COUNT_FOR_MEAN,
            "is_gone": any(request.GET.get(name, side.key) != side.key for name, side in zip("ab", sides, strict=True)),
        }
    return render(request, "console/dashboard/compare.html", context)


@allow(*ANYONE_SIGNED_IN)
@require_safe
def export_sheet(request: HttpRequest, sheet: str) -> HttpResponse:
    filters = DashboardFilters(request.GET)
    selection = filters.selection()
    if filters.errors:  # a file has no place to say that a filter was left out
        return HttpResponse(_BAD_LINK, "text/plain; charset=utf-8", status=422)
    if sheet in SHEETS:
        totals = filter_totals(visible_totals(selection.workflow, selection.period, current_user(request)), selection)
        columns, rows = SHEETS[sheet](totals)
    elif sheet == "comparison" and (sides := _choose_sides(request, selection)[2]):
        columns, rows = comparing.comparison_sheet(sides)
    else:
        raise Http404
    return spreadsheet_response(columns, rows, f"{sheet} {selection.period.first} to {selection.period.last}", "csv")


def _filter_bar_context(filters: DashboardFilters, selection: Selection) -> dict[str, object]:
    period, today = selection.period, timezone.now().date()
    later = period.next_period_end()
    return {
        "filters": filters,
        "selection": selection,
        "workflows": Workflow.objects.exclude(published=None).order_by("name", "pk").values_list("pk", "name"),
        "lengths": {name: words for name, (words, _, _) in PERIODS.items()},
        "earlier": (period.first - DAY).isoformat(),
        "has_later": period.last < today,
        "later": later.isoformat() if later < today else None,
    }


def _choose_sides(request: HttpRequest, selection: Selection) -> tuple[str, list[comparing.Side], list[comparing.Side]]:
    """Returns "version" or "policy", all that can be compared, and the two asked for or else the latest two."""
    totals = visible_totals(selection.workflow, selection.period, current_user(request)) if selection.workflow else []
    known = comparing.comparable_sides(totals)
    default = "policy" if len(known["version"]) < 2 <= len(known["policy"]) else "version"
    by = asked if (asked := request.GET.get("by", "")) in known else default
    choices = known[by]
    if len(choices) < 2:
        return by, choices, []
    by_key = {side.key: side for side in choices}
    return by, choices, [by_key.get(request.GET.get(name, ""), choices[at]) for name, at in (("a", -2), ("b", -1))]


def _has_uncounted_runs(selection: Selection, reader: User) -> bool:
    waiting = list(Uncounted.objects.values_list("pk", flat=True)[:BATCH])
    of_workflow = {"workflow": selection.workflow} if selection.workflow else {}
    return bool(waiting) and Run.objects.visible_to(reader).filter(pk__in=waiting, **of_workflow).exists()
