"""A run's journal as steps that a person can read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from monitor.rules.wording import format_spending
from monitor.run_page.step import IN_PROGRESS, Call, Detail, Step, call_details
from monitor.run_page.takeover import TAKEN_OVER
from monitor.watcher.kinds import ALARM_OUTCOMES, get_alarm_kind, readable_evidence
from workflows.agent.skills.catalogue import SKILLS
from workflows.blocks import BLOCKS, label_of, settings_of
from workflows.engine import events
from workflows.engine.events import ContextCompacted, FocusChanged, MessageShortened
from workflows.engine.identity import Identity
from workflows.engine.journal import JournalLine
from workflows.engine.recall import Turn, talk_in
from workflows.engine.run_values import RunValues
from workflows.engine.spending import Judged, ModelConsulted, spending_in
from workflows.graph.business_rules import KIND as BUSINESS_RULES
from workflows.graph.file import WorkflowFile
from workflows.lib.values import in_words
from workflows.tools.kinds import tool_kind_of

_DECISIONS = {
    "resume": "told it to carry on",
    "approve": "approved the call",
    "reject": "rejected the call",
    "supply": "gave the call’s result",
    "finish": "gave the answer",
    "cancel": "cancelled the run",
}
_DECISIONS_WITH_NO_CALL = _DECISIONS | {"approve": "approved", "reject": "rejected"}
_SKILLS = {kind.name: kind for kind in SKILLS}
_VERDICTS = {False: "kept", True: "broken", None: "no judgement came"}
_ENDINGS = {
    "succeeded": ("Finished", "circle-check", "good"),
    "failed": ("Failed", "circle-x", "bad"),
    "cancelled": ("Cancelled", "ban", ""),
}

_REQUESTERS_ANSWERS = {
    "confirmed": ("circle-check", "The requester confirmed it"),
    "assumed": ("flask-conical", "Taken as confirmed, since a test asks nobody"),
    "changed": ("circle-x", "The requester did not confirm it"),
    "declined_code": ("circle-x", "The requester chose not to verify their email"),
}


class Timeline:
    """Builds steps from journal lines, fed in order in batches of any size. Only a call's step ever changes."""

    def __init__(self, file: WorkflowFile, earlier: Sequence[Turn] = ()) -> None:
        self.file = file
        self._earlier = earlier
        self._values = RunValues({}, file)
        self.steps: dict[int, Step] = {}
        self.last_seq = 0
        self.fired: Counter[str] = Counter()
        self.is_thinking = False
        self.used_practice_model = False
        self._busy_since: datetime | None = None
        self._open_calls: dict[str, tuple[int, Call]] = {}
        self._touched: set[int] = set()
        self._block = ""
        self._focused = ""
        self._held_call = ""
        self._is_paused = False
        self._is_taken_over = False
        # The calls behind a dropped one are dropped with it, and must not look as if they had begun.
        self._is_dropping = False
        self._in_agent = False
        self._unlabelled_practice = False
        self._model_failures = 0
        self._turns = 0
        self._reasons: set[str] = set()  # of the alarms since the last pause
        self._is_failure_shown = False  # the line before has a step that already says what failed

    def feed(self, lines: Iterable[JournalLine]) -> tuple[list[Step], list[Step]]:
        """Take in more lines. Returns the steps that they added, and the earlier steps that they changed."""
        known, self._touched = self.last_seq, set()
        for line in lines:
            self._update_open_calls(line.event)
            is_turn = isinstance(line.event, events.ModelReplied | events.ModelFailed)
            self._turns += is_turn
            if step := self._step_for(line):
                is_models_call = self._in_agent and step.call is not None and not step.call.planned.within
                self._store_step(replace(step, turn=self._turns) if is_turn or is_models_call else step)
            self._update_activity_flags(line)
            self._is_failure_shown = isinstance(line.event, events.ModelFailed | events.CallFinished)
            self.last_seq = line.seq
        touched = [self.steps[seq] for seq in sorted(self._touched)]
        return [step for step in touched if step.seq > known], [step for step in touched if step.seq <= known]

    @property
    def waiting_since(self) -> datetime | None:
        """When the wait for the model or tool that is being asked now began."""
        is_calling = any(call.standing == IN_PROGRESS for _, call in self._open_calls.values())
        return self._busy_since if self.is_thinking or is_calling else None

    @property
    def _speaker_name(self) -> str:
        return "The agent" if BLOCKS[self.file.block[self._block].type].is_agent else "The model"

    def _store_step(self, step: Step) -> None:
        if self.steps.get(step.seq) != step:
            self.steps[step.seq] = step
            self._touched.add(step.seq)

    def _update_activity_flags(self, line: JournalLine) -> None:
        match line.event:
            case events.AgentBriefed():
                self._in_agent = True
            case events.BlockFinished() | events.RunEnded():
                self._in_agent = False
            case events.Paused() | events.Decided():
                self._is_paused = isinstance(line.event, events.Paused)
        has_replied = isinstance(line.event, events.ModelReplied)
        self.is_thinking = self._in_agent and not (self._open_calls or self._is_paused or has_replied)
        if not (isinstance(line.event, events.Alarm) and line.event.mode == "watch"):
            self._busy_since = line.at
        if self._open_calls and not (self._is_paused or self._is_dropping):
            _, first = next(iter(self._open_calls.values()))
            if not first.first_in_line:
                self._store_call(replace(first, first_in_line=True))

    def _update_open_calls(self, event: events.Event) -> None:
        match event:
            case events.CallPlanned():
                self._is_dropping = False
            case events.Paused():
                self._held_call, self._is_taken_over = event.call, bool(event.asked_by)
                self._apply_to_open_call(event.call, event)
            case events.Decided():
                self._is_dropping = event.action not in ("approve", "supply")
                self._apply_to_open_call(self._held_call, event)
            case events.RunEnded() | events.BlockFinished():
                for name in list(self._open_calls):
                    self._apply_to_open_call(name, events.CallFinished(name, "skipped"))
            case events.CallFinished() if event.call in self._open_calls:
                was_nudged = self._open_calls[event.call][1].held
                self._is_dropping |= event.outcome in ("skipped", "unknown") and not was_nudged
                self._apply_to_open_call(event.call, event)
            case events.WriteStarted() | events.CallAbandoned() | events.Alarm():
                self._apply_to_open_call(event.call, event)

    def _apply_to_open_call(self, name: str, event: events.Event) -> None:
        if name in self._open_calls:
            self._store_call(self._open_calls[name][1].after(event))

    def _store_call(self, call: Call) -> None:
        seq, _ = self._open_calls[call.planned.call]
        if call.outcome:
            del self._open_calls[call.planned.call]
        else:
            self._open_calls[call.planned.call] = seq, call
        self._store_step(replace(self.steps[seq], call=call, details=call_details(call)))

    def _step_for(self, line: JournalLine) -> Step | None:
        """The step that shows this line, if any. It also tracks the current block, new calls, alarms and failures."""

        def step(kind: str, icon: str, title: str, **more: Any) -> Step:
            return Step(line.seq, line.at, kind, icon, title, **more)

        match event := line.event:
            case events.RunStarted():
                title = f"Item {event.input['number']} begun" if event.inside else "Request received"
                history = event.history or talk_in(self._earlier)
                earlier = (Detail("Earlier in the chat", history),) if history else ()
                return step("request", "inbox", title, details=(Detail("Request", event.input), *earlier))
            case events.BlockStarted():
                self._block, self._unlabelled_practice, self._model_failures = event.block, False, 0
                block = self.file.block[event.block]
                if not (block.is_start or block.is_end):
                    return step("block", BLOCKS[block.type].icon, label_of(block))
            case events.BlockFinished():
                block = self.file.block[event.block]
                ways = {port.name: port.label for port in settings_of(block).ports()}
                shown = self._values.with_numbers(block.id, event.output) if BLOCKS[block.type].shows_output else ""
                is_fork = len(ways) > 1 and event.port in ways
                if is_fork or shown:
                    title = f"Went the “{ways[event.port]}” way" if is_fork else "It gave"
                    sources = {"Where each stands": event.sources} if event.sources else {}
                    return step("way", "corner-down-right", title, shown=shown, evidence=sources)
            case events.BlockFailed() if not self._is_failure_shown:
                return step("failure", "circle-x", "The block failed", tone="bad", shown=event.reason)
            case events.ModelCorrected():
                return step("failure", "undo-2", "That did not fit, and the model was told", shown=event.note)
            case events.LessonGiven():
                return step("lesson", "lightbulb", "The agent was given a lesson", shown=event.text)
            case events.SkillUsed():
                skill = _SKILLS[event.skill]
                parts = (Detail("Details", event.facts), Detail("What the agent was told", event.told))
                loaded = Detail("What was loaded", event.loaded)
                details = tuple(part for part in (*parts, loaded) if part.data)
                return step("skill", skill.icon, f"{skill.label}: {event.title}", details=details)
            case MessageShortened():
                told = (Detail("What the agent was told", event.note),)
                return step("skill", "layers", "Context management: kept a long text by reference", details=told)
            case ContextCompacted():
                told = (Detail("The note that took their place", event.note),)
                return step("skill", "layers", "Context management: compacted the earlier turns", details=told)
            case FocusChanged() if event.cue and self._focused != self._block:
                self._focused = self._block  # it changes with each step of a plan, and every turn's page shows it
                told = (Detail("The first reminder. Later ones are in what the agent saw", event.cue),)
                return step("skill", "focus", "Attention filter: set what stays in view", details=told)
            case ModelConsulted():
                skill = _SKILLS[event.skill]
                title = f"{skill.label}: the model was asked {event.purpose}"
                if event.failure:
                    return step("skill", "cloud-off", title, tone="warn", shown=event.failure)
                return step("skill", skill.icon, title, details=(Detail("Its reply", event.text),))
            case events.RequesterAsked(what="code"):
                return step("requester", "shield-question-mark", "The requester was asked to verify their email")
            case events.RequesterAsked():
                shown_to_them = (Detail("What they were to confirm", event.arguments),)
                return step("requester", "clipboard-check", "The requester is to confirm it", details=shown_to_them)
            case events.RequesterVerified():
                known = Identity(event.requester, event.verified_by)
                return step("requester", "badge-check", known.how, shown=known.who)
            case events.RequesterAnswered():
                return step("requester", *_REQUESTERS_ANSWERS[event.answer])
            case events.TimerSet():
                return step(
                    "timer", "clock", f"Waiting until {datetime.fromisoformat(event.until):%d %B %Y, %H:%M} UTC"
                )
            case events.ChildrenStarted() if not event.call:
                return step("parts", "repeat-2", f"{event.count:,} item{'s' * (event.count != 1)} begun")
            case events.AgentBriefed():
                briefing = (Detail("Instructions", event.instructions), Detail("Task", event.task))
                return step("briefing", "clipboard-list", f"{self._speaker_name} was briefed", details=briefing)
            case events.ModelReplied():
                self._model_failures = 0
                self.used_practice_model |= event.practice
                has_words = bool(event.text.strip() or event.reasoning or not event.calls)
                self._unlabelled_practice = event.practice and not has_words
                if has_words:
                    title, words = f"{self._speaker_name} {_verb_for_reply(event)}", event.text.strip()
                    reasoning = (Detail("Its reasoning", event.reasoning),) if event.reasoning else ()
                    if BLOCKS[self.file.block[self._block].type].shows_output:  # its words are data, checked first
                        said = (Detail("Its reply", words), *reasoning)
                        return step("reply", "bot", title, details=said, practice=event.practice)
                    return step("words", "bot", title, shown=words, details=reasoning, practice=event.practice)
            case events.ModelFailed():
                self._model_failures += 1
                again = f" again (try {self._model_failures})" if self._model_failures > 1 else ""
                return step("failure", "cloud-off", f"The model failed{again}", tone="bad", shown=event.reason)
            case events.CallPlanned():
                call = Call(event, first_in_line=bool(event.within))
                if action := self.file.action.get(event.tool):
                    tool = tool_kind_of(action)
                    call = replace(
                        call, simulated=tool.is_simulation, code_argument=tool.code_argument, gives_rows=tool.gives_rows
                    )
                if event.call in self._open_calls and self._open_calls[event.call][1].planned.is_unfilled:
                    # It is planned again, with its fixed inputs.
                    self._store_call(call)
                    return None
                self._open_calls[event.call] = line.seq, call
                icon = "pencil" if call.writes else "search"
                title = _title_of_call(event.tool, self._in_agent or action is not None)
                return step(
                    "call", icon, title, call=call, details=call_details(call), practice=self._unlabelled_practice
                )
            case events.Alarm() if event.reason != TAKEN_OVER:
                kind = get_alarm_kind(event.kind)
                self._reasons.add(event.reason)
                self.fired[event.kind] += 1
                advice = (Detail("What the agent was told", event.advice),) if event.mode == "nudge" else ()
                title = kind.label if event.kind == "asked" else f"{kind.label}: {ALARM_OUTCOMES[event.mode]}"
                if event.kind == BUSINESS_RULES and event.mode == "nudge":
                    title, advice = f"{kind.label}: the call was refused", ()
                tone = "" if event.mode == "watch" else "warn"
                evidence = readable_evidence(event)
                return step("alarm", kind.icon, title, tone=tone, shown=event.reason, details=advice, evidence=evidence)
            case events.LookedUp():
                title, asked = f"Looked up for a rule: {in_words(event.tool)}", Detail("Asked with", event.arguments)
                if event.failure:
                    return step("lookup", "book-check", title, tone="warn", shown=event.failure, details=(asked,))
                found = Detail("Result, which no model is shown", event.result)
                return step("lookup", "book-check", title, details=(asked, found))
            case events.Paused() if event.reason == TAKEN_OVER:
                return step("handoff", "hand", f"{event.asked_by} took it over", tone="warn")
            case events.Paused():
                reason = "" if event.reason in self._reasons else event.reason
                self._reasons.clear()
                return step("handoff", "hand", "Handed to a person", tone="warn", shown=reason)
            case events.Said():
                title = f"{event.by} wrote to the requester" if event.by else "The requester wrote"
                return step("said", "message-circle", title, shown=event.text)
            case events.Decided():
                edits = (Detail("Their edits", event.arguments),) if event.arguments is not None else ()
                words = event.guidance if event.output is None else event.output
                title = f"{event.by} {(_DECISIONS if self._held_call else _DECISIONS_WITH_NO_CALL)[event.action]}"
                if self._is_taken_over and event.action == "resume":
                    title = f"{event.by} handed it back"
                return step("decision", "user-check", title, tone="accent", shown=words, details=edits)
            case Judged():
                cost = format_spending(spending_in(event)) if event.tokens else ""
                facts = {name: words for name, words in (("judged_by", event.model), ("used", cost)) if words}
                why = (Detail("Why", event.reason),) if event.reason else ()
                title = f"Checked against the admin’s rule: {_VERDICTS[event.breaks]}"
                return step("judgement", "scale", title, details=why, evidence=facts)
            case events.RunRecovered():
                return step("recovery", "life-buoy", "The worker stopped, and another took the run over")
            case events.RunRestored():
                title = f"Restored from a backup of {datetime.fromisoformat(event.taken_at):%d %B %Y, %H:%M} UTC"
                return step("recovery", "life-buoy", title, tone="warn", shown="What it did after that is not known.")
            case events.RunEnded():
                title, icon, tone = _ENDINGS[event.status]
                shown = self._values.result_with_numbers(event.output)
                result = (Detail("Result", shown),) if event.status == "succeeded" else ()
                return step("end", icon, title, tone=tone, shown=event.reason, details=result)
        return None


def build_steps(lines: Iterable[JournalLine], file: WorkflowFile, earlier: Sequence[Turn] = ()) -> list[Step]:
    return Timeline(file, earlier).feed(lines)[0]


def _verb_for_reply(reply: events.ModelReplied) -> str:
    if reply.text.strip():
        return "said" if reply.calls else "answered"
    return "thought it over" if reply.calls else "gave an empty answer"


def _title_of_call(tool: str, is_tool: bool) -> str:
    """The title of a call's step. A block's own call bears the block's name, which a person wrote."""
    words = (in_words(tool[:120]) if is_tool else tool) or "A tool with no name"
    return words[0].upper() + words[1:]
