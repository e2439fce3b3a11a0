from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from accounts.access import allow, current_user
from accounts.models import Role, User
from handoffs.models.notice import Delivery, Mailer, Notice, Subscription
from handoffs.notices import changes
from handoffs.notices.forms import EmailForm
from handoffs.notices.notify import notices_of
from workflows.lib.values import shorten

MAX_SHOWN = 100


@allow(Role.OPERATOR)
def notices_page(request: HttpRequest) -> HttpResponse:
    person = current_user(request)
    saved = Subscription.objects.filter(person=person).values("address", "kinds").first()
    form = EmailForm(request.POST if request.method == "POST" else None, initial=dict(saved or {}))
    if form.is_valid():
        changes.set_email(person, **form.cleaned_data)
        messages.success(request, "Your email choices are saved.")
        return redirect("notices")
    shown = list(notices_of(person).select_related("handoff")[:MAX_SHOWN])
    context = {
        "notices": shown,
        "has_unread": notices_of(person).filter(is_read=False).exists(),
        "is_cut": len(shown) == MAX_SHOWN,
        "form": form,
        "has_mailer": Mailer.objects.exists(),
        "is_failing": _is_admin_and_any_delivery_failed(person),
        "is_mine_failing": Delivery.objects.filter(subscription__person=person).exclude(error="").exists(),
    }
    return render(request, "handoffs/notices/list.html", context)


@allow(Role.OPERATOR)
@require_POST
def mark_read(request: HttpRequest) -> HttpResponse:
    """Mark notices read, only as far as the page showed: one that came since stays unread."""
    latest = request.POST.get("latest", "")
    if latest.isdecimal() and len(latest) <= 18:
        Notice.objects.filter(person=current_user(request), is_read=False, pk__lte=int(latest)).update(is_read=True)
    return redirect("notices")


@allow(Role.OPERATOR)
@require_safe
@never_cache
def unread(request: HttpRequest) -> HttpResponse:
    """Return the unread notices as JSON for the bell. An admin also learns here that notices are not getting out."""
    person = current_user(request)
    found = notices_of(person).filter(is_read=False)
    rows = list(found.values_list("pk", "words", "handoff", "handoff__headline")[:MAX_SHOWN])
    latest = [
        {"id": pk, "title": words, "body": shorten(headline, 200), "url": reverse("case", args=[case])}
        for pk, words, case, headline in rows[:5]
    ]
    is_failing = _is_admin_and_any_delivery_failed(person)
    return JsonResponse({"ids": [row[0] for row in rows], "latest": latest, "is_failing": is_failing})


def _is_admin_and_any_delivery_failed(person: User) -> bool:
    return person.is_admin and Delivery.objects.exclude(error="").exists()
