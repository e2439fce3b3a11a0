"""The requester's own page: how their request stands, and its result."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from accounts import rates
from accounts.access import public, signed_in
from accounts.refusal import Refused
from workflows.lib.values import MAX_SHOWN_COLUMNS, MAX_SHOWN_ITEMS, Json
from workflows.models import Receipt, Run, Via
from workflows.resources.downloads import is_table, table_response
from workflows.starts.chats import ASKING
from workflows.starts.ratings import rate_answer
from workflows.starts.standing import standing_of
from workflows.starts.views.hosting import Closed, hosted, requesters_at, status_for


@public
@require_safe
@hosted
def receipt(request: HttpRequest, key: str) -> HttpResponse:
    found = _readable(request, key)
    context = shown(found)
    if "HX-Request" in request.headers:
        if request.GET.get("seen") == context["mark"]:
            return HttpResponse(status=204)
        return render(request, "workflows/starts/standing.html", context)
    context |= {"name": found.run.version.content["name"], "form_address": _form_address(found)}
    return render(request, "workflows/starts/receipt.html", context)


@public
@require_safe
@hosted
def receipt_download(request: HttpRequest, key: str, ending: str) -> HttpResponse:
    run = _readable(request, key).run
    output = standing_of(run).output
    if ending not in ("csv", "xlsx") or not is_table(output):
        raise Closed("This request has no list to download.")
    return table_response(output, run.version.content["name"], ending)


@public
@require_POST
@hosted
def receipt_rating(request: HttpRequest, key: str) -> HttpResponse:
    found, refusal = _readable(request, key), None
    try:
        if (helpful := request.GET.get("helpful")) not in ("yes", "no"):
            raise Refused("Choose “Helpful” or “Not helpful”.")
        rates.count(rates.PER_RECEIPT, key)
        rate_answer(found, helpful == "yes")
    except Refused as refused:
        refusal = refused
    context = {"receipt": found, "refusal": refusal}
    return render(request, "workflows/starts/rating.html", context, status=status_for(request, refusal))


def shown(found: Receipt) -> Json:
    standing = standing_of(found.run)
    # A reply is read whole, where `{% value %}` would fold it.
    text = standing.output if isinstance(standing.output, str) else ""
    result = _evened(standing.output)
    remarks = list(found.run.remarks.all()) if found.chat_id else []
    return {
        "receipt": found,
        "standing": standing,
        "mark": f"{standing.mark}-{len(remarks)}",
        "text": text,
        "result": result,
        "has_table": is_table(result),
        "remarks": remarks,
        "has_asked": ASKING in (found.message, *(remark.text for remark in remarks)),
        "is_talking": any(remark.by for remark in remarks),
    }


def _evened(output: Any) -> Any:
    """Rows show as a table only if they are alike, which that of an unfinished item is not."""
    if not (isinstance(output, list) and all(isinstance(row, dict) for row in output)):
        return output
    first, blank = output[:MAX_SHOWN_ITEMS], {key: " " for row in output[:MAX_SHOWN_ITEMS] for key in row}
    return [blank | row for row in first] + output[MAX_SHOWN_ITEMS:] if len(blank) <= MAX_SHOWN_COLUMNS else output


def _readable(request: HttpRequest, key: str) -> Receipt:
    found = Receipt.objects.select_related("run", "chat").filter(key=key).first()
    if found is None or (found.chat and found.chat.requester not in requesters_at(request)):
        raise Closed("There is no request at this address. Check that you have the whole of it.")
    if found.run.started_by_id and found.run.started_by_id != request.user.pk:
        if not request.user.is_authenticated:
            raise Closed("This request was sent by someone who was signed in. Sign in, then open this address again.")
        if not Run.objects.followed_by(signed_in(request)).contains(found.run):
            raise Closed("This request is limited to a team that you are not in.")
    return found


def _form_address(found: Receipt) -> str:
    """Never a newer link than the one that they came by."""
    if found.link:
        return reverse("shared_form", args=[found.link.key])
    is_private_form = found.run.via == Via.FORM and found.run.started_by_id
    return reverse("private_form", args=[found.run.workflow_id]) if is_private_form else ""
