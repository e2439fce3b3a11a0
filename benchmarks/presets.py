"""Failures caught and false alarms of each preset, on labelled conversations: python benchmarks/presets.py FILE"""

import sys
from pathlib import Path

from monitor.replay.recordings import Problem, read_recordings
from monitor.replay.report import ReplayReport
from monitor.replay.steps import conversation_steps
from monitor.replay.verdict import replay_policy
from monitor.watcher.policy import PRESETS, build_policy


def main(path: Path) -> None:
    tried = [(preset.label, build_policy(preset.values), ReplayReport()) for preset in PRESETS.values()]
    for found in read_recordings(path):
        if isinstance(found, Problem):
            sys.exit(str(found))
        steps = list(conversation_steps(found.messages))
        for _, policy, scores in tried:
            stop = replay_policy(steps, policy).stop
            scores.add(found, stop[1].kind if stop else None)
    for label, _, scores in tried:
        print(f"{label}\n{scores.render()}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
