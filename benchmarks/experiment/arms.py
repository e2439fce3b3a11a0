"""The five ways in which the same agent is run."""

from dataclasses import dataclass

from benchmarks.experiment.tasks import Json
from monitor.watcher.policy import BUILT_IN_POLICY

# The budget has no mode: a run always has a limit of turns.
_ALL_OFF = {kind: {"mode": "off"} for kind, settings in BUILT_IN_POLICY.items() if hasattr(settings, "mode")}
# An approval needs a person, and this arm has none.
_NUDGES = {kind: {"mode": "nudge"} for kind in ("repetition", "latency", "errors")} | {"complexity": {"mode": "off"}}
# The shop's terms, as `Task.is_solved` states them: a refund is the order's whole total, and is paid once.
# It has none about answers. Both rules read the order from the shop, with all of the shop's faults.
_ORDER = {"order": {"tool": "get_order", "arguments": {"id": "{{call.id}}"}}}
_SHOPS_RULES = tuple(
    {"name": name, "tool": "refund", "lookups": _ORDER, "require": formula}
    for name, formula in (
        ("A refund is the order's whole total", "{{call.amount}} = {{order.total}}"),
        ("An order is refunded once", "{{count.calls}} <= 1"),
    )
)


@dataclass(frozen=True)
class Arm:
    """`policy` is laid over the default one. With no operator, a run that reaches the inbox is cancelled."""

    name: str
    title: str
    policy: Json
    retries: bool = True
    has_operator: bool = False
    rules: tuple[Json, ...] = ()


ARMS = (
    Arm("without_monitor", "No monitor", _ALL_OFF, retries=False),
    Arm("with_retries", "Retries", _ALL_OFF),
    Arm("with_nudges", "Nudges", _NUDGES),
    Arm("with_monitor", "Handoffs", {}, has_operator=True),
    Arm("with_rules", "Rules", {}, has_operator=True, rules=_SHOPS_RULES),
)
