"""Ways in and out."""

from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts import invites, rates
from accounts.access import ANYONE_SIGNED_IN, allow, public, signed_in
from accounts.forms import ROLE_MEANINGS, JoinForm, NewPasswordForm, SignInForm
from accounts.models import Role, User
from accounts.refusal import Refused


@allow(*ANYONE_SIGNED_IN)
def home(request: HttpRequest) -> HttpResponse:
    return redirect("workflows" if signed_in(request).builds else "inbox")


@public
@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    form = SignInForm(request.POST if request.method == "POST" else None)
    status = 200
    if form.is_valid():
        try:
            auth.login(request, _authenticate(request, form.cleaned_data["name"], form.cleaned_data["password"]))
        except Refused as refusal:
            status = 429 if isinstance(refusal, rates.TooMany) else 200
            form.add_error("password", str(refusal))
    if request.user.is_authenticated and not form.errors:
        wanted = request.GET.get("next", "")
        is_ours = wanted.startswith("/") and wanted.isprintable() and url_has_allowed_host_and_scheme(wanted, None)
        return redirect(wanted if is_ours and len(wanted) < 1000 else "home")
    has_admin = User.objects.admins_who_can_sign_in().exists()
    return render(request, "accounts/sign_in.html", {"form": form, "has_admin": has_admin}, status=status)


@public
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign_in")


@public
@never_cache
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """A GET changes nothing, because chat and mail programs open links to preview them."""
    try:
        link = invites.usable_link(secret)
    except invites.DeadLink as dead:
        return _dead_link(request, dead)
    typed = request.POST if request.method == "POST" else None
    form = NewPasswordForm(typed) if link.user else JoinForm(typed, initial={"name": link.name})
    if form.is_valid():
        try:
            person = invites.join(secret, form.cleaned_data.get("name", ""), form.cleaned_data["password"])
        except invites.DeadLink as dead:
            return _dead_link(request, dead)
        except Refused as refusal:
            form.add_error("password" if link.user else "name", str(refusal))
        else:
            auth.login(request, person)
            return redirect("home")
    meaning = ROLE_MEANINGS[Role(link.role)] if link.role else ""
    return render(request, "accounts/join.html", {"form": form, "link": link, "meaning": meaning})


def _dead_link(request: HttpRequest, reason: invites.DeadLink) -> HttpResponse:
    return render(request, "accounts/dead_link.html", {"reason": reason}, status=410)


def _authenticate(request: HttpRequest, typed: str, password: str) -> User:
    name = " ".join(User.normalize_username(typed).split())
    rates.count(rates.FAILED_SIGN_INS, rates.visitor(request))
    rates.count_password_attempt(name)
    person = auth.authenticate(username=name, password=password)
    if not isinstance(person, User):
        raise Refused("That name and password do not match an active account.")
    rates.forget_password_attempts(name)
    rates.take_back(rates.FAILED_SIGN_INS, rates.visitor(request))
    return person
