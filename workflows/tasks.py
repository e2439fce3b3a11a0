"""The Celery tasks: start queued runs, prepare a collection, import a table."""

from celery import shared_task

from workflows.engine import queue
from workflows.resources.knowledge import embeddings
from workflows.resources.tables import imports
from workflows.runner import dispatcher


@shared_task(name=queue.ADVANCE)
def start_queued_runs(_run_id: int) -> None:
    """The message names the run that was queued, but others may come before it."""
    dispatcher.of_this_worker().dispatch_or_leave_to_poll()


@shared_task(name=embeddings.EMBED_TASK)
def prepare_collection(collection: int) -> None:
    embeddings.embed_collection(collection)


@shared_task(name=imports.IMPORT_TASK)
def work_on_import(job_id: int) -> None:
    imports.run_import_job(job_id)
