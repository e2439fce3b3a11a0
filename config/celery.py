from typing import Any

from celery import Celery, Task
from django.conf import settings
from django.db import connection

_REDIS_OPTIONS = {
    "socket_connect_timeout": 3,
    "socket_timeout": 10,
    # A sender never waits for Redis to come back: workers find queued runs by themselves.
    "max_retries": 0,
    # Nor need Redis keep the messages that a worker has taken. With that on, kombu 5.7 crashes the worker when
    # Redis goes away before one of them is acknowledged.
    "ack_emulation": False,
}


class ConnectionClosingTask(Task):  # type: ignore[type-arg]
    """Every task ends by giving its thread's database connection back."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        finally:
            connection.close()


app = Celery("handrail", fixups=[], task_cls=ConnectionClosingTask)
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport_options={"polling_interval": 0.02} if settings.HANDRAIL_EMBEDDED else _REDIS_OPTIONS,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    imports=[
        "workflows.tasks",
        "monitor.learning.fits",
        "monitor.rule_proposals.reading",
        "handoffs.summary.briefing",
    ],
    task_default_queue="handrail",
    task_ignore_result=True,
    task_publish_retry=False,
    # Messages are acknowledged early. What they ask for is in the database, and is found there if one is lost.
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)
app.set_default()
