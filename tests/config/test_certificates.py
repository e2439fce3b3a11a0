from contextlib import suppress

import httpx2
import kombu
import pytest
import redis
from django.core.exceptions import ImproperlyConfigured

from config import environment
from tests.support.certificates import self_signed, tls_server
from workflows.lib import event_loop, outbound

pytestmark = pytest.mark.one_mode


@pytest.mark.parametrize("is_trusted", [False, True])
def test_the_queue_gives_its_password_only_to_a_redis_that_proves_its_name(tmp_path, monkeypatch, is_trusted):
    certificate = self_signed(tmp_path, "our redis")
    monkeypatch.setenv("HANDRAIL_CA_FILE", str(certificate) if is_trusted else "")
    with tls_server(certificate, b"-ERR only a stand-in\r\n") as (address, heard):
        monkeypatch.setenv("REDIS_URL", f"rediss://:open-sesame@{address}/0")
        with kombu.Connection(environment.redis_url()) as queue, suppress(redis.RedisError):
            queue.transport.establish_connection()
    assert (b"open-sesame" in b"".join(heard)) == is_trusted


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("", ""),
        ("redis://cache:6379/0", "redis://cache:6379/0"),
        ("rediss://cache/0?socket_timeout=3", "rediss://cache/0?socket_timeout=3&ssl_cert_reqs=required"),
        ("rediss://cache/0?ssl_cert_reqs=none", "rediss://cache/0?ssl_cert_reqs=none"),
    ],
)
def test_what_the_address_of_redis_says_itself_is_kept(monkeypatch, given, used):
    monkeypatch.setenv("REDIS_URL", given)
    assert environment.redis_url() == used


def test_an_authority_of_ones_own_is_trusted_beside_the_systems(tmp_path, monkeypatch, settings):
    system, own, stranger = (self_signed(tmp_path, name) for name in ("system", "own", "stranger"))
    monkeypatch.setenv("SSL_CERT_FILE", str(system))
    settings.HANDRAIL_CA_FILE = str(own)

    def status_from(certificate):
        with tls_server(certificate, b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n") as (address, _):
            settings.HANDRAIL_PRIVATE_TARGETS = [address]
            client = outbound.make_client(outbound.transport.__wrapped__())
            return event_loop.submit(client.get(f"https://{address}/")).result(30).status_code

    assert (status_from(system), status_from(own)) == (204, 204)
    with pytest.raises(httpx2.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        status_from(stranger)


@pytest.mark.parametrize("name", ["missing.pem", "notes.txt"])
def test_a_file_with_no_certificate_is_refused_at_the_start(tmp_path, monkeypatch, name):
    (tmp_path / "notes.txt").write_text("Ask IT for the certificate.")
    monkeypatch.setenv("HANDRAIL_CA_FILE", str(tmp_path / name))
    with pytest.raises(ImproperlyConfigured, match="HANDRAIL_CA_FILE must be a file of certificates"):
        environment.ca_file()
