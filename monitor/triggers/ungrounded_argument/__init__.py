"""The ungrounded argument trigger: a write uses an ID, address or amount that has no source in the run."""

from monitor.rules.grounds.flagged_values import FlaggedValues
from monitor.rules.grounds.known_facts import KnownFacts
from monitor.rules.rule import Finding, ModeSetting, Rule, Settings
from monitor.triggers.ungrounded_argument.values import find_ungrounded_values
from workflows.engine.events import Alarm, Event
from workflows.engine.guard import Calling, Intent
from workflows.lib.grounding.names import tokens_in

MAX_VALUES_SHOWN = 10


class UngroundedArgumentSettings(Settings):
    mode: ModeSetting = "watch"


class UngroundedArgument(Rule[UngroundedArgumentSettings]):
    kind = "ungrounded_argument"
    label = "Made-up detail"
    icon = "search-x"
    explanation = "A change is about to use an ID, address or amount that nobody gave and no tool returned."
    defaults = UngroundedArgumentSettings()
    rank = 15
    presets = {"careful": {"mode": "handoff"}}
    headline = "may have made up a detail"
    headline_names_tool = True
    evidence_labels = {"inputs": "given_as", "values": "with_no_source"}
    judges = (Calling,)
    judges_reads = False
    has_meter = False

    def __init__(self) -> None:
        self.known = KnownFacts()
        self.flagged = FlaggedValues()

    def observe(self, event: Event) -> None:
        if isinstance(event, Alarm):
            self.flagged.record_alarm(event.mode, map(_normalize_value, event.evidence.get("values", ())))
        else:
            self.known.observe(event)

    def dismiss_alarm(self, alarm: Alarm) -> None:
        self.flagged.mark_decided(map(_normalize_value, alarm.evidence.get("values", ())))

    def check(self, intent: Intent, settings: UngroundedArgumentSettings) -> Finding | None:
        if not isinstance(intent, Calling) or not self.known.is_models_turn:
            return None
        call = intent.call
        by_key = {_normalize_value(item.value): item for item in find_ungrounded_values(call.arguments, self.known)}
        if not (found := [item for key, item in by_key.items() if key not in self.flagged.decided][:MAX_VALUES_SHOWN]):
            return None
        first, values = found[0], [item.value for item in found]
        inputs = list(dict.fromkeys(item.argument for item in found))
        others = f", nor {'does 1 other value' if len(found) == 2 else f'do {len(found) - 1} other values'}"
        return Finding(
            reason=f"The {first.what} “{first.value}” does not come from the request, the instructions, a result or "
            f"a person{others if len(found) > 1 else ''}.",
            advice=f"This call was not made, because nothing that you were given has {', '.join(values)}. Look up the "
            "right value or ask for it. Do not guess.",
            call=call.call,
            evidence={"tool": call.tool, "inputs": inputs, "values": values},
            raised=self.flagged.modes_raised(map(_normalize_value, values)),
        )


def _normalize_value(value: str) -> str:
    return " ".join(tokens_in(value))


RULE = UngroundedArgument
