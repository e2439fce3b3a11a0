"""Putting a case's summary together, with the files that its run was given."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from accounts.models import User
from handoffs.cases.case import Case, stopping_rules
from handoffs.models import Handoff
from handoffs.summary.attempts import describe_attempts
from handoffs.summary.broken_rules import describe_rule
from handoffs.summary.changes import Change, RelatedRuns, RunChanges, changes_in, list_done, list_in_doubt, related_runs
from handoffs.summary.headline import MAX_QUESTION_LENGTH, alarm_evidence, other_alarms, question_of
from handoffs.summary.quotes import agent_quotes, held_answer
from handoffs.summary.text import (
    Point,
    abbreviate,
    detailed,
    is_short,
    quote_end,
    quote_start,
    quoted,
    seq_by_call,
)
from monitor.rules.wording import pluralize
from monitor.run_page.takeover import TAKEN_OVER
from workflows.blocks import label_of
from workflows.engine.events import ChildrenStarted, Decided, ModelReplied, Said
from workflows.lib.values import Json, as_text, gist, in_words, shorten
from workflows.lib.writing import with_values_written
from workflows.models.workspace import current_region
from workflows.resources.uploads import clean_filename


@dataclass(frozen=True)
class UploadedFileRef:
    key: str
    name: str


def uploaded_files(case: Case) -> list[UploadedFileRef]:
    answers = [line.event.output for line in case.lines if isinstance(line.event, Decided)]
    return list(dict.fromkeys(_find_files([case.state.input, case.state.started.known, answers])))


def _find_files(value: Any) -> Iterator[UploadedFileRef]:
    match value:
        case {"file": str(key), "name": str(name)} if re.fullmatch("[0-9a-f]{32}", key):
            yield UploadedFileRef(key, clean_filename(name))
        case dict() | list():
            for part in value.values() if isinstance(value, dict) else value:
                yield from _find_files(part)


MAX_RELATED_LINES = 5
MAX_REASON_LENGTH = 600


@dataclass(frozen=True)
class SummaryRow:
    """A row with a `sort` is a list: of "changes", of changes in "doubt", of "steps" in order, or of "fields".

    One that `is_looked_up` has what a business rule found out, which is kept from every model.
    """

    label: str
    points: Sequence[Point]
    sort: str = ""
    is_looked_up: bool = False


@dataclass(frozen=True)
class Summary:
    """A case's summary. `question` and `answer` are whole: a person has to reply to one and vouch for the other."""

    headline: str
    question: str  # only when the headline had to shorten it
    answer: str
    rows: list[SummaryRow]
    files: list[UploadedFileRef]
    none_done: str
    practice: bool

    def as_text(self, *, for_model: bool = False) -> str:
        parts = {
            "The whole question": self.question,
            **{row.label: _row_text(row) for row in self.rows if not (for_model and row.is_looked_up)},
            "Its held answer": quote_start(self.answer, 300) if self.answer else "",
            "Model": "Practice model (scripted)." if self.practice else "",
        }
        return "\n".join([self.headline, *(f"{label}: {text}" for label, text in parts.items() if text)])


def summary_of(handoff: Handoff, case: Case, reader: User | None) -> Summary:
    """Build a case's summary. With no reader, it tells nothing of other runs that are limited to a team."""
    return summarise(case, handoff.headline, related_runs(handoff, case, reader))


def summarise(case: Case, headline: str, related: RelatedRuns | None = None) -> Summary:
    """Build the summary from the case's own journal. Without `related`, it says that it speaks for no other run."""
    own, stop = changes_in(case.lines, case.state), case.lines[-1].seq
    others = related or RelatedRuns()
    parts, earlier = others.parts, others.earlier or RunChanges()
    done = list_done(own) + ([] if related else _for_each_item_count_note(case))
    in_doubt = list_in_doubt([*earlier.changes, *others.above.changes, *parts.changes, *own])
    in_doubt += _restored_from_backup_warning(case)
    by_parts, by_earlier = _describe_other_runs(parts, stop), _describe_other_runs(earlier, 1)
    is_unsure = list_in_doubt(own) or case.state.restored
    none_done = "Nothing for certain." if is_unsure else _no_changes_text(case, others, by_parts, by_earlier)
    rows = [
        SummaryRow("Earlier in the chat", _chat_so_far(case.state.history)),
        SummaryRow("Asked for", [Point(_request_text(case), 1), *_quote_last_mid_run_requester_message(case)]),
        SummaryRow("Done earlier in the chat", by_earlier, "changes"),
        SummaryRow("Done earlier in the request", _describe_other_runs(others.above, 1), "changes"),
        SummaryRow("Already done", done or [Point(none_done, 0)], "changes"),
        SummaryRow("Done by runs it started", by_parts, "changes"),
        SummaryRow("May have happened", in_doubt, "doubt"),
        SummaryRow("Tried", describe_attempts(case), "steps"),
        SummaryRow("Last found", _last_read_result(case, own)),
        SummaryRow("The agent's own words", agent_quotes(case)),
        SummaryRow("Why it stopped", [] if (why := _stop_reason(case)) in headline else [Point(why, stop)]),
        *_rule_rows(case),
        SummaryRow("Evidence", alarm_evidence(case), "fields"),
        SummaryRow("Other alarms", other_alarms(case)),
    ]
    return Summary(
        headline=headline,
        question=question if len(question := question_of(case.state)) > MAX_QUESTION_LENGTH else "",
        answer=held_answer(case.state) if "answer" in case.block_kind.free_text_outputs else "",
        rows=[row for row in rows if row.points],
        files=uploaded_files(case),
        none_done=none_done,
        practice=any(isinstance(line.event, ModelReplied) and line.event.practice for line in case.lines),
    )


def _rule_rows(case: Case) -> Iterator[SummaryRow]:
    rules = stopping_rules(case)
    for number, (seq, alarm) in enumerate(rules, 1):
        label = f"Rule {number}" if rules[1:] else "Rule"
        label += " not worked out" if "why" in alarm.evidence else " broken"
        yield SummaryRow(label, describe_rule(seq, alarm), "fields", is_looked_up=True)


def _no_changes_text(case: Case, others: RelatedRuns, by_parts: list[Point], by_earlier: list[Point]) -> str:
    """Say that this run changed nothing. Other items, the run above and earlier chat turns are runs of their own."""
    started = case.state.started
    if by_parts or others.parts.changes:
        return "Nothing by this run itself."
    if started.inside:
        return "Nothing has been changed for this item."
    if others.is_part:
        return "Nothing has been changed by this part of the run."
    if case.state.history and (others.earlier is None or others.earlier.changes or by_earlier):
        return "Nothing has been changed since this chat message."
    return "Nothing has been changed."


def _restored_from_backup_warning(case: Case) -> list[Point]:
    if not case.state.restored:
        return []
    when = f"{datetime.fromisoformat(case.state.restored):%d %B %Y, %H:%M} UTC"
    held = ", the held call included" if case.held and case.held.plan.effect != "read" else ""
    words = f"anything after {when}{held}: this run came from a backup of that time, so check in the other system first"
    return [Point(words, case.lines[-1].seq)]


def _describe_other_runs(others: RunChanges, seq: int) -> list[Point]:
    unread = [Point(f"{pluralize(others.unread, 'run')} not listed here may have changed things", seq)]
    return list_done(others.changes, MAX_RELATED_LINES) + (unread if others.unread else [])


def _request_text(case: Case) -> str:
    given = with_values_written(case.state.input, current_region)
    if case.state.started.inside:
        return quoted(gist(given["item"]), 200)
    if len(given) == 1 and isinstance(text := next(iter(given.values())), str):
        return quoted(text, 500)
    return abbreviate("; ".join(f"{in_words(name)}: {gist(value) or 'nothing'}" for name, value in given.items()), 400)


def _quote_last_mid_run_requester_message(case: Case) -> list[Point]:
    written = [(line.event.text, line.seq) for line in case.lines if isinstance(line.event, Said) and not line.event.by]
    return [Point(f"they later wrote {quote_start(text, 200)}", seq) for text, seq in written[-1:]]


def _chat_so_far(history: list[Json]) -> list[Point]:
    """Quote the chat's first message and last reply. Without them, the request is often just "Yes"."""
    asked = [as_text(turn["content"]) for turn in history if turn["role"] == "user"]
    replies = [as_text(turn["content"]) for turn in history if turn["role"] == "assistant"]
    return [
        *(Point(f"they wrote {quote_start(text, 160)}", 1) for text in asked[:1]),
        *(Point(f"they were last told {quote_end(text, 160)}", 1) for text in replies[-1:]),
    ]


def _last_read_result(case: Case, changes: list[Change]) -> list[Point]:
    """Show the last good read's result, to check a decision against. Nothing if it is short: "Tried" has those."""
    for call in reversed(case.state.calls.values()):
        if call.plan.effect == "read" and not call.plan.skill and call.end and call.end.outcome == "ok":
            if is_short(call.end.result):
                break
            seq = seq_by_call(case.lines)[call.plan.call]
            is_old = any(change.seq > seq for change in changes)
            when = "before the last change: " if is_old else ""
            return [Point(when + detailed(call.end.result), seq)]
    return []


def _for_each_item_count_note(case: Case) -> list[Point]:
    starts = ((line.event, line.seq) for line in case.lines)
    begun = [(event.count, seq) for event, seq in starts if isinstance(event, ChildrenStarted) and not event.call]
    if not begun:
        return []
    items = pluralize(sum(count for count, _ in begun), "item")
    return [Point(f"{items} of a For each, whose own runs list what they changed", begun[0][1])]


def _stop_reason(case: Case) -> str:
    """Return the pause's reason, shortened, or "" for a plain takeover, a wish for a person or a broken rule."""
    if case.requester_asked or case.pause.reason == TAKEN_OVER or (case.held and case.held.broken):
        return ""  # the headline says it
    if case.pause.kind == "asked" and not (case.held or case.is_takeover):
        return f"The block “{label_of(case.block)}” always asks a person."
    return shorten(case.pause.reason, MAX_REASON_LENGTH)


def _row_text(row: SummaryRow) -> str:
    text = (" → " if row.sort == "steps" else "; ").join(point.text for point in row.points)
    return text + "." if row.sort and not text.endswith(".") else text
