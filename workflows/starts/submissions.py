"""Sending the hosted form."""

import hashlib
import uuid

from django.db import transaction
from django.http import HttpRequest

from accounts.models import User
from accounts.refusal import Conflict
from workflows.engine import daily_cap
from workflows.models import Receipt, SharedLink, Via, Workflow
from workflows.resources.forms import FieldsForm
from workflows.runner.runs import start_run


def start_key_of(request: HttpRequest) -> str:
    """The same for a form that is sent twice, and new if any answer or file differs."""
    answers = sorted((name, values) for name, values in request.POST.lists() if name.startswith("input-"))
    summed = hashlib.sha256(ascii((request.POST.get("key") or uuid.uuid4().hex, answers)).encode())
    for name, files in request.FILES.lists():
        for file in files:
            summed.update(ascii((name, file.name, file.size)).encode())
            for chunk in file.chunks():
                summed.update(chunk)
            file.seek(0)
    return f"form:{summed.hexdigest()}"


def submit(
    workflow: Workflow, form: FieldsForm, key: str, *, by: User | None, link: SharedLink | None, requester: str
) -> Receipt:
    sent_before = Receipt.objects.filter(run__workflow=workflow, run__start_key=key)
    if not sent_before.exists():
        daily_cap.refuse_if_used_up(workflow, requester)
    try:
        with transaction.atomic():
            run = start_run(workflow, form.answers(), by=by, key=key, via=Via.FORM, requester=requester)
            return Receipt.objects.get_or_create(run=run, defaults={"link": link})[0]
    except Conflict:
        # Files that are stored a second time get new names, so the engine takes them for other input.
        if earlier := sent_before.first():
            return earlier
        raise
