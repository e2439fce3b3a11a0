"""Sharing a form or a chat by link, and the addresses and curl commands that people copy."""

import json
import shlex
from collections.abc import Collection

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest

from accounts import audit
from accounts.models import User
from workflows.blocks.start import Start
from workflows.lib.values import Json
from workflows.models import SharedLink, Workflow
from workflows.starts.open_tools import NeedsAgreement, agree_to, unagreed_tools


@transaction.atomic
def share_link(workflow: Workflow, page: str, by: User, agreed: Collection[str] = ()) -> SharedLink:
    """Shares the page, or takes up its paused link. Raises NeedsAgreement unless `agreed` has each open tool's key."""
    link, is_new = SharedLink.objects.get_or_create(workflow=workflow, page=page)
    if is_new:
        audit.record(by, "link.shared", workflow, page=page)
    tools = unagreed_tools(link)
    if refused := [tool for tool in tools if tool.key not in agreed]:
        raise NeedsAgreement(refused, "Sharing it")
    agree_to(link, tools, by)
    return link


@transaction.atomic
def stop_sharing(workflow: Workflow, page: str, by: User) -> None:
    if workflow.links.filter(page=page).delete()[0]:
        audit.record(by, "link.stopped", workflow, page=page)


@transaction.atomic
def replace_link(workflow: Workflow, page: str, by: User) -> SharedLink:
    """A new address for the page, with what was agreed for the old one. If that was paused, so is this."""
    agreed = workflow.links.filter(page=page).values_list("agreed", flat=True).first() or []
    stop_sharing(workflow, page, by)
    audit.record(by, "link.shared", workflow, page=page)
    return SharedLink.objects.create(workflow=workflow, page=page, agreed=agreed)


def is_shared_form(key: str) -> bool:
    return SharedLink.objects.filter(key=key, page="form").exists()


_SAMPLES = {"money": "12.50 EUR", "number": 42, "yes_no": True, "date": "2030-12-31", "email": "name@example.com"}


def absolute_url(request: HttpRequest, path: str) -> str:
    return settings.HANDRAIL_URL + path if settings.HANDRAIL_URL else request.build_absolute_uri(path)


def sample_input(start: Start) -> Json:
    return {
        field.key: field.choices[0] if field.kind == "choice" and field.choices else _SAMPLES.get(field.kind, "Hello")
        for field in start.form
        if field.kind != "files"
    }


def curl_command(address: str, bearer: str, body: Json) -> str:
    return (
        f'curl {address} \\\n  -H "Authorization: Bearer {bearer}" \\\n  -H "Content-Type: application/json" \\\n'
        f"  -d {shlex.quote(json.dumps(body, ensure_ascii=False))}"
    )
