"""`/metrics`, for Prometheus. All of it is read from the database, so any web process answers for every worker."""

from collections.abc import Iterator
from itertools import accumulate

from django.conf import settings
from django.db import DatabaseError
from django.db.models import Count, Min, Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from accounts.access import public
from console.operations.health import stuck_runs
from handoffs.models import Handoff
from handoffs.models.notice import Delivery
from monitor.operations import counts, workers
from monitor.watcher.kinds import KINDS
from workflows.models import ENDED, Run, Status, WaitsFor


@public
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    expected = settings.HANDRAIL_METRICS_TOKEN
    if not (expected and scheme.lower() == "bearer" and constant_time_compare(token.strip(), expected)):
        words = "Set HANDRAIL_METRICS_TOKEN on the server, and send it as “Authorization: Bearer TOKEN”.\n"
        return HttpResponse(words, "text/plain; charset=utf-8", status=403)
    try:
        return HttpResponse(generate_latest(_Collector()), CONTENT_TYPE_PLAIN_0_0_4)
    except DatabaseError:
        return HttpResponse("The database does not answer.\n", "text/plain", status=503)


class _Collector:
    def collect(self) -> list[Metric]:
        return [*_worker_metrics(), *_run_metrics(), *_case_and_notice_metrics(), *_cumulative_metrics()]


def _worker_metrics() -> Iterator[Metric]:
    places = list(workers.live_workers().filter(has_queue=True).values_list("places", flat=True))
    yield GaugeMetricFamily("handrail_workers", "Workers that are alive and reach the queue.", len(places))
    yield GaugeMetricFamily("handrail_worker_places", "How many runs they can advance at once.", sum(places))


def _run_metrics() -> Iterator[Metric]:
    unfinished = Run.objects.filter(status__in=[status for status in Status if status not in ENDED])
    waiting = [f"waiting_for_{cause}" for cause in WaitsFor]
    states = dict.fromkeys([Status.QUEUED.value, Status.RUNNING.value, *waiting], 0)
    for status, waits_for, number in unfinished.values_list("status", "waits_for").annotate(Count("pk")):
        states[f"waiting_for_{waits_for}" if waits_for else status] = number
    yield _labelled_gauge("handrail_runs", "Runs that have not ended.", "state", states)
    stuck = {reason: runs.count() for reason, runs in stuck_runs().items()}
    yield _labelled_gauge("handrail_runs_stuck", "Runs that should be moving and are not.", "reason", stuck)


def _case_and_notice_metrics() -> Iterator[Metric]:
    now = timezone.now()
    cases = Handoff.objects.filter(status=Handoff.Status.OPEN, is_test=False).aggregate(
        open=Count("pk"), overdue=Count("pk", filter=Q(due_at__lt=now)), oldest=Min("created_at")
    )
    age = (now - (cases["oldest"] or now)).total_seconds()
    failing = Delivery.objects.exclude(error="").count()
    yield GaugeMetricFamily("handrail_cases_open", "Cases in the inbox.", cases["open"])
    yield GaugeMetricFamily("handrail_cases_overdue", "Open cases past their due time.", cases["overdue"])
    yield GaugeMetricFamily("handrail_oldest_case_seconds", "The age of the oldest open case.", age)
    yield GaugeMetricFamily("handrail_notices_failing", "Emails and webhook messages that could not be sent.", failing)


def _cumulative_metrics() -> Iterator[Metric]:
    totals = counts.totals()
    ended = CounterMetricFamily("handrail_runs_ended", "Runs that have ended.", labels=["status"])
    for status in ENDED:
        ended.add_metric([status.value], totals["ended", status.value])
    yield ended
    handoffs = CounterMetricFamily("handrail_handoffs", "Times that a run went to a person.", labels=["trigger"])
    for kind in KINDS:
        handoffs.add_metric([kind], totals["handoffs", kind])
    yield handoffs
    within = accumulate(totals["took", str(bound)] for bound in counts.DURATION_BUCKETS)
    buckets = list(zip(map(floatToGoString, counts.DURATION_BUCKETS), within, strict=True))
    yield HistogramMetricFamily(
        "handrail_run_seconds", "From a run's start to its end.", buckets, totals["seconds", ""]
    )


def _labelled_gauge(name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for value, number in values.items():
        family.add_metric([value], number)
    return family
