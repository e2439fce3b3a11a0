"""The agent is offered the tools that fit and work. They are ranked once, so that prompt caches keep working."""

from datetime import datetime, timedelta
from functools import cached_property

from django.utils import timezone

from workflows.agent.skills.insisting import refuse
from workflows.agent.skills.recent_calls import KEPT_FOR
from workflows.agent.skills.skill import AgentAtWork
from workflows.agent.skills.tool_ranking import fits, ranked
from workflows.agent.skills.track_record import Record, Recording
from workflows.engine.events import Decided
from workflows.engine.state import Call
from workflows.engine.tool import Tool, never_sent
from workflows.graph.file import MOST_ACTIONS
from workflows.graph.settings import Settings, setting
from workflows.lib.result import Result
from workflows.lib.values import in_words, shorten

FAILURES_IN_A_ROW = 3
MOST_FOUND = 5
FIND_TOOLS = Tool(
    "find_tools",
    "You have more tools than are shown. Find them by what you need to do.",
    "read",
    {"type": "object", "properties": {"need": {"type": "string"}}, "required": ["need"]},
    never_sent,
)
_ON = {"resource_selection": [True]}


class ResourceSelectionSettings(Settings):
    resource_selection: bool = setting(
        False,
        "Resource selection",
        "It is offered the tools that fit the task, best first, and none that keeps failing.",
        cost="No extra request, but for a turn to find a tool that was not offered.",
    )
    most_tools: int = setting(
        12, "Most tools to offer", "It can search for the rest.", when=_ON, between=(1, MOST_ACTIONS)
    )
    withhold_seconds: int = setting(
        300,
        "Seconds to withhold a failing tool",
        f"After {FAILURES_IN_A_ROW} outages in a row, in any runs of this workflow.",
        when=_ON,
        between=(1, int(KEPT_FOR.total_seconds())),
    )


class ResourceSelection(Recording[ResourceSelectionSettings]):
    name = "resource_selection"
    label = "Resource selection"
    icon = "list-filter"
    section = "Knowing itself"
    declares = ResourceSelectionSettings

    def __init__(self, settings: ResourceSelectionSettings, agent: AgentAtWork) -> None:
        super().__init__(settings, agent)
        self._chosen: list[str] | None = None
        self._withheld: set[str] = set()
        for act in self.acts:
            self._take_in(act.act, (act.facts or {}).get("tools", []))

    @classmethod
    def own_tools(cls, settings: ResourceSelectionSettings) -> tuple[Tool, ...]:
        return (FIND_TOOLS,)

    def before_turn(self) -> None:
        records = self.records()
        for name, record in records.items():
            self._review(name, record)
        if self._chosen is None and records:
            self._rank(records)

    def offer(self, tools: list[Tool]) -> list[Tool]:
        chosen, given = self._chosen or [], {tool.name: tool for tool in tools}
        offered = [given[name] for name in chosen if name in given and name not in self._withheld]
        built_in = [tool for tool in tools if tool.name not in self._keys]
        return offered + [tool for tool in built_in if tool.name != FIND_TOOLS.name or len(chosen) < len(self._keys)]

    def objection(self, call: Call) -> str:
        if call.plan.tool in self._withheld:
            self._review(call.plan.tool, self.records()[call.plan.tool])
        return (
            refuse(self, call, "it keeps failing, and is withheld for a while")
            if call.plan.tool in self._withheld
            else ""
        )

    def after_call(self, call: Call) -> None:
        super().after_call(call)
        if call.plan.tool in self._keys and not (call.end and call.end.outcome == "ok"):
            self._review(call.plan.tool, self.records()[call.plan.tool])

    def carry_out(self, call: Call) -> Result:
        shown = {*(self._chosen or ()), *self._withheld}
        rest = [self.agent.tools[name] for name in self._keys if name not in shown]
        fit = fits(rest, in_words(call.plan.arguments["need"][:1000]))
        found = sorted((name for name in fit if fit[name]), key=lambda name: -fit[name])[:MOST_FOUND]
        if not found:
            return Result("ok", {"found": [], "tools_not_shown": [tool.name for tool in rest]})
        self._do("found", f"added {len(found)} more to the tools on offer", found)
        return Result("ok", {"found": {name: shorten(self.agent.tools[name].description, 200) for name in found}})

    def _rank(self, records: dict[str, Record]) -> None:
        *earlier, _ = (one.text for one in self.visit.conversation.messages)
        tools = [self.agent.tools[name] for name in records]
        fit = ranked(tools, records, self.visit.task, " ".join(text[:1500] for text in [*earlier[:1], *earlier[:0:-1]]))
        # One that is withheld keeps its place for when it is back, but takes none of the room.
        working = [name for name in fit if name not in self._withheld][: self.settings.most_tools]
        chosen = [name for name in fit if name in working or name in self._withheld]
        rows = [
            {"tool": in_words(name), "fit": f"{fit[name]:.0%}", "record": records[name].in_words()} for name in chosen
        ]
        self._do("ranked", f"offered {len(working)} of {len(fit)} tools, best first", chosen, why=rows)

    def _review(self, name: str, record: Record) -> None:
        is_failing = record.failures_in_a_row >= FAILURES_IN_A_ROW and self._is_resting(record.uses[0].at)
        if is_failing and name not in self._withheld:
            told = f"{name} keeps failing, so it is withheld for a while. Do without it, or say that you cannot."
            self._do("withheld", f"withheld “{in_words(name)}” for a while", [name], told, record=record.in_words())
        elif name in self._withheld and not is_failing:
            self._do("restored", f"gave “{in_words(name)}” another chance", [name], f"{name} may be tried again.")

    def _is_resting(self, failed_at: datetime) -> bool:
        """A person who has decided since may have repaired it."""
        is_recent = timezone.now() - failed_at < timedelta(seconds=self.settings.withhold_seconds)
        return is_recent and (self._decided_at is None or self._decided_at < failed_at)

    @cached_property
    def _decided_at(self) -> datetime | None:
        decisions = self.active.run.entries.filter(type=Decided.type).order_by("seq")
        return decisions.values_list("at", flat=True).last() if self.visit.decision else None

    def _do(self, act: str, title: str, names: list[str], told: str = "", **facts: object) -> None:
        self.note(act, title, {"tools": names, **facts}, told=told)
        self._take_in(act, names)

    def _take_in(self, act: str, names: list[str]) -> None:
        if act in ("ranked", "found"):
            self._chosen = [*(self._chosen or ()), *names]
        elif act == "withheld":
            self._withheld.update(names)
        elif act == "restored":
            self._withheld.difference_update(names)
