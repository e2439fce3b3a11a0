from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from accounts.templatetags.screens import icon
from workflows.models import Status, WaitsFor

register = template.Library()

_ICON_AND_TONE: dict[str, tuple[str, str]] = {
    Status.QUEUED: ("clock", ""),
    Status.RUNNING: ("circle-play", "accent"),
    WaitsFor.PERSON: ("hand", "warn"),
    WaitsFor.TIME: ("clock", ""),
    WaitsFor.REQUESTER: ("message-circle-question-mark", ""),
    WaitsFor.LIMIT: ("hourglass", ""),
    WaitsFor.RUNS: ("repeat-2", "accent"),
    Status.SUCCEEDED: ("circle-check", "good"),
    Status.FAILED: ("circle-x", "bad"),
    Status.CANCELLED: ("ban", ""),
}


@register.simple_tag
def status_badge(status: str, waits_for: str = "", count: int | None = None) -> SafeString:
    state = WaitsFor(waits_for or WaitsFor.PERSON) if status == Status.WAITING else Status(status)
    symbol, tone = _ICON_AND_TONE[state]
    words = state.label if count is None else f"{count:,} {state.label.lower()}"
    return format_html('<span class="badge {}">{}{}</span>', tone, icon(symbol, 13), words)
