"""Keeps an open run page equal to a fresh one."""

import re

from django.template.loader import render_to_string

from accounts.access import ANYONE_SIGNED_IN
from accounts.models import User
from accounts.sockets import NOT_ALLOWED, GuardedConsumer
from monitor.run_page.progress import RunProgress, render_panels
from workflows.engine.broadcast import run_group
from workflows.models.run import Run, Runs
from workflows.resources.downloads import has_downloadable_rows


class RunFeed:
    """What one browser lacks, as out-of-band fragments. Its page was rendered with the lines up to `rendered`."""

    def __init__(self, run: Run, rendered: int) -> None:
        self._progress = RunProgress(run)
        self._progress.advance(until=rendered)
        self._sent: dict[str, str] = {}

    def next_message(self, user: User) -> str:
        """Render what has changed since the last message, or "" if nothing has."""
        progress = self._progress
        new, changed = progress.advance()
        # After a reconnection the page may hold any of the new steps already, in any earlier state. So the first
        # message replaces the list rather than adding to it, and since htmx keeps each fold, refreshes every call.
        is_snapshot = not self._sent
        panels = render_panels(progress, user)
        stale = {name: html for name, html in panels.items() if self._sent.get(name) != html}
        self._sent.update(stale)
        if not (new or changed or stale):
            return ""
        context = {
            "run": progress.run,
            "is_snapshot": is_snapshot,
            "steps": list(progress.timeline.steps.values()) if is_snapshot and new else new,
            "changed": [step for step in changed + new if step.call] if is_snapshot else changed,
            "panels": stale,
        }
        return render_to_string("monitor/run_page/update.html", context)


def limited_run_context(run_id: int, user: User) -> dict[str, object]:
    """The page context of a limited run for someone outside its team: no run, unless they started it."""
    run = Run.objects.followed_by(user).select_related("workflow").filter(pk=run_id).first()
    return {"run": run, "has_table": run is not None and has_downloadable_rows(run.output)}


def render_access_lost(run_id: int, user: User) -> str:
    """Render what replaces all of an open page, with its socket, once the user may no longer see the run."""
    return render_to_string("monitor/run_page/shut_out.html", limited_run_context(run_id, user))


class RunConsumer(GuardedConsumer):
    roles = ANYONE_SIGNED_IN
    tick_seconds = 1  # the latency meter moves while nothing is written
    changes_skip_pacing = True
    _feed: RunFeed | None = None
    _query_by_role: tuple[str, Runs] | None = None
    _is_denied = False

    @property
    def run_id(self) -> int:
        return int(self.scope["url_route"]["kwargs"]["run_id"])

    @property
    def group(self) -> str:
        return run_group(self.run_id)

    async def catch_up(self) -> None:
        """Send the browser what it lacks, and close the socket if the user has lost access."""
        if self._is_denied:
            return
        message = await self.query(self._next_message)
        if message:
            await self.send(message)
        if self._is_denied:
            await self.close(NOT_ALLOWED)

    def _visible_run_query(self) -> Runs:
        """The query for the run, if the user may see it. Kept until the role changes: building it is the dear part."""
        if self._query_by_role is None or self._query_by_role[0] != self.user.role:
            self._query_by_role = self.user.role, Run.objects.visible_to(self.user).filter(pk=self.run_id)
        return self._query_by_role[1]

    def _next_message(self) -> str:
        """The feed's next HTML, starting the feed if need be. If access is lost, note that and say so instead."""
        visible = self._visible_run_query()
        if self._feed is None:
            rendered = re.fullmatch(rb"after=(\d{1,9})", self.scope["query_string"])
            if (run := visible.select_related("version").first()) is None:
                self._is_denied = True
                return ""
            self._feed = RunFeed(run, int(rendered[1]) if rendered else 0)
        message = self._feed.next_message(self.user)
        # Asked after reading: a limit commits with its pause, so a message that holds the pause cannot slip out.
        self._is_denied = not visible.exists()
        return render_access_lost(self.run_id, self.user) if self._is_denied else message
