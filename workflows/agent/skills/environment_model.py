"""The agent is told where and when it works, after the stable text, and again when that has changed."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from django.utils import timezone

from workflows.agent.skills.diagnosis import KINDS, diagnose, error_of
from workflows.agent.skills.recent_calls import Use
from workflows.agent.skills.skill import AgentAtWork
from workflows.agent.skills.track_record import Recording
from workflows.engine.channels import channel_of
from workflows.engine.state import Call
from workflows.graph.file import HttpAction, McpAction, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.references import references_in
from workflows.lib.values import Json, as_text, shorten
from workflows.lib.zones import time_zones

STALE_AFTER = timedelta(minutes=15)
MOST_CORRECTIONS = 2
MOST_CONNECTIONS = 20
_ON = {"environment_model": [True]}


class EnvironmentModelSettings(Settings):
    environment_model: bool = setting(
        False,
        "Environment model",
        "It knows the date, the channel and which connections work, and keeps its answer to the channel's length.",
        cost="About 80 tokens, and a turn for each answer that is too long.",
    )
    time_zone: str = setting("UTC", "Time zone", source="time_zone", when=_ON, most=80)
    longest_answer: int = setting(
        0, "Longest answer, in characters", "0 leaves it to the channel.", when=_ON, between=(0, 100_000)
    )


class EnvironmentModel(Recording[EnvironmentModelSettings]):
    name = "environment_model"
    label = "Environment model"
    icon = "globe"
    section = "Knowing itself"
    declares = EnvironmentModelSettings

    def __init__(self, settings: EnvironmentModelSettings, agent: AgentAtWork) -> None:
        super().__init__(settings, agent)
        self._seen = next((act.facts for act in reversed(self.acts) if act.act == "surveyed"), None)
        # After a pause, the failure that led to it has not been looked into yet.
        self._has_met_outage = bool(self._seen and self.visit.decision)

    @classmethod
    def problems(
        cls, settings: EnvironmentModelSettings, file: WorkflowFile, tools: list[str], instructions: str
    ) -> Iterator[Problem]:
        if settings.time_zone not in time_zones():
            yield Problem("Choose a time zone.", setting="time_zone")

    def after_call(self, call: Call) -> None:
        super().after_call(call)
        error = error_of(call)
        was_failing = self._seen and any(row["health"].startswith("failing") for row in self._seen["connections"])
        self._has_met_outage |= bool(was_failing) or (error is not None and diagnose(error).is_outage)

    def before_turn(self) -> None:
        now, seen = timezone.now().astimezone(ZoneInfo(self.settings.time_zone)), self._seen
        if seen is None:
            self._survey("took stock of the date, the channel and the connections", now, self._connections())
        elif now - (then := datetime.fromisoformat(seen["time"])) > STALE_AFTER or now.date() != then.date():
            self._survey("took stock again, as time has passed", now, self._connections())
        elif self._has_met_outage and (connections := self._connections()) != seen["connections"]:
            self._survey("took stock again, as a connection's health changed", now, connections)
        self._has_met_outage = False

    def check_answer(self, answer: str) -> None:
        if not 0 < (longest := self._longest()) < len(answer):
            return
        excess = f"has {len(answer):,} characters, and at most {longest:,} fit"
        earlier = [act.act for act in self.acts if act.act != "surveyed"][-MOST_CORRECTIONS:]
        if earlier == ["too_long"] * MOST_CORRECTIONS:
            self.note("escalated", "asked a person, as the answer stays too long")
            self.active.hand_off("errors", f"The answer {excess}.", ("approve", "resume", "finish"))
        told = f"Your answer was not sent: it {excess}. Write a shorter one."
        self.note("too_long", f"sent the answer back: it {excess}", told=told, sends_back=True)

    def status(self) -> dict[str, str]:
        return {"Date and channel": self._setting(self._seen)} if self._seen else {}

    def _survey(self, title: str, now: datetime, connections: list[Json]) -> None:
        self._seen = facts = {
            "time": now.isoformat(" ", "minutes"),
            "time_zone": self.settings.time_zone,
            "channel": channel_of(self.active.run).name,
            "longest_answer": self._longest() or None,
            "connections": connections,
        }
        # Hosts and the names of connections are for people: the agent might repeat them to a requester.
        health = [f"Connection of {json.dumps(row['tools'])}: {row['health']}." for row in connections]
        self.note(
            "surveyed",
            title,
            facts,
            told="\n".join([self._setting(facts), channel_of(self.active.run).nature, *health]),
        )

    def _setting(self, facts: Json) -> str:
        limit = f" Your answer may have at most {longest:,} characters." if (longest := facts["longest_answer"]) else ""
        when = f"{datetime.fromisoformat(facts['time']):%A %Y-%m-%d, %H:%M} ({facts['time_zone']})"
        return f"It is {when}. The request came through {facts['channel']}.{limit}"

    def _longest(self) -> int:
        """The channel's limit holds only for an answer that goes out through it."""
        ends = (as_text(block.settings) for block in self.active.file.blocks if block.is_end)
        goes_out = any(f"{self.visit.block}.answer" in references_in(end) for end in ends)
        limits = (self.settings.longest_answer, channel_of(self.active.run).longest * goes_out)
        return min(filter(None, limits), default=0)

    def _connections(self) -> list[Json]:
        """Each is as healthy as its latest call, by whichever tool. Those that fail come first."""
        tools, uses = defaultdict[str, list[str]](list), defaultdict[str, list[Use]](list)
        for name, record in self.records().items():
            if isinstance(action := self.active.file.action[name], HttpAction | McpAction):
                connection = action.connection or urlsplit(action.url.strip()).netloc.rpartition("@")[2]
                tools[connection].append(name)
                uses[connection] += record.uses[:1]
        rows = [
            {"connection": one, "tools": shorten(", ".join(names), 120), "health": _health(uses[one])}
            for one, names in tools.items()
        ]
        return sorted(rows, key=lambda row: not row["health"].startswith("failing"))[:MOST_CONNECTIONS]


def _health(uses: list[Use]) -> str:
    if not uses:
        return "not used lately"
    trouble = max(uses, key=lambda use: use.at).trouble
    return f"failing (the latest call {KINDS[trouble].words})" if trouble else "working"
