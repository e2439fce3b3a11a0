from django.conf import settings
from django.contrib import auth, messages
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts import invites, people, rates, tokens
from accounts.access import ANYONE_SIGNED_IN, allow, current_user, public
from accounts.forms import (
    ROLE_MEANINGS,
    ChangePasswordForm,
    InviteForm,
    JoinForm,
    NewPasswordForm,
    SignInForm,
    TokenForm,
)
from accounts.models import ApiToken, Link, Role, User
from accounts.refusal import Refused


@allow(*ANYONE_SIGNED_IN)
def home(request: HttpRequest) -> HttpResponse:
    """Redirects builders and admins to the workflows, and operators to the inbox."""
    return redirect("workflows" if current_user(request).builds else "inbox")


@public
@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    form = SignInForm(request.POST if request.method == "POST" else None)
    status = 200
    if form.is_valid():
        try:
            auth.login(request, _authenticate(request, form.cleaned_data["name"], form.cleaned_data["password"]))
        except Refused as refusal:
            status = 429 if isinstance(refusal, rates.RateLimited) else 200
            form.add_error("password", str(refusal))
    if request.user.is_authenticated and not form.errors:
        next_url = request.GET.get("next", "")
        is_local = (
            next_url.startswith("/") and next_url.isprintable() and url_has_allowed_host_and_scheme(next_url, None)
        )
        return redirect(next_url if is_local and len(next_url) < 1000 else "home")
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
    """Shows and takes a one-time link's form. A GET changes nothing, as chat and mail programs preview links."""
    try:
        link = invites.get_usable_link(secret)
    except invites.DeadLink as error:
        return _dead_link_page(request, error)
    data = request.POST if request.method == "POST" else None
    form = NewPasswordForm(data) if link.user else JoinForm(data, initial={"name": link.name})
    if form.is_valid():
        try:
            person = invites.join(secret, form.cleaned_data.get("name", ""), form.cleaned_data["password"])
        except invites.DeadLink as error:
            return _dead_link_page(request, error)
        except Refused as refusal:
            form.add_error("password" if link.user else "name", str(refusal))
        else:
            auth.login(request, person)
            return redirect("home")
    meaning = ROLE_MEANINGS[Role(link.role)] if link.role else ""
    return render(request, "accounts/join.html", {"form": form, "link": link, "meaning": meaning})


def _dead_link_page(request: HttpRequest, reason: invites.DeadLink) -> HttpResponse:
    return render(request, "accounts/dead_link.html", {"reason": reason}, status=410)


def _authenticate(request: HttpRequest, typed_name: str, password: str) -> User:
    """Returns the user, or refuses. Attempts are rate-limited by address and by name; a success does not count."""
    name = " ".join(User.normalize_username(typed_name).split())
    rates.count_or_refuse(rates.FAILED_SIGN_INS, rates.client_address(request))
    rates.count_password_attempt(name)
    person = auth.authenticate(username=name, password=password)
    if not isinstance(person, User):
        raise Refused("That name and password do not match an active account.")
    rates.forget_password_attempts(name)
    rates.refund(rates.FAILED_SIGN_INS, rates.client_address(request))
    return person


@allow(*ANYONE_SIGNED_IN)
@never_cache
def account_page(request: HttpRequest) -> HttpResponse:
    """Shows the user's own account page, where they change their password or make an API token."""
    user, action = current_user(request), request.POST.get("do")
    password_form = ChangePasswordForm(request.POST if action == "password" else None)
    if password_form.is_valid():
        try:
            _count_attempt_and_confirm_password(user, password_form.cleaned_data["current"])
        except Refused as refusal:
            password_form.add_error("current", str(refusal))
        else:
            people.set_password(user, password_form.cleaned_data["password"])
            auth.update_session_auth_hash(request, user)
            messages.success(request, "Your password is changed, and you are signed out everywhere else.")
            return redirect("account")
    token_form, token = TokenForm(request.POST if action == "token" else None), ""
    if token_form.is_valid():
        try:
            token, token_form = tokens.issue_token(user, token_form.cleaned_data["label"]), TokenForm()
        except Refused as refusal:
            token_form.add_error("label", str(refusal))
    context = {
        "password_form": password_form,
        "token_form": token_form,
        "new_token": token,
        "tokens": user.tokens.order_by("-pk"),
    }
    return render(request, "accounts/account.html", context)


@allow(*ANYONE_SIGNED_IN)
@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    user = current_user(request)
    token = get_object_or_404(ApiToken.objects.all() if user.is_admin else user.tokens.all(), pk=pk)
    tokens.revoke_token(token, by=user)
    messages.success(request, f"The token “{token.label}” no longer works.")
    return redirect("account") if token.user == user else redirect("person", token.user_id)


def _count_attempt_and_confirm_password(person: User, password: str) -> None:
    rates.count_password_attempt(person.name)
    if not person.check_password(password):
        raise Refused("That is not your current password.")


@allow(Role.ADMIN)
@never_cache
def people_page(request: HttpRequest) -> HttpResponse:
    """Lists people and open invitations. A POST makes an invitation and shows its link."""
    form = InviteForm(request.POST if request.method == "POST" else None)
    context: dict[str, object] = {}
    if form.is_valid():
        try:
            path = invites.invite(form.cleaned_data["name"], form.cleaned_data["role"], by=current_user(request))
        except Refused as refusal:
            form.add_error("name", str(refusal))
        else:
            context = _link_context(request, path, form.cleaned_data["name"])
            form = InviteForm()
    context |= {
        "form": form,
        "people": User.objects.order_by("-is_active", Lower("name")),
        "invitations": invites.open_links(Link.Kind.INVITATION).select_related("made_by").order_by("-pk"),
        "roles": ROLE_MEANINGS.items(),
    }
    return render(request, "accounts/people.html", context)


@allow(Role.ADMIN)
@never_cache
def person_page(request: HttpRequest, pk: int) -> HttpResponse:
    """Shows a person to an admin. A POST changes their role, deactivates or reactivates, or makes a password link."""
    person, admin = get_object_or_404(User, pk=pk), current_user(request)
    context: dict[str, object] = {"person": person, "roles": ROLE_MEANINGS.items()}
    context["tokens"] = person.tokens.order_by("-pk")
    try:
        match request.POST.get("do"):
            case "role":
                people.change_role(person, request.POST.get("role", ""), by=admin)
                return _redirect_with_success(
                    request, person, f"{person.name} now has the role {person.get_role_display()}."
                )
            case "deactivate":
                people.deactivate(person, by=admin)
                return _redirect_with_success(
                    request, person, f"{person.name} is deactivated and signed out everywhere."
                )
            case "reactivate":
                people.reactivate(person, by=admin)
                return _redirect_with_success(request, person, f"{person.name} can sign in again.")
            case "password":
                context |= _link_context(request, invites.password_link(person, admin), person.name)
    except Refused as refusal:
        messages.error(request, str(refusal))
    return render(request, "accounts/person.html", context)


@allow(Role.ADMIN)
@require_POST
def revoke_invitation(request: HttpRequest, pk: int) -> HttpResponse:
    link = get_object_or_404(Link, pk=pk, kind=Link.Kind.INVITATION)
    try:
        invites.revoke_link(link, by=current_user(request))
        messages.success(request, f"The invitation for {link.name} no longer works.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("people")


def _redirect_with_success(request: HttpRequest, person: User, message: str) -> HttpResponse:
    messages.success(request, message)
    lost_this_page = person == request.user and not person.is_admin
    return redirect("home" if lost_this_page else "people")


def _link_context(request: HttpRequest, path: str, name: str) -> dict[str, object]:
    """Returns the context that shows a new link at once. After a redirect, it would have to be stored readably."""
    return {
        "link": settings.HANDRAIL_URL + path if settings.HANDRAIL_URL else request.build_absolute_uri(path),
        "link_for": name,
        "link_is_local": not settings.HANDRAIL_URL,
        "days_valid": invites.DAYS_VALID,
    }
