"""The Celery tasks: advance a run, prepare a collection, import a table."""

import logging

from celery import shared_task
from django.db import connection

from workflows.engine import log, queue
from workflows.resources.knowledge import embeddings
from workflows.resources.tables import imports
from workflows.runner import advance

logger = logging.getLogger(__name__)


@shared_task(name=queue.ADVANCE)
def advance_run(run_id: int) -> None:
    with log.about_run(run_id):
        try:
            advance.advance(run_id)
        except Exception:  # Celery would log it too, but without the run's id
            logger.exception("The run was interrupted; the sweep will take it up again")
        finally:
            connection.close()


@shared_task(name=embeddings.EMBED_TASK)
def prepare_collection(collection: int) -> None:
    try:
        embeddings.embed_collection(collection)
    finally:
        connection.close()


@shared_task(name=imports.IMPORT_TASK)
def work_on_import(job_id: int) -> None:
    try:
        imports.run_import_job(job_id)
    finally:
        connection.close()
