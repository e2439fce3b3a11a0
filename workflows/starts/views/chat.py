from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from accounts.access import ANYONE_SIGNED_IN, allow, public
from accounts.refusal import Conflict, Refused
from workflows.llm.servers import default_label
from workflows.models import Chat
from workflows.models.starts import new_key
from workflows.starts.chats import ask_for_person, message_field, send_message, turns_of
from workflows.starts.views.hosting import (
    KEY_PATTERN,
    Access,
    PageClosed,
    access_by_account,
    access_by_link,
    hosted_page,
    http_status,
    sets_visitor_cookie,
)
from workflows.starts.views.memories import memories_address
from workflows.starts.views.receipt import receipt_contexts

MAX_CHATS_LISTED = 10


@allow(*ANYONE_SIGNED_IN)
@require_http_methods(["GET", "HEAD", "POST"])
@hosted_page
def private_chat(request: HttpRequest, workflow_id: int) -> HttpResponse:
    return _chat_page(request, access_by_account(request, workflow_id))


@public
@require_http_methods(["GET", "HEAD", "POST"])
@hosted_page
@sets_visitor_cookie
def shared_chat(request: HttpRequest, key: str) -> HttpResponse:
    return _chat_page(request, access_by_link(request, "chat", key))


@sensitive_post_parameters("message")  # it may be a code, typed into the wrong box
def _chat_page(request: HttpRequest, access: Access) -> HttpResponse:
    """Show the chosen or latest chat. A POST first sends a message or asks for a person."""
    workflow, requester = access.workflow, access.requester
    start, refusal, sent = access.start, None, request.POST
    field = message_field(start)
    if field is None:
        raise PageClosed("This chat cannot take messages at the moment. Tell whoever gave you the link.")
    chats = Chat.objects.filter(workflow=workflow, requester=requester).order_by("-updated_at")
    key = sent.get("chat") or request.GET.get("chat", "")
    if not KEY_PATTERN.fullmatch(key):
        key = chats.values_list("key", flat=True).first() or new_key()
    if request.method == "POST":
        text, once = sent.get("opener") or sent.get("message", ""), sent.get("once", "")
        try:
            access.check_rate_limits(request)
            if "person" in sent:
                ask_for_person(workflow, field, requester=requester, chat_key=key, once=once, by=access.by)
            else:
                send_message(workflow, field, text, requester=requester, chat_key=key, once=once, by=access.by)
        except Refused as refused:
            access.record_refusal(refused)
            refusal = refused
    chat = chats.filter(key=key).first()
    context = {
        "file": access.file,
        "memories_address": memories_address(access),
        "chat_key": key,
        "new_chat_key": new_key(),
        "once": new_key(),
        "turns": receipt_contexts(request, turns_of(chat)) if chat else [],
        "other_chats": chats.exclude(key=key)[:MAX_CHATS_LISTED],
        "examples": [text for text in start.examples if text.strip()],
        "is_practising": bool(access.file.practice) and default_label() is None,
        "refusal": refusal if request.method == "POST" else access.cap_warning(),
        "is_busy": isinstance(refusal, Conflict),
        "unsent": sent.get("message", "") if refusal or "person" in sent else "",
    }
    template = "thread" if "HX-Request" in request.headers else "chat"
    response = render(request, f"workflows/starts/{template}.html", context, status=http_status(request, refusal))
    if request.method == "POST" and not refusal and "opener" not in sent and "person" not in sent:
        response.headers["HX-Trigger"] = "chat:sent"
    return response
