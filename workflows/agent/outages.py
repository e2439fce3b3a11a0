"""While a model's server is down, one run tries it again for all. The others wait to hear how that ends.

A run comes here only after a request of its own has failed. So a model that works costs no query, and there is
nothing to reset: a new or resumed run always makes its first request.
"""

import random
import time
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from workflows.engine.active import ActiveRun
from workflows.lib.outbound import CONNECT_SECONDS
from workflows.models import Status
from workflows.models.resources import ModelOutage

FIRST_POLL_SECONDS = 0.5
MAX_POLL_SECONDS = 4
GRACE_SECONDS = CONNECT_SECONDS + 5  # a request that has not failed by then has reached the server
RETENTION = timedelta(hours=1)
_IS_BEING_TRIED = Q(is_down=False, until__gt=Now(), scout__status=Status.RUNNING)


def wait_to_retry(active: ActiveRun, model: str, pause: float) -> bool:
    """Wait at least `pause` seconds to retry the model. False if another run finds meanwhile that it stays down."""
    began, outage = time.monotonic(), _join_outage(active.run.pk, model, pause)
    interval = FIRST_POLL_SECONDS
    while outage and outage.scout_id != active.run.pk:
        active.sleep(interval * random.uniform(0.5, 1))  # so that they do not all come back at once
        interval = min(interval * 2, MAX_POLL_SECONDS)
        outage = ModelOutage.objects.filter(_IS_BEING_TRIED | Q(is_down=True), pk=outage.pk).first()
        if outage and outage.is_down:
            return False
    active.sleep(pause - (time.monotonic() - began))
    return True


def give_up(active: ActiveRun, retries: int) -> None:
    """Stop retrying. The waiting runs give up too, but only if this run made all its `retries` for them."""
    if not _scouted_by(active.run.pk).filter(retries__gte=retries).update(is_down=True):
        release(active)


def release(active: ActiveRun) -> None:
    """Delete the outage in which this run tries the model for others, so that they try again for themselves."""
    _scouted_by(active.run.pk).delete()


def _join_outage(run: int, model: str, pause: float) -> ModelOutage | None:
    """The model's outage, started with this run as scout if there is none. If it scouts one: extend it, give None."""
    until = Now() + timedelta(seconds=pause + GRACE_SECONDS)
    outages = ModelOutage.objects.filter(model=model)
    if _scouted_by(run).filter(model=model).update(until=until, retries=F("retries") + 1):
        return None
    if current := outages.filter(_IS_BEING_TRIED).first():
        return current
    is_abandoned = Q(is_down=False) & (Q(until__lte=Now()) | ~Q(scout__status=Status.RUNNING))
    outages.filter(is_abandoned | Q(until__lt=Now() - RETENTION)).delete()
    try:
        with transaction.atomic():
            return ModelOutage.objects.create(model=model, scout_id=run, until=until)
    except IntegrityError:
        return outages.filter(is_down=False).first()


def _scouted_by(run: int) -> QuerySet[ModelOutage]:
    """The open outages in which this run is the scout: the one that tries the model for all."""
    return ModelOutage.objects.filter(scout=run, is_down=False)
