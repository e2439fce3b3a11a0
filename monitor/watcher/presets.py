"""Starting points for a policy. Each sets the same settings, and leaves alone those that only an admin can know."""

from dataclasses import dataclass
from functools import cached_property

from monitor.watcher.policy import BUILT_IN, Policy
from workflows.lib.values import Json

# Texts and lists are the admin's too. So is whether a fitted score acts.
_THE_ADMINS = {"budget": ("tokens", "money"), "risk": ("mode", "score")}
_THE_ADMINS_TRIGGER = "own_rule"


@dataclass(frozen=True)
class Preset:
    label: str
    sentence: str
    changes: dict[str, Json]

    @cached_property
    def values(self) -> dict[str, Json]:
        return {kind: _governed(kind) | self.changes.get(kind, {}) for kind in BUILT_IN if kind != _THE_ADMINS_TRIGGER}

    def matches(self, policy: Policy) -> bool:
        return all(
            getattr(policy[kind], name) == value for kind, one in self.values.items() for name, value in one.items()
        )


def _governed(kind: str) -> Json:
    return {
        name: value
        for name, value in BUILT_IN[kind]
        if name not in _THE_ADMINS.get(kind, ()) and (isinstance(value, int | float) or name.endswith("mode"))
    }


PRESETS = {
    "relaxed": Preset(
        "Relaxed",
        "Gives the agent more room, and calls a person only for high stakes or a run that is plainly stuck.",
        {
            "repetition": {"mode": "nudge", "limit": 5},
            "latency": {"call_seconds": 180, "run_seconds": 3600},
            "errors": {"limit": 5},
            "budget": {"turns": 80},
            "risk": {"false_alarms": 0.02},
        },
    ),
    "balanced": Preset(
        "Balanced", "Stops loops, repeated errors and long waits, and only records weaker signs of trouble.", {}
    ),
    "careful": Preset(
        "Careful",
        "Acts on weaker signs too, so it catches more failures and interrupts more good runs.",
        {
            "repetition": {"limit": 2, "similar_mode": "nudge"},
            "ungrounded_argument": {"mode": "handoff"},
            "unsupported_claim": {"mode": "handoff"},
            "tool_misuse": {"mode": "handoff"},
            "data_quality": {"mode": "nudge"},
            "latency": {"call_seconds": 30, "run_seconds": 600},
            "errors": {"mode": "handoff"},
            "budget": {"turns": 25},
            "risk": {"false_alarms": 0.1},
        },
    ),
}
