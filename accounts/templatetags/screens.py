"""Tags that every template has."""

from datetime import datetime
from functools import cache
from typing import Any

from django import template
from django.forms import BoundField
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince
from lucide.templatetags.lucide import lucide

register = template.Library()


@register.simple_tag
@cache
def icon(name: str, size: int = 16) -> str:
    return lucide(name, size=size, aria_hidden="true", **{"class": "icon"})


@register.simple_tag
def ago(moment: datetime) -> str:
    """A time as "5 minutes ago". The browser keeps it fresh and shows the local time on hover."""
    is_new = (timezone.now() - moment).total_seconds() < 60
    words = "just now" if is_new else f"{timesince(moment, depth=1)} ago"
    return format_html('<time datetime="{}" data-ago>{}</time>', moment.isoformat(), words)


@register.inclusion_tag("parts/field.html")
def field(bound: BoundField) -> dict[str, Any]:
    """Renders a form field with its label, help and errors."""
    return {"field": bound}
