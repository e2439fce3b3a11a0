import json
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

from monitor.replay.recordings import Problem, Recording, read_recordings
from monitor.replay.steps import conversation_steps
from monitor.replay.verdict import replay_policy
from monitor.risk.examples import TrainingExample, build_example
from monitor.risk.fitting import CannotFit, fit
from monitor.risk.score import MAX_FIT_RUNS, Trial
from monitor.watcher.policy import BUILT_IN_POLICY, BadPolicy, Policy, validate_layer, without_watching

MAX_PROBLEMS = 10


def fit_files(files: list[Path], out: Path, false_alarms: float) -> int:
    """Fit a score and write it to `out` as a policy. Returns the exit code; unless it is 0, nothing was written."""
    try:
        _validate_options(files, out, false_alarms)
        score = fit(_load_labelled_examples_or_raise(files))
        risk = {"mode": "handoff", "false_alarms": false_alarms, "score": score.model_dump()}
        _write_atomically(out, json.dumps({"risk": risk}, ensure_ascii=False, separators=(",", ":")))
    except CannotFit as error:
        print(f"{error}\nNothing was written.", file=sys.stderr)
        return 1
    print(f"{_format_trial_report(score.trial, false_alarms)}\nWrote {out}.")
    return 0


def example_from_recording(recording: Recording, others: Policy) -> TrainingExample:
    """A recording as a training example. `others` is the policy that the score will act beside."""
    steps = list(conversation_steps(recording.messages))
    is_stopped = bool(recording.success and replay_policy(steps, others).stop)
    bare = (step for _, step in steps)
    return build_example(bare, failed=not recording.success, task=recording.task, is_already_stopped=is_stopped)


def _validate_options(files: list[Path], out: Path, false_alarms: float) -> None:
    try:
        validate_layer({"risk": {"false_alarms": false_alarms}})
    except BadPolicy:
        raise CannotFit("--false-alarms is a share from 0.001 to 0.5. For 5%, write 0.05.") from None
    if out.is_dir() or not out.parent.is_dir():
        raise CannotFit(f"--out must name a file in a folder that exists, which {out} does not.")
    if out.resolve() in {path.resolve() for path in files}:
        raise CannotFit(f"--out names {out}, which holds the runs. Give the policy a file of its own.")


def _load_labelled_examples_or_raise(files: list[Path]) -> list[TrainingExample]:
    examples, problems, sources, unlabelled = list[TrainingExample](), list[str](), set[str](), 0
    others = without_watching(BUILT_IN_POLICY)
    for found in (found for path in files for found in read_recordings(path)):
        if isinstance(found, Problem):
            problems.append(str(found))
        elif found.success is None:
            unlabelled += 1
        elif not problems:
            examples.append(example_from_recording(found, others))
            sources.add(found.source)
        if len(problems) >= MAX_PROBLEMS or len(examples) > MAX_FIT_RUNS:
            break
    if problems:
        raise CannotFit("\n".join(problems))
    if unlabelled:
        print(f'Left out {unlabelled:,} run(s) with no "success": true or false.', file=sys.stderr)
    if len(sources) > 1:
        print(f"These runs name {len(sources)} sources. A score works best fitted to one workflow.", file=sys.stderr)
    return examples


def _write_atomically(out: Path, text: str) -> None:
    """Write the file whole or not at all, so that a full disk leaves an earlier policy as it was.

    Only its owner can read it, since it holds words and values from the runs.
    """
    try:
        with NamedTemporaryFile("w", encoding="utf-8", dir=out.parent, suffix=".part", delete=False) as file:
            part = Path(file.name)
            try:
                file.write(text + "\n")
                file.close()
                part.replace(out)
            finally:
                part.unlink(missing_ok=True)
    except OSError as error:
        raise CannotFit(f"{out} cannot be written ({error.strerror}).") from None


def _format_trial_report(trial: Trial, false_alarms: float) -> str:
    good, limit = len(trial.good) + trial.good_already_stopped, trial.threshold(false_alarms)
    lines = [
        f"Fitted on {good:,} runs that went well and {len(trial.failed):,} that failed.",
        f"On runs that each fit did not see: AUROC {trial.auroc:.2f}, and at least {trial.auroc_at_least:.2f}.",
    ]
    if not trial.beats_chance:
        return "\n".join([*lines, "That does not beat chance (0.50), so the score only records. Fit it on more tasks."])
    caught, stopped = (sum(risk > limit for risk in risks) for risks in (trial.failed, trial.good))
    lines.append(
        f"Above a risk of {limit:.3f} it hands off {caught:,} of those that failed ({caught / len(trial.failed):.0%}) "
        f"and {stopped:,} that went well. The other triggers stop {trial.good_already_stopped:,} that went well."
    )
    return "\n".join(lines)
