"""One's own password and API tokens."""

from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts import people, rates, tokens
from accounts.access import ANYONE_SIGNED_IN, allow, signed_in
from accounts.forms import ChangePasswordForm, TokenForm
from accounts.models import ApiToken, User
from accounts.refusal import Refused


@allow(*ANYONE_SIGNED_IN)
@never_cache
def account(request: HttpRequest) -> HttpResponse:
    me, wanted = signed_in(request), request.POST.get("do")
    password_form = ChangePasswordForm(request.POST if wanted == "password" else None)
    if password_form.is_valid():
        try:
            _confirm_password(me, password_form.cleaned_data["current"])
        except Refused as refusal:
            password_form.add_error("current", str(refusal))
        else:
            people.set_password(me, password_form.cleaned_data["password"])
            auth.update_session_auth_hash(request, me)
            messages.success(request, "Your password is changed, and you are signed out everywhere else.")
            return redirect("account")
    token_form, token = TokenForm(request.POST if wanted == "token" else None), ""
    if token_form.is_valid():
        try:
            token, token_form = tokens.issue_token(me, token_form.cleaned_data["label"]), TokenForm()
        except Refused as refusal:
            token_form.add_error("label", str(refusal))
    context = {
        "password_form": password_form,
        "token_form": token_form,
        "new_token": token,
        "tokens": me.tokens.order_by("-pk"),
    }
    return render(request, "accounts/account.html", context)


@allow(*ANYONE_SIGNED_IN)
@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    me = signed_in(request)
    token = get_object_or_404(ApiToken.objects.all() if me.is_admin else me.tokens.all(), pk=pk)
    tokens.revoke_token(token, by=me)
    messages.success(request, f"The token “{token.label}” no longer works.")
    return redirect("account") if token.user == me else redirect("person", token.user_id)


def _confirm_password(person: User, password: str) -> None:
    rates.count_password_attempt(person.name)
    if not person.check_password(password):
        raise Refused("That is not your current password.")
