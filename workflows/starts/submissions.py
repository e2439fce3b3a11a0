"""What a requester sends: the hosted form, and a rating of the answer."""

import hashlib
import uuid

from django.db import transaction
from django.http import HttpRequest

from accounts import audit
from accounts.models import User
from accounts.refusal import Conflict, Refused
from workflows.engine import daily_cap
from workflows.models import Receipt, SharedLink, Status, Via, Workflow
from workflows.resources.forms import FieldsForm
from workflows.runner.runs import start_run


def form_idempotency_key(request: HttpRequest) -> str:
    """A hash of the form's hidden `key`, answers and files, so that a resend matches. Random if it has no `key`."""
    answers = sorted((name, values) for name, values in request.POST.lists() if name.startswith("input-"))
    hasher = hashlib.sha256(ascii((request.POST.get("key") or uuid.uuid4().hex, answers)).encode())
    for name, files in request.FILES.lists():
        for file in files:
            hasher.update(ascii((name, file.name, file.size)).encode())
            for chunk in file.chunks():
                hasher.update(chunk)
            file.seek(0)
    return f"form:{hasher.hexdigest()}"


def submit_form(
    workflow: Workflow, form: FieldsForm, key: str, *, by: User | None, link: SharedLink | None, requester: str
) -> Receipt:
    """Start a run and return its receipt, or the earlier one for a repeated `key`. Refuse if the cap is used up."""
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


@transaction.atomic
def rate_answer(receipt: Receipt, was_helpful: bool) -> None:
    """Store the rating, replacing an earlier one, and audit a change. Refuse unless the run succeeded."""
    if receipt.run.status != Status.SUCCEEDED:
        raise Refused("This request has no answer to rate.")
    if receipt.was_helpful != was_helpful:
        receipt.was_helpful = was_helpful
        receipt.save(update_fields=["was_helpful"])
        audit.record(None, "answer.rated", receipt.run, helpful=was_helpful)
