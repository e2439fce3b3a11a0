from monitor.rules.grounds.doubts import Doubts
from monitor.rules.grounds.known import Known
from monitor.rules.rule import Finding, ModeSetting, Rule, Settings
from monitor.triggers.ungrounded_argument.values import invented_in
from workflows.engine.events import Alarm, Event
from workflows.engine.guard import Calling, Intent
from workflows.lib.grounds.names import tokens_in

MOST_SHOWN = 10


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
        self.known = Known()
        self.doubts = Doubts()

    def observe(self, event: Event) -> None:
        if isinstance(event, Alarm):
            self.doubts.note(event.mode, map(_key, event.evidence.get("values", ())))
        else:
            self.known.observe(event)

    def forgive(self, alarm: Alarm) -> None:
        self.doubts.forgive(map(_key, alarm.evidence.get("values", ())))

    def check(self, intent: Intent, settings: UngroundedArgumentSettings) -> Finding | None:
        if not isinstance(intent, Calling) or not self.known.is_models_turn:
            return None
        call = intent.call
        doubted = (one for one in invented_in(call.arguments, self.known) if _key(one.value) not in self.doubts.decided)
        if not (found := list({_key(one.value): one for one in doubted}.values())[:MOST_SHOWN]):
            return None
        first, values = found[0], [one.value for one in found]
        others = f", nor {'does 1 other value' if len(found) == 2 else f'do {len(found) - 1} other values'}"
        return Finding(
            reason=f"The {first.what} “{first.value}” does not come from the request, the instructions, a result or "
            f"a person{others if len(found) > 1 else ''}.",
            advice=f"This call was not made, because nothing that you were given has {', '.join(values)}. Look up the "
            "right value or ask for it. Do not guess.",
            call=call.call,
            evidence={
                "tool": call.tool,
                "inputs": list(dict.fromkeys(one.argument for one in found)),
                "values": values,
            },
            raised=self.doubts.raised(map(_key, values)),
        )


def _key(value: str) -> str:
    return " ".join(tokens_in(value))


RULE = UngroundedArgument
