"""How long a scrape of /metrics takes with 100,000 runs stored. Run: python -m benchmarks.metrics"""

import statistics
import time

from benchmarks.database import empty_database

RUNS, WAITING = 100_000, 10_000


def main():
    from django.conf import settings
    from django.db import connection
    from django.test import Client

    from handoffs.models import Handoff
    from workflows.builder.samples.catalogue import install_new_samples
    from workflows.models import Run

    workflow, *_ = install_new_samples()
    workflow.refresh_from_db()
    of = {"workflow": workflow, "version": workflow.published}
    waiting, ended = {"status": "waiting", "waits_for": "person"}, {"status": "succeeded"}
    Run.objects.bulk_create((Run(**of, **(ended if n % (RUNS // WAITING) else waiting)) for n in range(RUNS)), 2000)
    held = Run.objects.filter(**waiting).values_list("pk", flat=True)
    Handoff.objects.bulk_create((Handoff(run_id=pk, workflow=workflow, seq=1, kind="asked") for pk in held), 2000)
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")  # as autovacuum would

    settings.HANDRAIL_METRICS_TOKEN = "token"
    client, took = Client(headers={"Host": "localhost", "Authorization": "Bearer token"}), []
    for _ in range(21):
        began = time.perf_counter()
        reply = client.get("/metrics")
        took.append(time.perf_counter() - began)
        assert f"handrail_cases_open {WAITING}" in reply.text
    print(f"{connection.display_name}: median {statistics.median(took) * 1000:.0f} ms")


if __name__ == "__main__":
    with empty_database():
        main()
