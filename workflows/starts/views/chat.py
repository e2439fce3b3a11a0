"""The hosted chat."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from accounts.access import ANYONE_SIGNED_IN, allow, public
from accounts.refusal import Conflict, Refused
from workflows.llm.servers import default_label
from workflows.models import Chat
from workflows.models.starts import new_key
from workflows.starts.chats import ask_for_person, message_field, send_message, turns_of
from workflows.starts.views.hosting import (
    KEY,
    Closed,
    Entrance,
    by_account,
    by_link,
    hosted,
    knows_the_browser,
    status_for,
)
from workflows.starts.views.memories import memories_address
from workflows.starts.views.receipt import shown

LISTED_CHATS = 10


@allow(*ANYONE_SIGNED_IN)
@require_http_methods(["GET", "HEAD", "POST"])
@hosted
def private_chat(request: HttpRequest, workflow_id: int) -> HttpResponse:
    return _chat(request, by_account(request, workflow_id))


@public
@require_http_methods(["GET", "HEAD", "POST"])
@hosted
@knows_the_browser
def shared_chat(request: HttpRequest, key: str) -> HttpResponse:
    return _chat(request, by_link(request, "chat", key))


def _chat(request: HttpRequest, entrance: Entrance) -> HttpResponse:
    workflow, requester = entrance.workflow, entrance.requester
    start, refusal, sent = entrance.start, None, request.POST
    field = message_field(start)
    if field is None:
        raise Closed("This chat cannot take messages at the moment. Tell whoever gave you the link.")
    chats = Chat.objects.filter(workflow=workflow, requester=requester).order_by("-updated_at")
    key = sent.get("chat") or request.GET.get("chat", "")
    if not KEY.fullmatch(key):
        key = chats.values_list("key", flat=True).first() or new_key()
    if request.method == "POST":
        text, once = sent.get("opener") or sent.get("message", ""), sent.get("once", "")
        try:
            entrance.count_request(request)
            if "person" in sent:
                ask_for_person(workflow, field, requester=requester, chat_key=key, once=once, by=entrance.by)
            else:
                send_message(workflow, field, text, requester=requester, chat_key=key, once=once, by=entrance.by)
        except Refused as refused:
            entrance.note(refused)
            refusal = refused
    chat = chats.filter(key=key).first()
    context = {
        "file": entrance.file,
        "memories_address": memories_address(entrance),
        "chat_key": key,
        "new_chat_key": new_key(),
        "once": new_key(),
        "turns": [shown(turn) for turn in turns_of(chat)] if chat else [],
        "other_chats": chats.exclude(key=key)[:LISTED_CHATS],
        "examples": [text for text in start.examples if text.strip()],
        "is_practising": bool(entrance.file.practice) and default_label() is None,
        "refusal": refusal if request.method == "POST" else entrance.warning(),
        "is_busy": isinstance(refusal, Conflict),
        "unsent": sent.get("message", "") if refusal or "person" in sent else "",
    }
    template = "thread" if "HX-Request" in request.headers else "chat"
    response = render(request, f"workflows/starts/{template}.html", context, status=status_for(request, refusal))
    if request.method == "POST" and not refusal and "opener" not in sent and "person" not in sent:
        response.headers["HX-Trigger"] = "chat:sent"
    return response
