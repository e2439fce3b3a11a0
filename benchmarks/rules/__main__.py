"""What business rules catch in labelled conversations: python -m benchmarks.rules FILE [--list]

Each source that has a policy of its name in this folder is replayed under it. "With the score" adds the runs that the
whole fitted policy stops, each judged by a fit that never saw its task, as in benchmarks.risk. Brackets are 95%
intervals from a bootstrap of whole tasks. With --list, it prints each good run's breaches instead, for reading.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.risk import ASKED_FOR, Source, show
from monitor.replay.recordings import Problem, read_recordings
from monitor.replay.rules import Circumstances, broken_names, check_calls, rules_of
from monitor.replay.steps import conversation_steps
from monitor.watcher.policy import build_policy

OUTCOME = ("failed runs", "good runs")


def checked_runs(path):
    """By source: each recording, with its calls that broke a rule."""
    policies = Path(__file__).parent.glob("*.json")
    rules = {policy.stem: rules_of(build_policy(json.loads(policy.read_bytes()))) for policy in policies}
    sources = defaultdict(list)
    for found in read_recordings(path):
        if isinstance(found, Problem) or found.success is None:
            sys.exit(str(found) if isinstance(found, Problem) else f'The run {found.id} has no "success".')
        if found.source in rules:
            steps, known = conversation_steps(found.messages), Circumstances.of_recording(found)
            calls = [call for call in check_calls(steps, rules[found.source], known) if call.breaches]
            sources[found.source].append((found, calls))
    if not sources:
        sys.exit(f'No run has one of these as its "source": {", ".join(sorted(rules))}.')
    return dict(sorted(sources.items()))


def list_good_runs(sources):
    for runs in sources.values():
        for recording, calls in runs:
            for call in calls if recording.success else ():
                rules = "; ".join(broken_names([call]))
                print(recording.id, call.at, call.call.tool, call.outcome, rules, sep="\t")


def show_counts(name, runs):
    counts = defaultdict(Counter)
    for recording, calls in runs:
        for rule in ["All runs", *(["Any rule"] if calls else []), *broken_names(calls)]:
            counts[rule][recording.success] += 1
    print(f"\n{name}\n\n| rule | failed runs | good runs |\n|---|---|---|")
    for rule, by_label in sorted(counts.items(), key=lambda row: -row[1].total()):
        print(f"| {rule} | {by_label[False]} | {by_label[True]} |")


def show_figures(sources):
    for name, runs in sources.items():
        show_counts(name, runs)
    fitted = {name: Source([recording for recording, _ in runs]) for name, runs in sources.items()}
    broke = {name: np.array([bool(calls) for _, calls in runs]) for name, runs in sources.items()}

    def with_score(name, stopped):
        return np.mean([fitted[name].stopping(stopped | deal[2].astype(bool)) for deal in fitted[name].deals], axis=0)

    show("Broke a rule", OUTCOME, {name: fitted[name].stopping(broke[name]) for name in sources})
    went_through = {
        name: np.array([any(call.outcome == "ok" for call in calls) for _, calls in runs])
        for name, runs in sources.items()
    }
    title = "Broke a rule in a call that the service accepted"
    show(title, OUTCOME, {name: fitted[name].stopping(went_through[name]) for name in sources})
    title = f"Stopped by the policy fitted with --false-alarms {ASKED_FOR}"
    show(title, OUTCOME, {name: with_score(name, False) for name in sources})
    show("Either: the rules with the score", OUTCOME, {name: with_score(name, broke[name]) for name in sources})


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--list"]):
        sys.exit(__doc__)
    (list_good_runs if sys.argv[2:] else show_figures)(checked_runs(Path(sys.argv[1])))
