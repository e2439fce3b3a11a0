"""What is usual for a workflow, and how it is worked out from its runs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from workflows.engine.events import CallFinished, CallPlanned, Event, ModelReplied

MIN_RUNS_FOR_USUAL = 10
PERCENTILE = 0.95


@dataclass(frozen=True)
class Usual:
    """Each figure is one that 19 steps in 20 stay within. It is unknown until enough runs have had such a step."""

    plan: int | None = None  # characters of text and reasoning in one turn
    calls: int | None = None  # in one turn
    model_seconds: float | None = None
    tool_seconds: Mapping[str, float] = field(default_factory=dict)

    def seconds(self, call: CallPlanned | None) -> float | None:
        """How long the call's tool usually takes or, with no `call`, the model."""
        return self.tool_seconds.get(call.tool) if call else self.model_seconds


UNKNOWN_USUAL = Usual()


def compute_usual(runs: Iterable[Iterable[Event]]) -> Usual:
    """Usual turn sizes and timings in these runs. Errors and simulated steps say nothing of real work: left out."""
    turns: list[list[ModelReplied]] = []
    timings: defaultdict[str, list[list[float]]] = defaultdict(list)
    for events in runs:
        replies, tools, seconds = list[ModelReplied](), dict[str, str](), defaultdict[str, list[float]](list)
        for event in events:
            match event:
                case ModelReplied(practice=False):
                    replies.append(event)
                case CallPlanned():
                    tools[event.call] = event.tool
                case CallFinished(outcome="ok", simulated=False) if event.call in tools:
                    seconds[tools[event.call]].append(event.seconds)
        turns += [replies] if replies else []
        for tool, taken in seconds.items():
            timings[tool].append(taken)
    by_tool = {
        tool: _percentile_95([timing for run in taken for timing in run])
        for tool, taken in timings.items()
        if len(taken) >= MIN_RUNS_FOR_USUAL
    }
    if len(turns) < MIN_RUNS_FOR_USUAL:
        return Usual(tool_seconds=by_tool)
    replies = [reply for run in turns for reply in run]
    return Usual(
        plan=int(_percentile_95([len(reply.text) + len(reply.reasoning) for reply in replies])),
        calls=int(_percentile_95([reply.calls for reply in replies])),
        model_seconds=_percentile_95([reply.seconds for reply in replies]),
        tool_seconds=by_tool,
    )


def _percentile_95(values: Sequence[float]) -> float:
    """The 95th percentile, rounded down to a value that occurred, so that among few an outlier is never usual."""
    return sorted(values)[math.floor(PERCENTILE * (len(values) - 1))]
