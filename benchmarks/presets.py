"""Failures caught and false alarms of each preset, on labelled conversations: python benchmarks/presets.py FILE"""

import sys
from pathlib import Path

from monitor.replay.files import Problem, read_file
from monitor.replay.scores import Scores
from monitor.replay.steps import steps_of
from monitor.replay.verdict import judge
from monitor.watcher.policy import layered
from monitor.watcher.presets import PRESETS


def main(path: Path) -> None:
    tried = [(preset.label, layered(preset.values), Scores()) for preset in PRESETS.values()]
    for found in read_file(path):
        if isinstance(found, Problem):
            sys.exit(str(found))
        steps = list(steps_of(found.messages))
        for _, policy, scores in tried:
            stop = judge(steps, policy).stop
            scores.add(found, stop[1].kind if stop else None)
    for label, _, scores in tried:
        print(f"{label}\n{scores.report()}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
