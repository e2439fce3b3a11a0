import shutil
import signal
import socket
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from accounts.rotation import rotate_key
from console.operations import doctor
from monitor.operations import workers
from tests.support.connections import connect
from tests.support.runs import queued_run
from tests.support.site import IS_PRODUCTION
from tests.support.waiting import eventually
from workflows.models import Entry, Run


def problems(ended):
    assert "Traceback" not in ended.stderr
    found = {line[9:21].strip() for line in ended.stdout.splitlines() if line.startswith("PROBLEM")}
    assert ended.returncode == bool(found), ended.stdout
    return found


def test_it_passes_a_sound_install_and_finds_another_key_and_stopped_workers(new_site):
    site = new_site()
    connect(site, "bearer", "The shop", address="https://shop.example", secret="a secret of the shop")
    eventually(lambda: not problems(site.command("doctor")), "a clean report", 120)

    right, site.environment = site.environment, site.environment | {"HANDRAIL_SECRET_KEY": "another key altogether"}
    ended = site.command("doctor")
    assert problems(ended) == {"Secret key", "Workers"}
    assert "stored for “The shop”" in ended.stdout
    assert "another key altogether" not in ended.stdout

    site.environment = right
    site.down(signal.SIGTERM)
    ended = site.command("doctor")
    assert problems(ended) == {"Workers"}
    assert f"Fix: Start `handrail {'worker' if IS_PRODUCTION else 'serve'}`" in ended.stdout


def test_a_worker_follows_a_rotated_key_file_and_one_with_another_key_is_found(db, settings, tmp_path, monkeypatch):
    def levels(*, after_a_report):
        if after_a_report:
            monkeypatch.setattr(workers, "_reported_at", None)
            workers.report_alive()
        return [finding.level for finding in doctor.check_workers()]

    file = settings.HANDRAIL_KEY_FILE = tmp_path / "secret.key"
    file.write_text(settings.SECRET_KEY)
    assert levels(after_a_report=True) == ["ok"]
    rotate_key()
    assert levels(after_a_report=False) == levels(after_a_report=True) == ["ok"]
    file.write_text(new := file.read_text().split()[0])
    settings.SECRET_KEY = new
    assert levels(after_a_report=False) == ["ok"]
    file.write_text(other := "the key of another install")
    settings.SECRET_KEY = other
    assert levels(after_a_report=False) == ["PROBLEM"]


def test_it_makes_no_database_and_applies_no_migration(make_site):
    site = make_site()
    try:
        assert problems(site.command("doctor")) == {"Migrations" if IS_PRODUCTION else "Database"}
        assert not list(site.folder.glob("data/*.sqlite3"))
        if not IS_PRODUCTION:
            site.sqlite_file.write_text("This is no database. " * 100)
            assert "restore a backup" in site.command("doctor").stdout
    finally:
        site.remove()


@pytest.mark.one_mode
def test_services_that_are_down_are_named_without_their_passwords(make_site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        at = f"someone:s3cret@127.0.0.1:{closed.getsockname()[1]}"
        down = {"DATABASE_URL": f"postgresql://{at}/x", "REDIS_URL": f"redis://{at}/0", "HANDRAIL_SECRET_KEY": "k" * 20}
        site = make_site()
        site.environment |= down
        ended = site.command("doctor")
        site.remove()
    assert problems(ended) == {"Database", "Redis"}
    assert "s3cret" not in ended.stdout + ended.stderr


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("HANDRAIL_PRIVATE_TARGETS", ["[::1]:80", "http://orders.internal:80"], "Entry 2"),
        ("HANDRAIL_URL", "http://handrail.example", "not https"),
        ("OPENAI_BASE_URL", "models.example/v1", "is no address"),
    ],
)
def test_a_setting_that_would_fail_later_is_found(settings, name, value, words):
    assert words not in str(doctor.check_settings())
    setattr(settings, name, value)
    assert words in str(doctor.check_settings())


@pytest.mark.parametrize(("free", "level"), [(10**7, "PROBLEM"), (5 * 10**8, "warning"), (10**10, "ok")])
def test_little_room_is_a_warning_and_almost_none_a_problem(monkeypatch, free, level):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    assert {finding.level for finding in doctor.check_disk()} == {level}


def test_a_database_from_a_newer_version_is_a_problem(db):
    MigrationRecorder.Migration.objects.create(app="workflows", name="0099_later")
    assert "newer Handrail: it has workflows.0099_later" in next(doctor.check_migrations()).words


@pytest.mark.parametrize(
    ("head", "words"),
    [
        ({"status": "running", "due_at": timezone.now() - timedelta(minutes=2)}, "not taken up"),
        ({"due_at": timezone.now() - timedelta(minutes=6)}, "queued for over"),
        ({"status": "waiting", "waits_for": "person", "due_at": None}, "no open case"),
        ({"status": "waiting", "waits_for": "runs", "due_at": None}, "have all ended"),
    ],
)
def test_each_way_to_be_stuck_names_its_run(signed_in, head, words):
    run = queued_run(signed_in("builder").user)
    assert [finding.level for finding in doctor.check_stuck_runs()] == ["ok"]
    Run.objects.filter(pk=run.pk).update(**head)
    (found,) = doctor.check_stuck_runs()
    assert words in found.words and found.words.endswith(f": {run}.")


@pytest.mark.parametrize("queued_for", [None, timedelta(minutes=2)])
def test_a_run_that_waits_for_its_turn_or_a_short_while_for_a_place_is_not_stuck(signed_in, queued_for):
    queued_run(signed_in("builder").user)
    Entry.objects.update(at=timezone.now() - timedelta(hours=1))
    Run.objects.update(due_at=queued_for and timezone.now() - queued_for)
    assert [finding.level for finding in doctor.check_stuck_runs()] == ["ok"]
