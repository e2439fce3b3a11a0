"""The `handrail` command. Any command that it does not know is passed to Django."""

import argparse
import os
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

OWN_COMMANDS = ("serve", "worker", "backup", "restore", "user", "rotate-key", "replay", "fit", "doctor")


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    first = sys.argv[1] if sys.argv[1:] else "--help"
    is_own = first in OWN_COMMANDS or first.startswith("-")
    args = _build_parser().parse_args(sys.argv[1:] or ["--help"]) if is_own else None
    if args and args.command == "replay":
        from monitor.replay.command import replay

        sys.exit(replay(args.files, args.policy, args.json))
    if args and args.command == "fit":
        from monitor.replay.fit_command import fit_files

        sys.exit(fit_files(args.files, args.out, args.false_alarms))
    with suppress(KeyboardInterrupt):
        _run_with_django(args)


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("handrail", description="Build AI agents that know when to ask for help.")
    parser.add_argument("--version", action="version", version=version("handrail"))
    commands = parser.add_subparsers(dest="command", required=True)

    serve = commands.add_parser("serve", help="serve the app; with no REDIS_URL, run the worker too")
    serve.add_argument("--port", type=int, default=8000)
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on")

    worker = commands.add_parser("worker", help="run workflows (needs DATABASE_URL and REDIS_URL)")
    worker.add_argument("--check", action="store_true", help="only say whether a worker on this host answers")

    commands.add_parser("doctor", help="check the installation, and say how to fix what is wrong")

    user = commands.add_parser("user", help="make accounts").add_subparsers(dest="verb", required=True)
    add = user.add_parser("add", help="make an account, and print its API token")
    add.add_argument("name")
    add.add_argument("--role", required=True, choices=("admin", "builder", "operator"))
    user.add_parser("link", help="print a one-time link with which someone sets a new password").add_argument("name")

    commands.add_parser("rotate-key", help="encrypt every stored secret with a new key, while Handrail runs")
    backup = commands.add_parser("backup", help="write all that is stored to one file; safe while Handrail runs")
    backup.add_argument("file", type=Path, metavar="FILE")
    restore = commands.add_parser("restore", help="fill an empty install from a backup")
    restore.add_argument("file", type=Path, metavar="FILE")

    replay = commands.add_parser("replay", help="run the monitor over recorded conversations")
    replay.add_argument("files", nargs="+", type=Path, metavar="FILE", help=".jsonl or .jsonl.gz")
    replay.add_argument("--policy", type=Path, metavar="FILE")
    replay.add_argument("--json", action="store_true", help="print a line for each run, not a table")

    fit = commands.add_parser("fit", help="fit a policy to labelled conversations of one workflow")
    fit.add_argument("files", nargs="+", type=Path, metavar="FILE", help=".jsonl or .jsonl.gz")
    fit.add_argument("--out", type=Path, required=True, metavar="POLICY")
    fit.add_argument(
        "--false-alarms", type=float, default=0.05, metavar="SHARE", help="of good runs that may be interrupted (0.05)"
    )
    return parser


def _run_with_django(args: argparse.Namespace | None) -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import CommandError, execute_from_command_line
    from django.db import OperationalError

    try:
        django.setup()
        import config.celery  # noqa: F401  (it becomes the app to which the engine sends its messages)

        if args is None:
            execute_from_command_line()
        elif args.command == "serve":
            from config.serve import serve

            serve(args.host, args.port)
        elif args.command == "doctor":
            from console.operations.doctor import doctor

            sys.exit(doctor())
        elif args.command == "worker":
            _run_or_check_worker(args.check)
        else:
            _run_admin_command(args)
    except (ImproperlyConfigured, CommandError) as error:
        sys.exit(f"handrail: {error}")
    except OperationalError as error:
        sys.exit(f"handrail: the database cannot be used ({error}). Check DATABASE_URL, or the data folder.")


def _run_admin_command(args: argparse.Namespace) -> None:
    from console import commands

    if args.command == "backup":
        commands.backup_command(args.file)
    elif args.command == "restore":
        commands.restore_command(args.file)
    elif args.command == "rotate-key":
        commands.rotate_key_command()
    elif args.verb == "link":
        commands.print_password_link(args.name)
    else:
        commands.add_user(args.name, args.role)


def _run_or_check_worker(only_check: bool) -> None:
    from django.conf import settings

    from config import worker

    if settings.HANDRAIL_EMBEDDED:
        sys.exit("handrail: a worker needs DATABASE_URL and REDIS_URL. Without them, `handrail serve` runs its own.")
    if not only_check:
        worker.run_worker()
    elif not worker.ping_local_worker():
        sys.exit("handrail: no worker on this host answers.")
