from pydantic import Field

from monitor.rules.grounds.doubts import Doubts
from monitor.rules.grounds.known import Known
from monitor.rules.rule import Finding, ModeSetting, Rule, Settings
from monitor.triggers.unsupported_claim.record import Record
from monitor.triggers.unsupported_claim.stated import unbacked_figures
from workflows.engine import events
from workflows.engine.events import Alarm, Event
from workflows.engine.guard import Answering, Intent
from workflows.lib.english.claims import claims_in
from workflows.lib.grounds.leaves import leaves
from workflows.lib.values import shorten

MOST_SHOWN = 10


class UnsupportedClaimSettings(Settings):
    mode: ModeSetting = "watch"
    figures: bool = Field(True, title="Check figures too", description="Turn it off where the agent may estimate.")


class UnsupportedClaim(Rule[UnsupportedClaimSettings]):
    kind = "unsupported_claim"
    label = "Unsupported claim"
    icon = "message-square-warning"
    explanation = "The answer says that something was done, or gives a figure, and nothing in the run backs it."
    defaults = UnsupportedClaimSettings()
    rank = 16
    presets = {"careful": {"mode": "handoff"}}
    headline = "has an answer that the run does not back"
    evidence_labels = {"claims": "not_backed", "figures": "figures_with_no_source"}
    judges = (Answering,)
    has_meter = False

    def __init__(self) -> None:
        self.known = Known()
        self.record = Record()
        self.doubts = Doubts()

    def observe(self, event: Event) -> None:
        match event:
            case Alarm():
                self.doubts.note(event.mode, _doubted(event))
            case events.CallFinished() if event.call in self.known.open:
                call = self.known.open[event.call]
                self.record.add_call(call, event)
                if call.effect != "read" and event.outcome in ("ok", "supplied"):
                    self.known.learn(call.arguments)  # wherever they came from, they are now what was done
            case events.RunStarted():
                self.record.add_report("\n".join(one for _, one in leaves(event.input) if isinstance(one, str)))
                # What earlier runs did is not in this journal, but their answers were checked then.
                answers = [one.get("content") for one in event.history or () if one.get("role") == "assistant"]
                self.record.add_word([event.known, answers[::-1]])
            case events.AgentBriefed():
                self.record.has_called = False
                self.record.add_report(event.task)
            case events.SkillUsed() if event.loaded:
                self.record.has_looked = True
                self.record.add_word(event.loaded)
            case events.Said(by=""):
                self.record.add_report(event.text)
            case events.Said():
                self.record.add_word(event.text)
            case events.Decided():
                self.record.add_word([event.guidance, event.output])
            case events.BlockFinished() if not self.known.is_models_turn and "results" in event.output:
                self.record.add_word(event.output)  # the items of a For each have journals of their own
        self.known.observe(event)

    def forgive(self, alarm: Alarm) -> None:
        self.doubts.forgive(_doubted(alarm))

    def check(self, intent: Intent, settings: UnsupportedClaimSettings) -> Finding | None:
        if not isinstance(intent, Answering):
            return None
        text = intent.text
        if text.lstrip().startswith(("{", "```json")):
            if not self.record.has_called:
                return None  # the fields of an Extract or a Classify, which say nothing to the requester
            text = "\n".join(str(one) for _, one in leaves(text))
        claims = self._new([shorten(one.sentence, 160) for one in claims_in(text) if not self.record.backs(one)])
        figures = self._new(list(unbacked_figures(text, self.known))) if settings.figures else []
        if claims:
            reason = f"The answer says “{claims[0].rstrip('.!')}”, but nothing in the run shows that this was done."
        elif figures:
            reason = f"The answer gives {', '.join(figures[:3])}, which nothing in the run gives or adds up to."
        else:
            return None
        return Finding(
            reason=reason,
            advice=f"Your answer was not sent, because nothing that you did or were given backs this: "
            f"{' | '.join(claims + figures)}. Do the work or look it up, or answer again with only what is so.",
            evidence={name: found for name, found in (("claims", claims), ("figures", figures)) if found},
            raised=self.doubts.raised(claims + figures),
        )

    def _new(self, doubted: list[str]) -> list[str]:
        return [one for one in dict.fromkeys(doubted) if one not in self.doubts.decided][:MOST_SHOWN]


def _doubted(alarm: Alarm) -> list[str]:
    return [*alarm.evidence.get("claims", ()), *alarm.evidence.get("figures", ())]


RULE = UnsupportedClaim
