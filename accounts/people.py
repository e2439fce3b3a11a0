"""Changes to accounts. Accounts are never deleted, because runs and decisions name them."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q
from django.dispatch import Signal

from accounts import audit, rates
from accounts.models import MAX_NAME_LENGTH, Link, Role, User
from accounts.names import clean_name
from accounts.refusal import Refused

# Sent with `person` and `by` in the change's transaction. They may have lost the right to decide some or all cases.
access_narrowed = Signal()
MAX_PASSWORD_LENGTH = 1000


def clean_unused_name(typed: str) -> str:
    """Returns a new account's name, normalised. Refuses one that is invalid or, ignoring case, already taken."""
    name = clean_name(User.normalize_username(typed), "A name", MAX_NAME_LENGTH)
    if User.objects.filter(name__iexact=name).exists():
        raise _name_taken_error(name)
    return name


def parse_role(role: str) -> Role:
    if role not in Role.values:
        raise Refused("The role must be admin, builder or operator.")
    return Role(role)


def check_password_strength(password: str) -> None:
    if len(password) > MAX_PASSWORD_LENGTH:
        raise Refused(f"A password can have at most {MAX_PASSWORD_LENGTH:,} characters.")
    try:
        validate_password(password)
    except ValidationError as error:
        raise Refused(error.messages[0]) from None


def add_person(name: str, role: str, *, by: User | None, password: str | None = None) -> User:
    """Creates an account. With no password, the person cannot sign in until they have used a password link."""
    person = User(name=clean_unused_name(name), role=parse_role(role))
    if password is not None:
        check_password_strength(password)
    person.set_password(password)
    try:
        with transaction.atomic():
            person.save()
            audit.record(by, "person.added", person, role=role)
    except IntegrityError:
        raise _name_taken_error(person.name) from None
    return person


def set_password(person: User, password: str) -> None:
    """Sets the password, and ends the person's sessions and any link that could set it again."""
    check_password_strength(password)
    person.set_password(password)
    with transaction.atomic():
        person.save(update_fields=["password"])
        _revoke_links(Q(user=person))
        rates.forget_password_attempts(person.name)
        audit.record(person, "person.set_password", person)


@transaction.atomic
def change_role(person: User, role: str, *, by: User) -> None:
    """Sets the role and sends `access_narrowed`. A non-admin's open links are revoked. The last admin is refused."""
    role = parse_role(role)
    if role != Role.ADMIN:
        _require_another_admin(without=person)
        _revoke_links(Q(made_by=person))
    audit.record(by, "person.role_changed", person, before=person.role, after=role)
    person.role = role
    person.save(update_fields=["role"])
    access_narrowed.send(User, person=person, by=by)


@transaction.atomic
def deactivate(person: User, *, by: User) -> None:
    """Deactivates an account, and ends for good its sessions, its tokens, and links made by or for the person."""
    _require_another_admin(without=person)
    person.is_active = False
    person.times_deactivated += 1
    person.save(update_fields=["is_active", "times_deactivated"])
    person.tokens.all().delete()
    _revoke_links(Q(made_by=person) | Q(user=person))
    audit.record(by, "person.deactivated", person)
    access_narrowed.send(User, person=person, by=by)


@transaction.atomic
def reactivate(person: User, *, by: User) -> None:
    person.is_active = True
    person.save(update_fields=["is_active"])
    audit.record(by, "person.reactivated", person)


def _require_another_admin(*, without: User) -> None:
    """Refuses if `without` is the only admin who can sign in. Locks the admins, or two could remove each other."""
    admins = list(User.objects.admins_who_can_sign_in().select_for_update(no_key=True).order_by("pk"))
    if admins == [without]:
        raise Refused(f"{without.name} is the only admin who can sign in. Make someone else an admin first.")


def _revoke_links(condition: Q) -> None:
    Link.objects.filter(condition, state=Link.State.OPEN).update(state=Link.State.REVOKED)


def _name_taken_error(name: str) -> Refused:
    return Refused(f"Someone is already called “{name}”. Choose another name.")
