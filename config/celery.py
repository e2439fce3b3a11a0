from celery import Celery
from django.conf import settings

_REDIS_OPTIONS = {
    "socket_connect_timeout": 3,
    "socket_timeout": 10,
    # A sender never waits for Redis to come back: the sweep sends again what could not be sent.
    "max_retries": 0,
    # Nor need Redis keep the messages that a worker has taken. With that on, kombu 5.7 crashes the worker when
    # Redis goes away before one of them is acknowledged.
    "ack_emulation": False,
}

app = Celery("handrail", fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport_options={"polling_interval": 0.02} if settings.HANDRAIL_EMBEDDED else _REDIS_OPTIONS,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    imports=[
        "workflows.tasks",
        "monitor.learning.fits",
        "handoffs.summary.briefing",
    ],
    task_default_queue="handrail",
    task_ignore_result=True,
    task_publish_retry=False,
    # Messages are acknowledged early. Leases bring a run back in seconds, where late acks take minutes.
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)
app.set_default()
