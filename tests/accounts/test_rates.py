from dataclasses import replace

import pytest
from django.test import Client
from django.utils import timezone

from accounts import rates
from accounts.models import Tally
from tests.accounts.test_every_route import API, EVERYONE, PAGES, routes

pytestmark = pytest.mark.django_db
MOST = 2 * rates.COUNTED_AHEAD


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(rates, "PER_STRANGER", replace(rates.PER_STRANGER, limit=MOST, seconds=3600))


def test_processes_share_one_limit_and_write_seldom(django_assert_num_queries):
    first, second, third = Client(), Client(), Client()  # each loads the middleware anew, as a process does
    served = [one.get("/api/nothing").status_code for one in (first, second)]
    with django_assert_num_queries(0):
        served += [one.get("/api/nothing").status_code for one in (first, second) * (rates.COUNTED_AHEAD - 1)]
    assert served == [404] * MOST
    assert [one.get("/api/nothing").status_code for one in (first, second, third)] == [429] * 3
    assert first.get("/api/nothing", REMOTE_ADDR="192.0.2.1").status_code == 404
    Tally.objects.update(until=timezone.now())
    assert first.get("/api/nothing").status_code == 404


def test_it_covers_all_that_strangers_may_open_but_not_people_who_are_signed_in(client, signed_in):
    for _ in range(MOST):
        client.get("/api/nothing")
    addresses = [route.blank for route in routes() if PAGES.get(route.name) == EVERYONE and not route.is_api]
    addresses += [f"/api/v1/{address}" for address, rule in API.items() if address and EVERYONE in rule.values()]
    replies = {address: client.get(address) for address in addresses}
    assert replies.pop("/healthz").status_code == 200
    for address, reply in replies.items():
        assert reply.status_code == 429 and int(reply["Retry-After"]) > 0, address
        assert "from one network address" in reply.text
    assert signed_in("operator").get("/api/v1/openapi.json").status_code == 200
