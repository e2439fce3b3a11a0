"""How often recorded runs would be taken for drifting, and how the estimate of tokens compares with a tokenizer.

python -m benchmarks.context RECORDINGS.jsonl.gz [TOKENIZER]

TOKENIZER is a model's name on Hugging Face, and needs the `tokenizers` package.
"""

import gzip
import sys
from collections import Counter
from collections.abc import Sequence
from statistics import quantiles

from monitor.replay.recordings import RecordedMessage, Recording, read_recording
from monitor.replay.steps import conversation_steps
from workflows.agent.skills.shared.drift import STRAYS_PER_DRIFT, DriftDetector
from workflows.engine.events import CallFinished, CallPlanned
from workflows.llm.estimate import tokens_in


def drifts(messages: Sequence[RecordedMessage]) -> bool:
    """As in a chat, each message of the requester begins a run that knows the earlier words, but no earlier result."""
    asked = [place for place, message in enumerate(messages) if message.role == "user"]
    planned: dict[str, CallPlanned] = {}
    drift, began = DriftDetector("", []), -1
    for place, step in conversation_steps(messages):
        if (latest := max((one for one in asked if one <= place), default=-1)) != began:
            drift, began = DriftDetector(messages[latest].text, []), latest
            for earlier in messages[:latest]:
                drift.allow("" if earlier.role == "tool" else earlier.text)
        if isinstance(step, CallPlanned):
            planned[step.call] = step
        elif isinstance(step, CallFinished):
            if len(drift.strays) + 1 >= STRAYS_PER_DRIFT and drift.is_stray(planned[step.call]):
                return True
            drift.observe(planned[step.call], step)
    return False


def compare_tokens(runs: list[Recording], name: str) -> None:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(name)
    texts = ["\n".join(one.text for one in run.messages) for run in runs[::10]]
    ratios = [tokens_in(text) / len(tokenizer.encode(text).ids) for text in texts]
    print(f"Estimate ÷ count, {len(texts)} runs: lowest {min(ratios):.2f}, median {quantiles(ratios)[1]:.2f}")


def main() -> None:
    with gzip.open(sys.argv[1], "rt") as lines:
        runs = [read_recording(line) for line in lines]
    every = Counter((run.source, run.success) for run in runs)
    flagged = Counter((run.source, run.success) for run in runs if drifts(run.messages))
    for source, success in sorted(every):
        outcome = "successful" if success else "failed"
        print(f"{source}: {flagged[source, success]} of {every[source, success]} {outcome} runs called back")
    if sys.argv[2:]:
        compare_tokens(runs, sys.argv[2])


if __name__ == "__main__":
    main()
