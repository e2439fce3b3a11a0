from celery import shared_task
from django.db import connection

from workflows.resources.tables import imports


@shared_task(name=imports.WORK)
def work_on_import(job_id: int) -> None:
    try:
        imports.work_on(job_id)
    finally:
        connection.close()
