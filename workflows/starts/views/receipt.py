"""The requester's own page: how their request stands, and its result."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from accounts import rates
from accounts.access import current_user, public
from accounts.refusal import Refused
from workflows.engine.run_values import result_for_people
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import MAX_SHOWN_COLUMNS, MAX_SHOWN_ITEMS, Json
from workflows.lib.writing import written
from workflows.models import Receipt, Run, Via
from workflows.models.workspace import current_region
from workflows.resources.downloads import has_downloadable_rows, output_download_response
from workflows.runner import questions
from workflows.starts import email_codes
from workflows.starts.changes import changes_of
from workflows.starts.chats import PERSON_REQUEST
from workflows.starts.status import requester_status
from workflows.starts.submissions import rate_answer
from workflows.starts.views.hosting import PageClosed, hosted_page, http_status, requester_ids


@public
@require_safe
@hosted_page
def receipt(request: HttpRequest, key: str) -> HttpResponse:
    """Show a request's status and result. An htmx poll gets only that part, or 204 if nothing has changed."""
    found = _get_readable_receipt(request, key)
    (context,) = receipt_contexts(request, [found])
    if "HX-Request" in request.headers:
        if request.GET.get("seen") == context["mark"]:
            return HttpResponse(status=204)
        return render(request, "workflows/starts/standing.html", context)
    return _whole_page(request, found, context)


@public
@require_POST
@hosted_page
@sensitive_post_parameters()
def receipt_answer(request: HttpRequest, key: str) -> HttpResponse:
    """Take the requester's answer to a question: an address, a code, Confirm or Change. Then show how it stands."""
    found, refusal = _get_readable_receipt(request, key), None
    if not _is_requester(request, found):
        raise PageClosed("Only whoever sent this request can answer, in the browser from which they sent it.")
    try:
        rates.count_or_refuse(rates.ANSWERS, key)
        _take_answer(request, found.run)
    except Refused as refused:
        refusal = refused
    found.run.refresh_from_db()
    (context,) = receipt_contexts(request, [found])
    context |= {"answer_refusal": refusal, "typed": request.POST if refusal else {}}
    if "HX-Request" in request.headers:
        return render(request, "workflows/starts/standing.html", context)
    if refusal:
        return _whole_page(request, found, context, http_status(request, refusal))
    return redirect("receipt", key)


def _take_answer(request: HttpRequest, run: Run) -> None:
    sent, key = request.POST, request.POST.get("question", "")
    match sent.get("answer"):
        case "send":
            email_codes.send_code(run, key, sent.get("email", ""), visitor=rates.client_address(request))
        case "code":
            email_codes.check_code(run, key, sent.get("code", ""))
        case "withdraw":
            email_codes.withdraw_code(run, key)
        case "decline":
            questions.decline_code(run.pk, key)
        case "confirm":
            questions.confirm(run.pk, key)
        case "change":
            questions.ask_for_change(run.pk, key, sent.get("words", ""))
        case _:
            raise Refused("Choose one of the buttons.")


def _whole_page(request: HttpRequest, found: Receipt, context: Json, status: int = 200) -> HttpResponse:
    context |= {"name": found.run.version.content["name"], "form_address": _form_address(found)}
    return render(request, "workflows/starts/receipt.html", context, status=status)


def _is_requester(request: HttpRequest, found: Receipt) -> bool:
    """Whether this is the browser or account that sent it. A form's receipt can be read by whoever has its address."""
    return found.run.requester in requester_ids(request)


@public
@require_safe
@hosted_page
def receipt_download(request: HttpRequest, key: str, ending: str) -> HttpResponse:
    run = _get_readable_receipt(request, key).run
    output = requester_status(run).output
    if ending not in ("csv", "xlsx") or not has_downloadable_rows(output):
        raise PageClosed("This request has no list to download.")
    return output_download_response(output, run.version.content["name"], ending)


@public
@require_POST
@hosted_page
def receipt_rating(request: HttpRequest, key: str) -> HttpResponse:
    found, refusal = _get_readable_receipt(request, key), None
    try:
        if (helpful := request.GET.get("helpful")) not in ("yes", "no"):
            raise Refused("Choose “Helpful” or “Not helpful”.")
        rates.count_or_refuse(rates.PER_RECEIPT, key)
        rate_answer(found, helpful == "yes")
    except Refused as refused:
        refusal = refused
    context = {"receipt": found, "refusal": refusal}
    return render(request, "workflows/starts/rating.html", context, status=http_status(request, refusal))


def receipt_contexts(request: HttpRequest, receipts: Sequence[Receipt]) -> list[Json]:
    """What the page shows of each request. Their changes are read together, since a chat has up to a hundred."""
    changes = changes_of([found.run for found in receipts if found.run.has_ended])
    region = current_region() if changes else NO_REGION  # a poll of a run at work has no result to write
    return [_receipt_context(request, found, region) | {"changes": changes.get(found.run_id, [])} for found in receipts]


def _receipt_context(request: HttpRequest, found: Receipt, region: Region) -> Json:
    standing = requester_status(found.run)
    output = result_for_people(standing.output, found.run, region)
    # A reply is read whole, where `{% value %}` would fold it.
    text = written(output, region) if isinstance(output, str) else ""
    result = _pad_rows(output)
    remarks = list(found.run.remarks.all()) if found.chat_id else []
    return {
        "receipt": found,
        "standing": standing,
        "question": standing.question if _is_requester(request, found) else None,
        "code_minutes": email_codes.VALID_MINUTES,
        "mark": f"{standing.mark}-{len(remarks)}",
        "text": text,
        "result": result,
        "has_table": has_downloadable_rows(result),
        "remarks": remarks,
        "has_asked": PERSON_REQUEST in (found.message, *(remark.text for remark in remarks)),
        "is_talking": any(remark.by for remark in remarks),
    }


def _pad_rows(output: Any) -> Any:
    """Give shown rows the same keys, filled with blanks: only then are they a table, and unfinished items lack some."""
    if not (isinstance(output, list) and all(isinstance(row, dict) for row in output)):
        return output
    first, blank = output[:MAX_SHOWN_ITEMS], {key: " " for row in output[:MAX_SHOWN_ITEMS] for key in row}
    return [blank | row for row in first] + output[MAX_SHOWN_ITEMS:] if len(blank) <= MAX_SHOWN_COLUMNS else output


def _get_readable_receipt(request: HttpRequest, key: str) -> Receipt:
    """Return the receipt, or raise PageClosed. A chat's is for its requester; an account's, also for followers."""
    found = Receipt.objects.select_related("run", "chat").filter(key=key).first()
    if found is None or (found.chat and found.chat.requester not in requester_ids(request)):
        raise PageClosed("There is no request at this address. Check that you have the whole of it.")
    if found.run.started_by_id and found.run.started_by_id != request.user.pk:
        if not request.user.is_authenticated:
            raise PageClosed(
                "This request was sent by someone who was signed in. Sign in, then open this address again."
            )
        if not Run.objects.followed_by(current_user(request)).contains(found.run):
            raise PageClosed("This request is limited to a team that you are not in.")
    return found


def _form_address(found: Receipt) -> str:
    """The URL of the form that the request came from, and never a newer link than the one that it came by."""
    if found.link:
        return reverse("shared_form", args=[found.link.key])
    is_private_form = found.run.via == Via.FORM and found.run.started_by_id
    return reverse("private_form", args=[found.run.workflow_id]) if is_private_form else ""
