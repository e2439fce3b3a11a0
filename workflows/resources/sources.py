"""The lists from which a setting with a `source` is picked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from django.urls import reverse

from accounts.models import User
from workflows.lib.minor_units import currency_choices
from workflows.lib.timezones import time_zones
from workflows.lib.values import Json
from workflows.models import Collection, ModelServer, Table, Workflow
from workflows.resources.connections.credential import connection_choices


@dataclass(frozen=True)
class Source:
    """`choices` gives (value, label) pairs. `route` is the page on which more are made, and `link` its wording."""

    choices: Callable[[], Iterable[tuple[object, str]]]
    route: str = ""
    link: str = ""
    admins_only: bool = False


SOURCES = {
    "table": Source(lambda: Table.objects.order_by("name").values_list("name", "name"), "tables", "Make a table"),
    "collection": Source(
        lambda: Collection.objects.order_by("name").values_list("name", "name"), "knowledge", "Add documents"
    ),
    "workflow": Source(
        lambda: Workflow.objects.filter(is_archived=False).exclude(published=None).values_list("key", "name"),
        "workflows",
        "See the workflows",
    ),
    "connection": Source(lambda: connection_choices("connection"), "connections", "Add a connection"),
    "email_connection": Source(lambda: connection_choices("email_connection"), "connections", "Add a mail server"),
    "chat_connection": Source(lambda: connection_choices("chat_connection"), "connections", "Add a chat webhook"),
    "model": Source(
        lambda: ModelServer.objects.order_by("name").values_list("name", "name"), "models", "Add a model", True
    ),
    "currency": Source(currency_choices),
    "time_zone": Source(lambda: ((zone, zone.replace("_", " ")) for zone in time_zones())),
}


def source_choices(user: User) -> Json:
    """Return each source's choices for the builder, with the link to where this user can add more."""
    return {
        name: {
            "choices": [{"value": str(value), "label": label} for value, label in source.choices()],
            "url": reverse(source.route) if source.route and (user.is_admin or not source.admins_only) else None,
            "link": source.link,
        }
        for name, source in SOURCES.items()
    }
