"""Starting points for a policy. Each sets the same settings, and leaves alone those that only an admin can know."""

from dataclasses import dataclass

from monitor.triggers import RULES
from monitor.watcher.policy import Policy
from workflows.lib.values import Json


@dataclass(frozen=True)
class Preset:
    label: str
    sentence: str
    values: dict[str, Json]

    def matches(self, policy: Policy) -> bool:
        return all(
            getattr(policy[kind], name) == value for kind, one in self.values.items() for name, value in one.items()
        )


def _values_of(preset: str) -> dict[str, Json]:
    """Each trigger's numbers, switches and modes, as it declares them for `preset`. Texts and lists are the admin's."""
    values = {}
    for kind, rule in RULES.items():
        governed = {
            name: value
            for name, value in rule.defaults
            if name not in rule.left_to_admin and (isinstance(value, int | float) or name.endswith("mode"))
        }
        if settings := governed | rule.presets.get(preset, {}):
            values[kind] = settings
    return values


_SENTENCES = {
    "relaxed": "Gives the agent more room, and calls a person only for high stakes or a run that is plainly stuck.",
    "balanced": "Stops loops, repeated errors and long waits, and only records weaker signs of trouble.",
    "careful": "Acts on weaker signs too, so it catches more failures and interrupts more good runs.",
}
PRESETS = {name: Preset(name.capitalize(), sentence, _values_of(name)) for name, sentence in _SENTENCES.items()}
