"""Links that work once: for the first admin, for an invitation, and for a new password."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from accounts import audit, people
from accounts.models import Link, Role, User
from accounts.refusal import Refused
from accounts.secrets import digest

DAYS_VALID = 7


class DeadLink(Refused):
    """Nothing typed into the form can help: the person needs another link."""


@transaction.atomic
def first_admin_link() -> str | None:
    """Issues a link that makes the first admin, replacing the earlier one. None once an admin can sign in."""
    open_links(Link.Kind.FIRST_ADMIN).update(state=Link.State.REVOKED)
    if User.objects.admins_who_can_sign_in().exists():
        return None
    return _issue(Link(kind=Link.Kind.FIRST_ADMIN, role=Role.ADMIN))


@transaction.atomic
def invite(name: str, role: str, *, by: User) -> str:
    """Issues an invitation link and returns its path. The person may change the suggested name when they join."""
    return _issue(
        Link(kind=Link.Kind.INVITATION, name=people.clean_unused_name(name), role=people.parse_role(role), made_by=by)
    )


@transaction.atomic
def password_link(user: User, by: User | None) -> str:
    """Issues a link to set a new password, replacing the earlier one. The old password works until it is used."""
    if not user.is_active:
        raise Refused(f"{user.name} is deactivated. Reactivate the account first.")
    open_links(Link.Kind.PASSWORD).filter(user=user).update(state=Link.State.REVOKED)
    return _issue(Link(kind=Link.Kind.PASSWORD, name=user.name, user=user, made_by=by))


@transaction.atomic
def revoke_link(link: Link, *, by: User) -> None:
    if not Link.objects.filter(pk=link.pk, state=Link.State.OPEN).update(state=Link.State.REVOKED):
        raise Refused(f"The link for {link.name} was already used or revoked.")
    audit.record(by, "link.revoked", link)


def open_links(kind: Link.Kind) -> QuerySet[Link]:
    return Link.objects.filter(kind=kind, state=Link.State.OPEN, expires_at__gt=timezone.now())


def get_usable_link(secret: str) -> Link:
    return _require_usable(Link.objects.filter(digest=digest(secret)).first())


@transaction.atomic
def join(secret: str, name: str, password: str) -> User:
    """Uses a link up to make an account or set its password. If either is refused, the link still works."""
    link = _require_usable(Link.objects.select_for_update().filter(digest=digest(secret)).first())
    link.state = Link.State.USED
    link.save(update_fields=["state"])
    if link.user:
        people.set_password(link.user, password)
        return link.user
    return people.add_person(name, link.role, by=link.made_by, password=password)


def _issue(link: Link) -> str:
    """Gives the link a secret and an expiry, saves it, and returns its path."""
    secret = secrets.token_urlsafe(24)
    link.digest = digest(secret)
    link.expires_at = timezone.now() + timedelta(days=DAYS_VALID)
    link.save()
    audit.record(link.made_by, "link.made", link, kind=link.kind, role=link.role)
    return reverse("join", args=[secret])


def _require_usable(link: Link | None) -> Link:
    """Returns the link, or raises DeadLink: unknown, used, revoked, expired, or for a first admin when one exists."""
    if link is None:
        raise DeadLink("Handrail does not know this link. Check that you copied all of it.")
    if link.state == Link.State.USED:
        raise DeadLink("This link has already been used. If that was you, sign in. If not, tell an admin.")
    advice = "Ask an admin for a new one."
    if link.kind == Link.Kind.FIRST_ADMIN:
        if User.objects.admins_who_can_sign_in().exists():
            raise DeadLink("Handrail already has an admin. Ask them for an invitation.")
        advice = "Handrail prints a new one each time it starts: use the latest."
    if link.state == Link.State.REVOKED:
        raise DeadLink(f"This link was withdrawn or replaced. {advice}")
    if link.expires_at <= timezone.now():
        raise DeadLink(f"This link expired after {DAYS_VALID} days. {advice}")
    return link
