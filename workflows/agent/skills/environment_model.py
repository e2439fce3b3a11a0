"""The agent is told where and when it works, after the stable text, and again when that has changed."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone

from workflows.agent.ask_person import ANSWER_CHOICES
from workflows.agent.skills.base import MAX_CORRECTIONS, AgentDraft, RunningAgent
from workflows.agent.skills.shared.diagnosis import OUTAGES, diagnose, error_of
from workflows.agent.skills.shared.tool_health import ToolHealthSkill, ToolUse
from workflows.engine.call import Call
from workflows.engine.channels import channel_of
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.references import references_in
from workflows.lib.timezones import time_zones
from workflows.lib.values import Json, as_text, shorten
from workflows.tools.kinds import tool_kind_of

STALE_AFTER = timedelta(minutes=15)
MAX_CONNECTIONS = 20
_ON = {"environment_model": [True]}


class EnvironmentModelSettings(Settings):
    environment_model: bool = setting(
        False,
        "Environment model",
        "It knows the date, the channel and which connections work, and keeps its answer to the channel's length.",
        cost="About 80 tokens, and a turn for each answer that is too long.",
    )
    time_zone: str = setting("UTC", "Time zone", source="time_zone", when=_ON, max_length=80)
    longest_answer: int = setting(
        0, "Longest answer, in characters", "0 leaves it to the channel.", when=_ON, between=(0, 100_000)
    )


class EnvironmentModel(ToolHealthSkill[EnvironmentModelSettings]):
    name = "environment_model"
    icon = "globe"
    section = "Knowing itself"

    def __init__(self, settings: EnvironmentModelSettings, agent: RunningAgent) -> None:
        super().__init__(settings, agent)
        self._seen = self.last_facts("surveyed")
        # After a pause, the failure that led to it has not been looked into yet.
        self._has_met_outage = bool(self._seen and self.visit.decision)

    @classmethod
    def problems(cls, settings: EnvironmentModelSettings, draft: AgentDraft) -> Iterator[Problem]:
        if settings.time_zone not in time_zones():
            yield Problem("Choose a time zone.", setting="time_zone")

    def after_call(self, call: Call) -> None:
        """Also mark the connections for another look if this call met an outage, or one was failing."""
        super().after_call(call)
        error = error_of(call)
        was_failing = self._seen and any(row["health"].startswith("failing") for row in self._seen["connections"])
        self._has_met_outage |= bool(was_failing) or (error is not None and diagnose(error).is_outage)

    def before_turn(self) -> None:
        """Tell the agent its surroundings at first, and again if time has passed or a connection's health changed."""
        now, seen = timezone.now().astimezone(ZoneInfo(self.settings.time_zone)), self._seen
        if not seen:
            self._survey("took stock of the date, the channel and the connections", now, self._connections())
        elif now - (then := datetime.fromisoformat(seen["time"])) > STALE_AFTER or now.date() != then.date():
            self._survey("took stock again, as time has passed", now, self._connections())
        elif self._has_met_outage and (connections := self._connections()) != seen["connections"]:
            self._survey("took stock again, as a connection's health changed", now, connections)
        self._has_met_outage = False

    def check_answer(self, answer: str) -> None:
        """Send back, and at last hand off, an answer that is too long."""
        if not 0 < (limit := self._max_answer_length()) < len(answer):
            return
        excess = f"has {len(answer):,} characters, and at most {limit:,} fit"
        earlier = [act.act for act in self.acts if act.act != "surveyed"][-MAX_CORRECTIONS:]
        if earlier == ["too_long"] * MAX_CORRECTIONS:
            self.record("escalated", "asked a person, as the answer stays too long")
            self.active.hand_off("errors", f"The answer {excess}.", ANSWER_CHOICES)
        told = f"Your answer was not sent: it {excess}. Write a shorter one."
        self.send_back("too_long", f"sent the answer back: it {excess}", told)

    def status(self) -> dict[str, str]:
        return {"Date and channel": self._describe_time_channel_and_limit(self._seen)} if self._seen else {}

    def _survey(self, title: str, now: datetime, connections: list[Json]) -> None:
        """Journal the time, the channel and the connections' health, and tell the agent."""
        self._seen = facts = {
            "time": now.isoformat(" ", "minutes"),
            "time_zone": self.settings.time_zone,
            "channel": channel_of(self.active.run).name,
            "longest_answer": self._max_answer_length() or None,
            "connections": connections,
        }
        # Hosts and the names of connections are for people: the agent might repeat them to a requester.
        health = [f"Connection of {json.dumps(row['tools'])}: {row['health']}." for row in connections]
        told = "\n".join([self._describe_time_channel_and_limit(facts), channel_of(self.active.run).nature, *health])
        self.record("surveyed", title, facts, told=told)

    def _describe_time_channel_and_limit(self, facts: Json) -> str:
        limit = f" Your answer may have at most {length:,} characters." if (length := facts["longest_answer"]) else ""
        when = f"{datetime.fromisoformat(facts['time']):%A %Y-%m-%d, %H:%M} ({facts['time_zone']})"
        return f"It is {when}. The request came through {facts['channel']}.{limit}"

    def _max_answer_length(self) -> int:
        """The most characters for the answer, or 0 for any. The channel's limit holds only if it goes out that way."""
        ends = (as_text(block.settings) for block in self.active.file.blocks if block.is_end)
        goes_out = any(f"{self.visit.block}.answer" in references_in(end) for end in ends)
        limits = (self.settings.longest_answer, channel_of(self.active.run).longest * goes_out)
        return min(filter(None, limits), default=0)

    def _connections(self) -> list[Json]:
        """A row for each connection with its tools and the health of its latest call. Those that fail come first."""
        tools, uses = defaultdict[str, list[str]](list), defaultdict[str, list[ToolUse]](list)
        for name, record in self.tool_health().items():
            action = self.active.file.action[name]
            if (connection := tool_kind_of(action).service(action)) is not None:
                tools[connection].append(name)
                uses[connection] += record.uses[:1]
        rows = [
            {"connection": name, "tools": shorten(", ".join(names), 120), "health": _health_by_latest_use(uses[name])}
            for name, names in tools.items()
        ]
        return sorted(rows, key=lambda row: not row["health"].startswith("failing"))[:MAX_CONNECTIONS]


def _health_by_latest_use(uses: list[ToolUse]) -> str:
    if not uses:
        return "not used lately"
    outage = max(uses, key=lambda use: use.at).outage
    return f"failing (the latest call {OUTAGES[outage].words})" if outage else "working"
