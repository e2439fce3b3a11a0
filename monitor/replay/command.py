"""`handrail replay`."""

import json
import os
import sys
from pathlib import Path
from typing import cast

from monitor.replay.files import Problem, read_file
from monitor.replay.scores import Scores
from monitor.replay.steps import steps_of
from monitor.replay.verdict import judge
from monitor.triggers.budget import BudgetSettings
from monitor.triggers.own_rule import OwnRuleSettings
from monitor.watcher.policy import BUILT_IN, BadPolicy, Policy, layered, without_watching
from workflows.lib.values import BadJson, parse_json

LARGEST_POLICY = 2_000_000


def replay(files: list[Path], policy: Path | None, as_json: bool) -> int:
    """The exit code: 0 if every line was judged, 1 if some could not be, 2 if the policy is unusable."""
    try:
        chosen = _read_policy(policy) if policy else BUILT_IN
    except BadPolicy as error:
        print(f"{policy}: {error}", file=sys.stderr)
        return 2
    _say_what_is_left_out(chosen)
    try:
        return _judge(files, without_watching(chosen), as_json)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Without this, Python complains once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _say_what_is_left_out(policy: Policy) -> None:
    if cast(OwnRuleSettings, policy["own_rule"]).is_on:
        print("The policy's own rule was left out: replay calls no model.", file=sys.stderr)
    if (budget := cast(BudgetSettings, policy["budget"])).tokens or budget.money:
        print("The budget in tokens and money was left out: a recording holds neither.", file=sys.stderr)


def _judge(files: list[Path], policy: Policy, as_json: bool) -> int:
    scores, code = Scores(), 0
    for found in (found for path in files for found in read_file(path)):
        if isinstance(found, Problem):
            print(found, file=sys.stderr)
            code = 1
            continue
        verdict = judge(steps_of(found.messages), policy)
        at, trigger = (stop[0], stop[1].kind) if (stop := verdict.stop) else (None, None)
        if as_json:
            print(json.dumps({"id": found.id, "at": at, "trigger": trigger, "risk": verdict.risk}))
        else:
            scores.add(found, trigger)
    if scores.everything:
        print(scores.report())
    sys.stdout.flush()
    return code


def _read_policy(path: Path) -> Policy:
    try:
        with path.open("rb") as file:
            source = file.read(LARGEST_POLICY + 1)
        if len(source) > LARGEST_POLICY:
            raise BadPolicy(f"The policy is larger than {LARGEST_POLICY:,} bytes.")
        return layered(parse_json(source))
    except OSError as error:
        raise BadPolicy(f"The policy cannot be read ({error.strerror}).") from None
    except BadJson as error:
        raise BadPolicy(f"The policy {error}.") from None
