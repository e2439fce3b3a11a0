import pytest
from django.db import connection

from workflows.engine import cpu
from workflows.models import RunPriority


@pytest.mark.production_only
def test_a_run_waits_for_a_permit_without_its_pooled_connection(transactional_db):
    with cpu.shared(RunPriority.BACKGROUND):
        connection.ensure_connection()
        cpu.acquire()
        assert connection.connection is not None, "it has its permit, and does not wait"
        cpu.release()  # as when it lapses
        cpu.acquire()
        assert connection.connection is None
