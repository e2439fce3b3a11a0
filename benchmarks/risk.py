"""Cross-validates the monitor on labelled conversations: python -m benchmarks.risk FILE [BASELINES.py]

Each source is one workflow, and its tasks are dealt into five folds. Every run is judged by a policy that `fit` made
from the other four. That is done for three different deals, and the figures are their means. The intervals are 95%,
from a bootstrap of whole tasks.
"""

import importlib.util
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from monitor.replay.fit_command import example_from_recording
from monitor.replay.recordings import Problem, read_recordings
from monitor.replay.steps import conversation_steps
from monitor.replay.verdict import replay_policy
from monitor.risk.fitting import assign_folds, fit
from monitor.risk.metrics import auroc, bootstrap_by_task
from monitor.watcher.policy import BUILT_IN_POLICY, without_watching

DEALS, RESAMPLES, ASKED_FOR = 3, 500, 0.05
ACTING = without_watching(BUILT_IN_POLICY)
COLUMNS = ("AUROC", "caught at 5%", "caught at 10%", "of those, by the last write")


class Source:
    def __init__(self, recordings):
        self.examples = [example_from_recording(one, ACTING) for one in recordings]
        self.failed = np.array([one.failed for one in self.examples])
        self.steps = np.array([sum(message.role == "assistant" for message in one.messages) for one in recordings])
        self.by_default = np.array(
            [bool(replay_policy(conversation_steps(one.messages), ACTING).stop) for one in recordings]
        )
        self.writes = np.array([one.last_write is not None for one in self.examples])
        self.deals = [self._held_out(seed) for seed in range(DEALS)]
        tasks = [one.task for one in self.examples]
        self.samples = [np.arange(len(tasks)), *bootstrap_by_task(tasks, self.failed.tolist(), RESAMPLES)]

    def _held_out(self, seed):
        """For each run: its highest risk, its highest before its last write is sent, and whether it is stopped."""
        folds, rows = assign_folds(self.examples, seed), {}
        for fold in set(folds):
            score = fit([one for one, its in zip(self.examples, folds, strict=True) if its != fold])
            limit = score.trial.threshold(ASKED_FOR) if score.trial.beats_chance else 1
            for position, one in enumerate(self.examples):
                if folds[position] == fold:
                    risks = one.risks(score.weights)
                    in_time = -1 if one.last_write is None else max(risks[: one.last_write + 1])
                    rows[position] = max(risks), in_time, max(risks) > limit or self.by_default[position]
        return np.array([rows[position] for position in sorted(rows)]).T

    def ranking(self, scores, in_time=None):
        """A row of COLUMNS for the runs as they are, then one for each resample."""
        rows = []
        for drawn in self.samples:
            failed, these = self.failed[drawn], scores[drawn]
            limits = [np.quantile(these[~failed], 1 - share, method="inverted_cdf") for share in (0.05, 0.1)]
            caught = failed & (these > limits[1]) & self.writes[drawn]
            early = np.nan if in_time is None or not caught.any() else (in_time[drawn][caught] > limits[1]).mean()
            rows.append(
                [auroc(these[~failed], these[failed]), *((these[failed] > one).mean() for one in limits), early]
            )
        return np.array(rows)

    def stopping(self, stopped):
        failed = self.failed
        return np.array([[stopped[at][failed[at]].mean(), stopped[at][~failed[at]].mean()] for at in self.samples])


def published_rules(script, path):
    """For each of the script's rules and each source, which runs it stops."""
    spec = importlib.util.spec_from_file_location("baselines", script)
    module = sys.modules["baselines"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    stops = defaultdict(lambda: defaultdict(list))
    for run in module.load(path):
        found = {rule.__name__: module.first_alarm(rule, run) is not None for rule in module.RULES}
        for name, is_stopped in (found | {"any of the six": any(found.values())}).items():
            stops[name][run.source].append(is_stopped)
    return stops


def show(title, columns, by_source):
    print(f"\n{title}\n\n| source | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for name, rows in (by_source | {"mean": np.mean(list(by_source.values()), axis=0)}).items():
        print(f"| {name} | {' | '.join(cell(column, rows[:, n]) for n, column in enumerate(columns))} |", flush=True)


def cell(column, values):
    if np.isnan(values[0]):
        return "-"
    low, high = np.nanquantile(values[1:], [0.025, 0.975])
    if column == "AUROC":
        return f"{values[0]:.3f} ({low:.2f}–{high:.2f})"
    return f"{values[0]:.1%} ({low * 100:.0f}–{high * 100:.0f})"


def main(path, script=None):
    recordings = defaultdict(list)
    for found in read_recordings(path):
        if isinstance(found, Problem) or found.success is None:
            sys.exit(str(found) if isinstance(found, Problem) else f'The run {found.id} has no "success".')
        recordings[found.source].append(found)
    sources = {name: Source(recordings[name]) for name in sorted(recordings)}

    def each(measure):
        return {name: measure(source) for name, source in sources.items()}

    show("Learned risk", COLUMNS, each(lambda s: np.mean([s.ranking(deal[0], deal[1]) for deal in s.deals], axis=0)))
    show("Step count alone", COLUMNS[:3], each(lambda s: s.ranking(s.steps)))
    outcome = ("failures caught", "false alarms")
    fitted = each(lambda s: np.mean([s.stopping(deal[2]) for deal in s.deals], axis=0))
    show(f"The whole policy, fitted with --false-alarms {ASKED_FOR}", outcome, fitted)
    show("The default policy, unfitted", outcome, each(lambda s: s.stopping(s.by_default)))
    script = script or path.with_name("baselines.py")
    for rule, stops in published_rules(script, path).items() if script.exists() else ():
        show(f"{script.name}: {rule}", outcome, {n: s.stopping(np.array(stops[n])) for n, s in sources.items()})


if __name__ == "__main__":
    if not 1 < len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
