"""The unsupported claim trigger: the answer claims an action, or gives a figure, that nothing in the run backs."""

from pydantic import Field

from monitor.rules.grounds.flagged_values import FlaggedValues
from monitor.rules.grounds.known_facts import KnownFacts
from monitor.rules.rule import Finding, ModeSetting, Rule, Settings
from monitor.triggers.unsupported_claim.action_log import ActionLog
from monitor.triggers.unsupported_claim.figures import find_unsupported_figures
from monitor.triggers.unsupported_claim.write_record import WriteRecord
from workflows.engine import events
from workflows.engine.events import Alarm, Event
from workflows.engine.guard import Answering, Intent
from workflows.lib.english.claims import claims_in
from workflows.lib.grounding.leaves import leaves
from workflows.lib.values import shorten

MAX_CLAIMS_SHOWN = 10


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
    has_binding_check = True

    def __init__(self) -> None:
        self.known = KnownFacts()
        self.log = ActionLog()
        self.flagged = FlaggedValues()
        self.record = WriteRecord()
        self.was_told_of_contradiction = self.has_seen_a_turn = False

    def observe(self, event: Event) -> None:
        """Log what the run did, what it was told was done, the facts it was given, and what alarms flagged."""
        self.record.observe(event)
        match event:
            case Alarm(evidence={"what_happened": _}):
                self.was_told_of_contradiction = True
            case Alarm():
                self.flagged.record_alarm(event.mode, _flagged_claims_and_figures(event))
            case events.CallFinished() if event.call in self.known.open_calls:
                call = self.known.open_calls[event.call]
                self.log.add_call(call, event)
                if call.effect != "read" and event.outcome in ("ok", "supplied"):
                    self.known.add_source(call.arguments)  # wherever they came from, they are now what was done
            case events.RunStarted():
                texts = [value for _, value in leaves(event.input) if isinstance(value, str)]
                self.log.add_reported_actions("\n".join(texts))
                self.was_told_of_contradiction = False
                # A test case has only the words of its earlier turns, and their answers were checked then.
                unseen = () if self.has_seen_a_turn else event.history or ()
                answers = [turn.get("content") for turn in unseen if turn.get("role") == "assistant"]
                self.log.add_evidence([event.known, answers[::-1]])
                self.has_seen_a_turn = True
            case events.AgentBriefed():
                self.log.has_called = False
                self.log.add_reported_actions(event.task)
            case events.SkillUsed() if event.loaded:
                self.log.has_looked = True
                self.log.add_evidence(event.loaded)
            case events.Said(by=""):
                self.log.add_reported_actions(event.text)
            case events.Said():
                self.log.add_evidence(event.text)
            case events.Decided():
                self.log.add_evidence([event.guidance, event.output])
            case events.BlockFinished() if not self.known.is_models_turn and "results" in event.output:
                self.log.add_evidence(event.output)  # the items of a For each have journals of their own
        self.known.observe(event)

    def dismiss_alarm(self, alarm: Alarm) -> None:
        if "what_happened" not in alarm.evidence:  # no decision makes an untrue claim true
            self.flagged.mark_decided(_flagged_claims_and_figures(alarm))

    def binding_check(self, intent: Intent) -> Finding | None:
        """A finding if the answer claims a change that the journal shows not to have been made as it says."""
        if not isinstance(intent, Answering) or not self.record.may_contradict:
            return None
        if (untruth := self.record.first_untruth(self._prose_of(intent.text), self.log.supports)) is None:
            return None
        sentence, fact = shorten(untruth[0].sentence, 160), untruth[1]
        return Finding(
            reason=f"The answer says “{sentence.rstrip('.!')}”, but {fact}.",
            advice=f"Your answer was not sent. It says “{sentence}”, but {fact}. Answer again with only what "
            "is so. If you claim it again, a person will take over.",
            evidence={"claims": [sentence], "what_happened": fact},
            raised=frozenset({"nudge"} if self.was_told_of_contradiction else ()),
        )

    def check(self, intent: Intent, settings: UnsupportedClaimSettings) -> Finding | None:
        """A finding for an answer's unbacked, undecided claims and figures."""
        if not isinstance(intent, Answering):
            return None
        text = self._prose_of(intent.text)
        unsupported = [shorten(claim.sentence, 160) for claim in claims_in(text) if not self.log.supports(claim)]
        claims = self._drop_decided(unsupported)
        figures = self._drop_decided(list(find_unsupported_figures(text, self.known))) if settings.figures else []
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
            raised=self.flagged.modes_raised(claims + figures),
        )

    def _prose_of(self, answer: str) -> str:
        """The answer's words. JSON given without any call is an Extract's or a Classify's, and says nothing."""
        if not answer.lstrip().startswith(("{", "```json")):
            return answer
        return "\n".join(str(value) for _, value in leaves(answer)) if self.log.has_called else ""

    def _drop_decided(self, texts: list[str]) -> list[str]:
        """The first few distinct texts on which no person has decided yet."""
        return [text for text in dict.fromkeys(texts) if text not in self.flagged.decided][:MAX_CLAIMS_SHOWN]


def _flagged_claims_and_figures(alarm: Alarm) -> list[str]:
    return [*alarm.evidence.get("claims", ()), *alarm.evidence.get("figures", ())]


RULE = UnsupportedClaim
