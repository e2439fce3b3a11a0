"""On how many failed and good recorded runs each check of four triggers fires.

python benchmarks/loop_checks.py FILE [CHECK]   With CHECK, it prints that check's alarms on good runs instead.
"""

import sys
from collections import Counter
from pathlib import Path

from monitor.replay.recordings import Recording, read_recordings
from monitor.replay.steps import conversation_steps
from monitor.replay.verdict import replay_policy
from monitor.watcher.policy import BUILT_IN_POLICY, build_policy
from workflows.engine.events import Alarm

KINDS = ("repetition", "errors", "tool_misuse", "data_quality")
MODES = {
    kind: {"mode": "watch" if kind in KINDS else "off"}
    for kind in BUILT_IN_POLICY
    if hasattr(BUILT_IN_POLICY[kind], "mode")
}
POLICY = build_policy(MODES, {"budget": {"turns": 10_000}})


def check_of(alarm: Alarm) -> str:
    if alarm.kind == "repetition":
        return str(alarm.evidence.get("pattern", "identical calls"))
    if alarm.kind == "tool_misuse":
        is_unknown = "not one of its tools" in alarm.reason
        return "blind write" if "look_up" in alarm.evidence else "unknown tool" if is_unknown else "invalid arguments"
    return alarm.kind


def main(path: str, shown: str = "") -> None:
    runs, fired = Counter[tuple[str, bool]](), Counter[tuple[str, str, bool]]()
    for run in read_recordings(Path(path)):
        if not isinstance(run, Recording) or run.success is None:
            continue
        runs[run.source, run.success] += 1
        alarms = {check_of(alarm): alarm for _, alarm in replay_policy(conversation_steps(run.messages), POLICY).alarms}
        fired.update((check, run.source, run.success) for check in alarms)
        if run.success and shown in alarms:
            print(run.id, alarms[shown].reason, alarms[shown].evidence)
    if shown:
        return
    sources = sorted({source for source, _ in runs})
    print("| check |", " | ".join(f"{one} ({runs[one, False]:,} / {runs[one, True]:,})" for one in sources), "|")
    print("|---" * (len(sources) + 1) + "|")
    for check in sorted({check for check, _, _ in fired}):
        cells = (f"{fired[check, one, False]} / {fired[check, one, True]}" for one in sources)
        print(f"| {check} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main(*sys.argv[1:3])
