"""Holding a call to its business rules.

The invariant: every sending of a call comes straight after a check of its rules, whoever has approved it, and the
records that the check read stay locked until the call has its result. A model is told a rule's name and no more.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from django.db import DatabaseError

from workflows.engine.active import ActiveRun
from workflows.engine.call import Call
from workflows.engine.events import Alarm, Mode
from workflows.engine.identity import verified_requester
from workflows.engine.lease import LeaseLost
from workflows.engine.rules import counted_calls
from workflows.engine.rules.facts import RunFacts
from workflows.engine.rules.locks import Busy, RecordLocks, release_after_child
from workflows.engine.rules.lookups import BuildTool
from workflows.engine.tool import Tool
from workflows.graph.business_rules import KIND
from workflows.graph.rule_book import RuleBook
from workflows.graph.rule_check import RuleVerdict, check_rule
from workflows.lib.values import Json, in_words

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.02, 0.5
_MODES: dict[str, Mode] = {"watch": "watch", "refuse": "nudge", "handoff": "handoff"}


@dataclass(frozen=True)
class Clearance:
    """`stopping` are refusals, or else handoffs. `count_with_intent` has the next commit count the call."""

    stopping: Sequence[Alarm] = ()
    count_with_intent: Callable[[], None] = lambda: None


def has_rules(book: RuleBook, call: Call) -> bool:
    return bool(book.by_tool) and any(alias.plan.tool in book.by_tool for alias in call.with_original())


@contextmanager
def checked(
    active: ActiveRun, book: RuleBook, call: Call, tool: Tool, key: str, build_tool: BuildTool
) -> Iterator[Clearance]:
    """Journals an alarm for each rule that the call breaks. If none stops it, make it inside the block, under `key`."""
    run, tools = active.run, [alias.plan.tool for alias in call.with_original()]
    tallies = [tally for tally in book.tallies if tally.tool in tools]
    is_real = not (active.state.started.simulate or tool.only_pretends)
    locks = RecordLocks(run, is_for_child=bool(tool.workflow))
    count = partial(counted_calls.record, run, active.state, call, tallies)
    if fields := {field for name in tools for field in book.requester_fields.get(name, ())}:
        verified_requester(active, fields)
    try:
        needs_locks = is_real and (call.plan.effect != "read" or bool(tallies))
        new_facts = partial(RunFacts, active, book, build_tool, call.plan.call, key, locks if needs_locks else None)
        alarms = _alarms_for(call, _breaches(active, book, call, locks, new_facts))
        for alarm in alarms:
            active.add(alarm)
        stopping = [alarm for alarm in alarms if alarm.mode != "watch"]
        yield Clearance(stopping, partial(active.journal.with_next_commit, count) if tallies else lambda: None)
    except (DatabaseError, LeaseLost):
        locks.held, tallies = set(), []  # the locks go with the lease, and the journal settles the count
        raise
    finally:
        if (locks.held or tallies) and not call.has_child:
            active.get_ready()
            count()
            locks.release()


def note_child_ended(active: ActiveRun, call: Call) -> None:
    """Frees what was locked for a workflow that was used as a tool."""
    if (book := active.rule_book()) and has_rules(book, call):
        release_after_child(active.run)


def why_read_is_refused(active: ActiveRun, tool: str, arguments: Json, build_tool: BuildTool) -> str:
    """Checks a read that a skill makes by itself, which is no call that a person could be asked about. "" if it may."""
    if (book := active.rule_book()) is None:
        return "The business rules could not be read."
    facts, refusals = RunFacts(active, book, build_tool), []
    for rule in book.by_tool.get(tool, ()):
        facts.rule = rule
        if (verdict := check_rule(rule, arguments, facts)).outcome != "kept":
            active.add(alarm := _alarm(verdict, "watch" if rule.otherwise == "watch" else "nudge", tool, ""))
            refusals += [alarm] if alarm.mode == "nudge" else []
    return refusal_text(refusals) if refusals else ""


def refusal_text(alarms: Sequence[Alarm]) -> str:
    """The same whether a rule was broken or could not be worked out, or it would tell which records exist."""
    names = [f"“{alarm.evidence['rule']}”" for alarm in alarms]
    return f"It was stopped by the business rule{'s' * (len(names) > 1)} {' and '.join(names)}."


def _breaches(
    active: ActiveRun, book: RuleBook, call: Call, locks: RecordLocks, new_facts: Callable[[], RunFacts]
) -> list[RuleVerdict]:
    """The verdicts of the rules that the call does not keep. While a record is locked, it waits and begins again."""
    wait = FIRST_WAIT_SECONDS
    while True:
        try:
            locks.take(())
            return list(_check(new_facts(), book, call))
        except Busy:
            active.sleep(random.uniform(wait / 2, wait))
            wait = min(2 * wait, LONGEST_WAIT_SECONDS)


def _check(facts: RunFacts, book: RuleBook, call: Call) -> Iterator[RuleVerdict]:
    """An overruled rule is worked out all the same, for its locks. Those that only watch take none, so come last."""
    tools = [alias.plan.tool for alias in call.with_original()]
    arguments = {tool: counted_calls.arguments_for(tool, call) or {} for tool in tools}
    rules = [rule for tool in tools for rule in book.by_tool.get(tool, ())]
    for rule in sorted(rules, key=lambda rule: rule.otherwise == "watch"):
        facts.rule = rule
        verdict = check_rule(rule, arguments[rule.tool], facts)
        if verdict.outcome != "kept" and rule.name not in call.overruled:
            yield verdict


def _alarms_for(call: Call, breaches: Sequence[RuleVerdict]) -> list[Alarm]:
    """A call that one rule refuses fetches no person for another. One that may have been sent is a person's to end."""
    modes = [_MODES[verdict.rule.otherwise] for verdict in breaches]
    if call.started:
        modes = ["handoff" if mode == "nudge" else mode for mode in modes]
    elif "nudge" in modes:
        modes = ["nudge" if mode == "handoff" else mode for mode in modes]
    alarms = (_alarm(one, mode, call.plan.tool, call.plan.call) for one, mode in zip(breaches, modes, strict=True))
    return [alarm for alarm in alarms if alarm.mode != "watch" or alarm.evidence["rule"] not in call.watched]


def _alarm(verdict: RuleVerdict, mode: Mode, tool: str, call: str) -> Alarm:
    """Only its evidence has values, since its reason may be quoted where staff are not the only readers."""
    name = verdict.rule.name
    evidence: Json = {"rule": name, "tool": tool, "values": verdict.values}
    if verdict.outcome != "broken":
        evidence["why"] = verdict.reason
    advice = f"{in_words(tool)} was stopped by the business rule “{name}”." if mode == "nudge" else ""
    return Alarm(KIND, mode, verdict.sentence(tool), advice, call, evidence)
