from dataclasses import replace

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from accounts.access import ANYONE_SIGNED_IN, allow, signed_in
from accounts.models import User
from console.dashboard import comparing, drilldown
from console.dashboard.cells import whole
from console.dashboard.counting import BATCH
from console.dashboard.exports import SHEETS
from console.dashboard.figures import OUTCOMES
from console.dashboard.overview import overview_of
from console.dashboard.periods import DAY, PERIODS, Period, start_of
from console.dashboard.reading import narrowed, policy_names, sums_of
from console.dashboard.selection import Filters, Selection, day_field
from handoffs.models.total import Uncounted
from workflows.lib.intervals import ENOUGH_FOR_A_MEAN
from workflows.models import InstalledSample, Run, Workflow
from workflows.resources.downloads import rows_response

_BAD_LINK = "This link names a workflow, version, policy or period that does not exist. Download from the dashboard."


class RunFilters(Filters):
    figure = forms.RegexField(r"\A[a-z]+(:[A-Za-z0-9_-]{1,64}){0,2}\Z")
    bar = day_field()
    after_day = day_field()
    after_run = forms.IntegerField(min_value=1, max_value=2**62, required=False)


@allow(*ANYONE_SIGNED_IN)
@require_safe
def dashboard(request: HttpRequest) -> HttpResponse:
    reader, filters = signed_in(request), Filters(request.GET)
    selection = filters.selection()
    workflow = selection.workflow
    all_sums = sums_of(workflow, selection.period, reader)
    context = _frame(filters, selection) | {"is_counting": _is_counting(selection, reader)}
    if workflow:
        context["versions"] = workflow.versions.exclude(number=None).order_by("-number").values_list("pk", "number")
        context["policies"] = policy_names({selection.policy, *(one.policy for one in all_sums)})
    if sums := narrowed(all_sums, selection):
        return render(request, "console/dashboard/overview.html", context | overview_of(sums, selection))
    year = replace(selection, length="12m", until=None)
    runnable = Workflow.objects.filter(is_archived=False).exclude(published=None).only("name")
    wanted = [workflow.pk] if workflow else [*InstalledSample.objects.values_list("workflow", flat=True)]
    context |= {
        "outcomes": OUTCOMES,
        "year": year.address() if narrowed(sums_of(workflow, year.period, reader), year) else "",
        "to_try": runnable.filter(pk__in=wanted).first(),
    }
    return render(request, "console/dashboard/empty.html", context)


@allow(*ANYONE_SIGNED_IN)
@require_safe
def runs_behind(request: HttpRequest) -> HttpResponse:
    reader, filters = signed_in(request), RunFilters(request.GET)
    selection, given = filters.selection(), filters.cleaned_data
    period, figure = selection.period, given.get("figure", "")
    if given.get("bar"):
        period = Period(period.span, (start_of(period.span, given["bar"]),))
    sums = [one for one in narrowed(sums_of(selection.workflow, period, reader), selection) if figure in one.counts]
    if (title := drilldown.title_of(figure, sums)) is None:
        return redirect(selection.address())
    after = (given["after_day"], given["after_run"]) if given.get("after_day") and given.get("after_run") else None
    page = drilldown.page_of(figure, selection, period, sums, reader, after)
    count = sum(one.counts[figure] for one in sums)
    context = {
        "filters": filters,
        "selection": selection,
        "title": title,
        "period": period,
        "policy": policy_names([selection.policy]).get(selection.policy),
        "count": count,
        "count_words": whole(count),
        "rows": [(run, whole(tokens)) for run, tokens in page.rows],
        "older": page.older and {"day": page.older[0].isoformat(), "run": page.older[1]},
        "is_later_page": after is not None,
        "removed": 0 if after or page.older else count - len(page.rows),
    }
    return render(request, "console/dashboard/runs.html", context)


@allow(*ANYONE_SIGNED_IN)
@require_safe
def compare(request: HttpRequest) -> HttpResponse:
    filters = Filters(request.GET)
    selection = replace(filters.selection(), version=None, policy="")
    by, choices, sides = _sides(request, selection)
    context = _frame(filters, selection) | {"by": by, "choices": choices, "sides": sides}
    if sides:
        mixed = [(side, selection.behind("mixed", policy=side.key)) for side in sides if by == "policy"]
        context |= {
            "table": comparing.table_of(sides, selection),
            "verdict": comparing.verdict_of(sides) if sides[0] != sides[1] else "",
            "download": selection.query(by=by, a=sides[0].key, b=sides[1].key),
            "mixed": [(side, href) for side, href in mixed if side.counts["mixed"]],
            "is_unpriced": any(side.counts["unpriced"] for side in sides),
            "enough": ENOUGH_FOR_A_MEAN,
            "is_gone": any(request.GET.get(name, side.key) != side.key for name, side in zip("ab", sides, strict=True)),
        }
    return render(request, "console/dashboard/compare.html", context)


@allow(*ANYONE_SIGNED_IN)
@require_safe
def export(request: HttpRequest, sheet: str) -> HttpResponse:
    filters = Filters(request.GET)
    selection = filters.selection()
    if filters.errors:  # a file has no place to say that a filter was left out
        return HttpResponse(_BAD_LINK, "text/plain; charset=utf-8", status=422)
    if sheet in SHEETS:
        sums = narrowed(sums_of(selection.workflow, selection.period, signed_in(request)), selection)
        columns, rows = SHEETS[sheet](sums)
    elif sheet == "comparison" and (sides := _sides(request, selection)[2]):
        columns, rows = comparing.rows_for_a_file(sides)
    else:
        raise Http404
    return rows_response(columns, rows, f"{sheet} {selection.period.first} to {selection.period.last}", "csv")


def _frame(filters: Filters, selection: Selection) -> dict[str, object]:
    period, today = selection.period, timezone.now().date()
    later = period.next_last()
    return {
        "filters": filters,
        "selection": selection,
        "workflows": Workflow.objects.exclude(published=None).order_by("name", "pk").values_list("pk", "name"),
        "lengths": {name: words for name, (words, _, _) in PERIODS.items()},
        "earlier": (period.first - DAY).isoformat(),
        "has_later": period.last < today,
        "later": later.isoformat() if later < today else None,
    }


def _sides(request: HttpRequest, selection: Selection) -> tuple[str, list[comparing.Side], list[comparing.Side]]:
    """What is compared, all that could be, and the two that are: those asked for, or else the latest."""
    sums = sums_of(selection.workflow, selection.period, signed_in(request)) if selection.workflow else []
    known = comparing.sides_of(sums)
    usual = "policy" if len(known["version"]) < 2 <= len(known["policy"]) else "version"
    by = asked if (asked := request.GET.get("by", "")) in known else usual
    choices = known[by]
    if len(choices) < 2:
        return by, choices, []
    by_key = {side.key: side for side in choices}
    return by, choices, [by_key.get(request.GET.get(name, ""), choices[at]) for name, at in (("a", -2), ("b", -1))]


def _is_counting(selection: Selection, reader: User) -> bool:
    waiting = list(Uncounted.objects.values_list("pk", flat=True)[:BATCH])
    theirs = {"workflow": selection.workflow} if selection.workflow else {}
    return bool(waiting) and Run.objects.visible_to(reader).filter(pk__in=waiting, **theirs).exists()
