"""The agent is offered the tools that fit and work. They are ranked once, so that prompt caches keep working."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from django.utils import timezone

from workflows.agent.skills.base import RunningAgent, skill_tool
from workflows.agent.skills.failure_recovery import FailureRecovery
from workflows.agent.skills.shared.tool_health import MAX_USE_AGE, ToolHealth, ToolHealthSkill
from workflows.engine.call import Call
from workflows.engine.events import Decided
from workflows.engine.tool import Tool
from workflows.graph.file import MAX_ACTIONS
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.terms import search_terms_in
from workflows.lib.values import in_words, shorten

FAILURES_IN_A_ROW = 3
MAX_TOOLS_FOUND = 5
FIND_TOOLS = skill_tool(
    "find_tools",
    "You have more tools than are shown. Find them by what you need to do.",
    {"type": "object", "properties": {"need": {"type": "string"}}, "required": ["need"]},
)
_ON = {"resource_selection": [True]}
MAX_TEXT_LENGTH = 5000  # characters of each text
BACKGROUND_WEIGHT = 0.3  # what the instructions and earlier turns count, beside the task
MIN_FIT = 0.1  # so that the record orders tools that share no word with the task
SLOW_SECONDS = 10  # the seconds that halve a score


class ResourceSelectionSettings(Settings):
    resource_selection: bool = setting(
        False,
        "Resource selection",
        "It is offered the tools that fit the task, best first, and none that keeps failing.",
        cost="No extra request, but for a turn to find a tool that was not offered.",
    )
    most_tools: int = setting(
        12, "Most tools to offer", "It can search for the rest.", when=_ON, between=(1, MAX_ACTIONS)
    )
    withhold_seconds: int = setting(
        300,
        "Seconds to withhold a failing tool",
        f"After {FAILURES_IN_A_ROW} outages in a row, in any runs of this workflow.",
        when=_ON,
        between=(1, int(MAX_USE_AGE.total_seconds())),
    )


class ResourceSelection(ToolHealthSkill[ResourceSelectionSettings]):
    name = "resource_selection"
    icon = "list-filter"
    section = "Knowing itself"
    own_tools = (FIND_TOOLS,)

    def __init__(self, settings: ResourceSelectionSettings, agent: RunningAgent) -> None:
        """Restore the chosen and the withheld tools by replaying this skill's journalled acts."""
        super().__init__(settings, agent)
        self._chosen: list[str] | None = None
        self._withheld: set[str] = set()
        for act in self.acts:
            self._apply(act.act, (act.facts or {}).get("tools", []))

    def before_turn(self) -> None:
        """Withhold or restore each tool by its health, and rank the tools before the first turn."""
        records = self.tool_health()
        for name, record in records.items():
            self._withhold_or_restore(name, record)
        if self._chosen is None and records:
            self._choose_tools(records)

    def offer_tools(self, tools: list[Tool]) -> list[Tool]:
        """Offer the chosen tools, or a withheld one's fallback, best first, and find_tools if there are more."""
        chosen, given = self._chosen or [], {tool.name: tool for tool in tools}
        in_place = dict.fromkeys(self._stand_in_for(name) if name in self._withheld else name for name in chosen)
        offered = [given[name] for name in in_place if name in given]
        built_in = [tool for tool in tools if tool.name not in self.tool_keys]
        has_more = len(chosen) < len(self.tool_keys)
        return offered + [tool for tool in built_in if tool.name != FIND_TOOLS.name or has_more]

    def check_call(self, call: Call) -> str:
        """Refuse a call of a tool that is still withheld, unless a fallback will stand in for it."""
        if call.plan.tool in self._withheld:
            self._withhold_or_restore(call.plan.tool, self.tool_health()[call.plan.tool])
        recovery = self.agent.find(FailureRecovery)
        if not self.withholds(call) or (recovery and recovery.can_fall_back(call)):
            return ""
        return self.refuse(call, "it keeps failing, and is withheld for a while")

    def withholds(self, call: Call) -> bool:
        """Whether the call must not be sent to its tool. One that is approved or under way is never held back."""
        return call.plan.tool in self._withheld and not (call.approved or call.started or call.has_child)

    def after_call(self, call: Call) -> None:
        """Also withhold the tool if this failure is one too many."""
        super().after_call(call)
        if call.plan.tool in self.tool_keys and not (call.end and call.end.outcome == "ok"):
            self._withhold_or_restore(call.plan.tool, self.tool_health()[call.plan.tool])

    def run_own_tool(self, call: Call) -> Result:
        """Serve find_tools: add the hidden tools that best fit the need to those on offer."""
        shown = {*(self._chosen or ()), *self._withheld}
        rest = [self.agent.tools[name] for name in self.tool_keys if name not in shown]
        fit = _fit_to_text(rest, in_words(call.plan.arguments["need"][:1000]))
        found = sorted((name for name in fit if fit[name]), key=lambda name: -fit[name])[:MAX_TOOLS_FOUND]
        if not found:
            return Result("ok", {"found": [], "tools_not_shown": [tool.name for tool in rest]})
        self._change_tools("found", f"added {len(found)} more to the tools on offer", found)
        return Result("ok", {"found": {name: shorten(self.agent.tools[name].description, 200) for name in found}})

    def _choose_tools(self, records: dict[str, ToolHealth]) -> None:
        """Journal which tools are offered: those that best fit the task, up to the builder's limit."""
        *earlier, _ = (message.text for message in self.visit.conversation.messages)
        tools = [self.agent.tools[name] for name in records]
        background = " ".join(text[:1500] for text in [*earlier[:1], *earlier[:0:-1]])
        fit = rank_tools(tools, records, self.visit.task, background)
        # One that is withheld keeps its place for when it is back, but takes none of the room.
        working = [name for name in fit if name not in self._withheld][: self.settings.most_tools]
        chosen = [name for name in fit if name in working or name in self._withheld]
        rows = [
            {"tool": in_words(name), "fit": f"{fit[name]:.0%}", "record": records[name].in_words()} for name in chosen
        ]
        self._change_tools("ranked", f"offered {len(working)} of {len(fit)} tools, best first", chosen, why=rows)

    def _withhold_or_restore(self, name: str, record: ToolHealth) -> None:
        """Withhold a tool that keeps failing, or give a withheld one another chance."""
        is_failing = record.failures_in_a_row >= FAILURES_IN_A_ROW and self._is_resting(record.uses[0].at)
        if is_failing and name not in self._withheld:
            other = self._stand_in_for(name)
            advice = f"Use {other} in its place." if other else "Do without it, or say that you cannot."
            told = f"{name} keeps failing, so it is withheld for a while. {advice}"
            title = f"withheld “{in_words(name)}” for a while"
            self._change_tools("withheld", title, [name], told, record=record.in_words())
        elif name in self._withheld and not is_failing:
            told = f"{name} may be tried again."
            self._change_tools("restored", f"gave “{in_words(name)}” another chance", [name], told)

    def _stand_in_for(self, name: str) -> str:
        """The tool's fallback, unless that is withheld too. Empty if there is none."""
        recovery = self.agent.find(FailureRecovery)
        other = recovery.fallback_of(name) if recovery else ""
        return "" if other in self._withheld else other

    def _is_resting(self, failed_at: datetime) -> bool:
        """Whether a failure still bars its tool: it is recent, and no person has decided anything since."""
        is_recent = timezone.now() - failed_at < timedelta(seconds=self.settings.withhold_seconds)
        return is_recent and (self._decided_at is None or self._decided_at < failed_at)

    @cached_property
    def _decided_at(self) -> datetime | None:
        """When a person last decided on this run, if this block has had a decision."""
        decisions = self.active.run.entries.filter(type=Decided.type).order_by("seq")
        return decisions.values_list("at", flat=True).last() if self.visit.decision else None

    def _change_tools(self, act: str, title: str, names: list[str], told: str = "", **facts: object) -> None:
        """Journal an act about these tools, and apply it."""
        self.record(act, title, {"tools": names, **facts}, told=told)
        self._apply(act, names)

    def _apply(self, act: str, names: list[str]) -> None:
        """Update the chosen and the withheld tools for one act."""
        if act in ("ranked", "found"):
            self._chosen = [*(self._chosen or ()), *names]
        elif act == "withheld":
            self._withheld.update(names)
        elif act == "restored":
            self._withheld.difference_update(names)


def _fit_to_text(tools: Sequence[Tool], text: str) -> dict[str, float]:
    """Each tool's fit to the text, from 0 to 1. A word counts more the fewer tools have it, and double in a name."""
    wanted = set(search_terms_in(text[:MAX_TEXT_LENGTH]))
    named = {tool.name: wanted.intersection(search_terms_in(in_words(tool.name))) for tool in tools}
    shared = {tool.name: wanted.intersection(search_terms_in(tool.description)) | named[tool.name] for tool in tools}
    spread = Counter(term for terms in shared.values() for term in terms)
    scores = {
        name: math.fsum(math.log(1 + len(tools) / spread[term]) * (1 + (term in named[name])) for term in terms)
        for name, terms in shared.items()
    }
    best = max(scores.values(), default=0)
    return {name: score / best if best else 0 for name, score in scores.items()}


def rank_tools(
    tools: Sequence[Tool], records: Mapping[str, ToolHealth], task: str, background: str
) -> dict[str, float]:
    """Each tool's fit, best first by fit and health. Scores are coarse, so that equals keep the builder's order."""
    to_task, to_background = _fit_to_text(tools, task), _fit_to_text(tools, background)
    fit = {
        name: (to_task[name] + BACKGROUND_WEIGHT * to_background[name]) / (1 + BACKGROUND_WEIGHT) for name in to_task
    }

    def score(name: str) -> float:
        record = records[name]
        works = 1 - record.failures / (len(record.uses) + 1)
        return (MIN_FIT + fit[name]) * works / (1 + round(record.seconds) / SLOW_SECONDS)

    return {name: fit[name] for name in sorted(fit, key=lambda name: -round(score(name), 2))}
