"""scripts/test: the quick tests in embedded mode, or with --all every test, in both modes at once."""

import argparse
import os
from contextlib import ExitStack

from . import branch_coverage, programs, services
from .commands import ROOT, aloud, meanwhile, say
from .environment import BIN, prepare

PYTEST = [str(BIN / "python"), "-m", "pytest"]
NO_TESTS_CHOSEN = 5  # pytest's exit status
MAX_WORKERS = 8


def main(arguments: list[str]) -> int:
    given, for_pytest = _parser().parse_known_args(arguments)
    prepare(dev=True)
    if given.install:
        programs.chromium()
        programs.provide(programs.POSTGRESQL)
        programs.provide(programs.REDIS)
        return 0
    with_browser = bool(given.all or given.mode)
    variables = {"CHROMIUM": str(programs.chromium())} if with_browser or chooses_tests(for_pytest) else {}
    with ExitStack() as stack:
        if given.coverage:
            variables |= stack.enter_context(branch_coverage.measured())
        if given.all:
            return _test_both_modes(for_pytest, variables)
        variables = stack.enter_context(services.embedded()) | variables
        if given.mode == "production":
            variables |= stack.enter_context(services.production())
            return aloud([*PYTEST, *for_production(for_pytest)], cwd=ROOT, env=variables)
        return aloud([*PYTEST, *for_embedded(for_pytest, with_browser=with_browser)], cwd=ROOT, env=variables)


def chooses_tests(arguments: list[str]) -> bool:
    """Whether pytest's arguments name files, tests, keywords or markers, or the last failures."""
    return any(
        argument.startswith(("-k", "-m", "--lf", "--last-failed")) or _is_test_path(argument) for argument in arguments
    )


def for_embedded(arguments: list[str], *, with_browser: bool) -> list[str]:
    """Tests that the developer chose run as chosen, in one process. The whole suite is shared out among the cores."""
    if chooses_tests(arguments):
        return arguments
    # One more than the cores, because many tests wait for a timer or for another process.
    workers = min((os.cpu_count() or 1) + 1, MAX_WORKERS)
    return [f"--numprocesses={workers}", *([] if with_browser else ["-m", "not browser"]), *arguments]


def for_production(arguments: list[str]) -> list[str]:
    """Keeps only the tests that depend on the mode, in one process, since they share one Redis.

    pytest heeds only the last -m, so the developer's is made part of it.
    """
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("-m", dest="markers")
    chosen, others = parser.parse_known_args(arguments)
    return ["-m", f"({chosen.markers}) and production" if chosen.markers else "production", *others, "--numprocesses=0"]


def _is_test_path(argument: str) -> bool:
    path = ROOT / argument.partition("::")[0]
    return path.suffix == ".py" or path.resolve().is_relative_to(ROOT / "tests")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "scripts/test",
        description="Runs the tests on SQLite, without those that need a browser unless you choose tests yourself.",
        epilog="Other arguments go to pytest.",
        allow_abbrev=False,
    )
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--all", action="store_true", help="add the browser tests, and PostgreSQL with Redis")
    what.add_argument("--mode", choices=["embedded", "production"], help="run one of the two passes of --all")
    what.add_argument("--install", action="store_true", help="install what --all needs, and run no test")
    parser.add_argument("--coverage", action="store_true", help="measure the coverage of lines and branches")
    return parser


def _test_both_modes(arguments: list[str], variables: dict[str, str]) -> int:
    with (
        services.embedded() as first,
        services.embedded() as second,
        services.production() as settings,
        meanwhile([*PYTEST, *for_production(arguments)], cwd=ROOT, env=second | settings | variables) as finish,
    ):
        say("Testing in embedded mode (SQLite), and meanwhile in production mode")
        embedded = aloud([*PYTEST, *for_embedded(arguments, with_browser=True)], cwd=ROOT, env=first | variables)
        if embedded not in (0, 1):  # interrupted, or the arguments were wrong
            return embedded
        say("Production mode (PostgreSQL and Redis)")
        production = finish()
    if production == NO_TESTS_CHOSEN:  # all that were asked for have run already
        production = 0

    say(f"Embedded mode {'FAILED' if embedded else 'passed'}. Production mode {'FAILED' if production else 'passed'}.")
    return embedded or production
