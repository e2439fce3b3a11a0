"""The parts of the run page that are replaced whole. The page and its socket both render them here."""

from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from accounts.models import User
from monitor.learning.labels import label_of
from monitor.rules.rule import ModeOrOff
from monitor.run_page.progress import Progress
from monitor.run_page.takeover import may_take_over
from monitor.watcher.kinds import KINDS, Kind
from monitor.watcher.watcher import Meter
from workflows.agent.skills.decomposition import plan_of
from workflows.builder.from_run.saving import can_be_saved

PANELS = ("badges", "actions", "standing", "outcome", "plan", "parts", "path", "activity", "near", "calm", "judged")
NEAR = 0.66
_MODES = {"off": "Off", "watch": "Records", "nudge": "Nudges first", "handoff": "Asks a person"}


def share_of(meter: Meter) -> float:
    """A meter with no limit is full once it counts anything."""
    return min(meter.value / meter.limit, 1) if meter.limit else float(meter.value > 0)


@dataclass(frozen=True)
class Gauge:
    """One trigger, with as many meters as it has limits. It may have none."""

    kind: Kind
    acts_by: ModeOrOff
    meters: list[Meter]
    fired: int

    @property
    def mode(self) -> str:
        has_no_score = self.kind == KINDS["risk"] and self.acts_by != "off" and not self.meters
        return "Not fitted" if has_no_score else _MODES[self.acts_by]

    @property
    def bars(self) -> list[tuple[str, int, bool]]:
        """Each meter's words, its percentage, and whether that is near the limit."""
        meters = [] if self.acts_by == "off" else self.meters
        return [(meter.text, round(share_of(meter) * 100), share_of(meter) >= NEAR) for meter in meters]

    @property
    def stands_out(self) -> bool:
        return bool(self.fired) or any(is_near for _, _, is_near in self.bars)


def panels_of(progress: Progress, user: User) -> dict[str, SafeString]:
    run, meters = progress.run, progress.meters
    gauges = [
        Gauge(KINDS[kind], mode, [one for one in meters if one.kind == kind], progress.timeline.fired[kind])
        for kind, mode in progress.modes.items()
    ]
    context = {
        "progress": progress,
        "run": run,
        "user": user,
        "plan": plan_of(progress.state),
        "near": [gauge for gauge in gauges if gauge.stands_out],
        "calm": [gauge for gauge in gauges if not gauge.stands_out],
        "label": label_of(run) if run.has_ended else None,
        "can_save": user.builds and can_be_saved(run, progress.state),
        "can_take_over": may_take_over(user, run) and progress.can_pause,
    }
    return {name: render_to_string(f"monitor/run_page/{name}.html", context) for name in PANELS}


def first_panels(progress: Progress, user: User) -> dict[str, SafeString]:
    """The fold around the calm meters is never sent again, so it stays as its reader left it."""
    panels = panels_of(progress, user)
    return panels | {"meters": render_to_string("monitor/run_page/meters.html", panels)}
