import json
import os
import sys
from pathlib import Path
from typing import cast

from monitor.replay.recordings import Problem, read_recordings
from monitor.replay.report import ReplayReport
from monitor.replay.rules import Circumstances, broken_names, check_calls, rules_of
from monitor.replay.steps import conversation_steps
from monitor.replay.verdict import replay_policy
from monitor.triggers.budget import BudgetSettings
from monitor.triggers.own_rule import OwnRuleSettings
from monitor.watcher.policy import BUILT_IN_POLICY, BadPolicy, Policy, build_policy, without_watching
from workflows.lib.values import BadJson, parse_json

MAX_POLICY_BYTES = 2_000_000


def replay(files: list[Path], policy: Path | None, as_json: bool) -> int:
    """Replay files under a policy. Returns 0 if every line was judged, 1 if not, 2 if the policy is unusable."""
    try:
        chosen = _read_policy(policy) if policy else BUILT_IN_POLICY
    except BadPolicy as error:
        print(f"{policy}: {error}", file=sys.stderr)
        return 2
    _warn_of_ignored_settings(chosen)
    try:
        return _print_verdicts_or_report(files, without_watching(chosen), as_json)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Without this, Python complains once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _warn_of_ignored_settings(policy: Policy) -> None:
    if cast(OwnRuleSettings, policy["own_rule"]).is_on:
        print("The policy's own rule was left out: replay calls no model.", file=sys.stderr)
    if (budget := cast(BudgetSettings, policy["budget"])).tokens or budget.money:
        print("The budget in tokens and money was left out: a recording holds neither.", file=sys.stderr)


def _print_verdicts_or_report(files: list[Path], policy: Policy, as_json: bool) -> int:
    """Replay each recording, and print a JSON line for each or one report. Returns 1 if any was unreadable, else 0."""
    report, code, rules = ReplayReport(), 0, rules_of(policy)
    for found in (found for path in files for found in read_recordings(path)):
        if isinstance(found, Problem):
            print(found, file=sys.stderr)
            code = 1
            continue
        steps = list(conversation_steps(found.messages))
        verdict = replay_policy(steps, policy)
        checked = list(check_calls(steps, rules, Circumstances.of_recording(found)))
        held = [(call.at, alarm) for call in checked if (alarm := call.alarm) and alarm.mode == "handoff"]
        stop = min(filter(None, (*held, verdict.stop)), key=lambda raised: raised[0], default=None)
        at, trigger = (stop[0], stop[1].kind) if stop else (None, None)
        broken = broken_names(checked)
        if as_json:
            print(json.dumps({"id": found.id, "at": at, "trigger": trigger, "risk": verdict.risk, "broken": broken}))
        else:
            report.add(found, trigger, broken)
    if report.all_runs:
        print(report.render())
    sys.stdout.flush()
    return code


def _read_policy(path: Path) -> Policy:
    try:
        with path.open("rb") as file:
            source = file.read(MAX_POLICY_BYTES + 1)
        if len(source) > MAX_POLICY_BYTES:
            raise BadPolicy(f"The policy is larger than {MAX_POLICY_BYTES:,} bytes.")
        return build_policy(parse_json(source))
    except OSError as error:
        raise BadPolicy(f"The policy cannot be read ({error.strerror}).") from None
    except BadJson as error:
        raise BadPolicy(f"The policy {error}.") from None
