"""Which workers are alive. Each says so in the database, which every process can read when Redis is down."""

import os
import socket
import time
import uuid
from datetime import timedelta
from functools import cache

import redis
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from accounts.secrets import secret_keys
from monitor.models import Worker
from workflows.engine import lease

REPORT_SECONDS = 5
GONE_AFTER = timedelta(seconds=30)
FORGOTTEN_AFTER = timedelta(days=1)
START_UP_SECONDS = 90
_WORKER_ID = uuid.uuid4()
_reported_at: float | None = None
_expected_from: float | None = None


def report_alive() -> None:
    """Store a heartbeat if due, unless stopping, when it takes no runs. The first also deletes long-gone workers."""
    global _reported_at
    if lease.stopping.done() or (_reported_at and time.monotonic() - _reported_at < REPORT_SECONDS):
        return
    if _reported_at is None:
        Worker.objects.filter(seen_at__lt=timezone.now() - FORGOTTEN_AFTER).delete()
    has_queue = not queue_error()
    name = f"process {os.getpid()} on {socket.gethostname()}"
    fingerprint = key_fingerprint(secret_keys()[0])
    Worker(_WORKER_ID, name, timezone.now(), has_queue, settings.HANDRAIL_CONCURRENCY, fingerprint).save()
    _reported_at = time.monotonic()


def report_stopped() -> None:
    Worker.objects.filter(pk=_WORKER_ID).delete()


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - GONE_AFTER)


def expect_workers() -> None:
    """Start the grace period before missing workers count as an outage. They wait for the server's migrations."""
    global _expected_from
    _expected_from = time.monotonic() + START_UP_SECONDS


def outage() -> str:
    """What is missing: "workers", "queue" (Redis) or "". Always "" during the grace period of `expect_workers`."""
    if _expected_from is None or time.monotonic() < _expected_from:
        return ""
    have_queue = list(live_workers().values_list("has_queue", flat=True))
    return "" if any(have_queue) else "queue" if have_queue else "workers"


def queue_error() -> str:
    """The error from a test write to Redis, or "". A full or read-only one would still answer a ping."""
    if settings.HANDRAIL_EMBEDDED:
        return ""
    try:
        _redis_client(settings.REDIS_URL).set("handrail.probe", 1, ex=1)
    except (redis.RedisError, OSError) as error:
        return str(error) or type(error).__name__
    except (ValueError, TypeError):  # whose text may quote a password
        return "REDIS_URL does not look like redis://host:6379/0"
    return ""


def key_fingerprint(key: str) -> str:
    """A fingerprint that tells whether two processes have the same secret key, and nothing else about it."""
    return salted_hmac("monitor.workers", "mark", secret=key, algorithm="sha256").hexdigest()[:16]


@cache
def _redis_client(url: str) -> redis.Redis:
    return redis.Redis.from_url(url, socket_connect_timeout=5, socket_timeout=5)
