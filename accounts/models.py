from typing import Any, NoReturn

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import models
from django.db.models.functions import Lower

from accounts.secrets import digest

MAX_NAME_LENGTH = 80


class Role(models.TextChoices):
    ADMIN = "admin", "Admin"
    BUILDER = "builder", "Builder"
    OPERATOR = "operator", "Operator"


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(name__iexact=username)

    def admins_who_can_sign_in(self) -> "models.QuerySet[User]":
        admins = self.filter(role=Role.ADMIN, is_active=True)
        return admins.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exclude(password="")


class User(AbstractBaseUser):
    name = models.CharField(max_length=MAX_NAME_LENGTH, unique=True)
    role = models.CharField(max_length=16, choices=Role.choices)
    is_active = models.BooleanField(default=True)
    times_deactivated = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = UserManager()
    USERNAME_FIELD = "name"

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="one_account_per_name")]

    def get_session_auth_hash(self) -> str:
        """Returns a hash that changes with the password or a deactivation, so reactivating revives no session."""
        return digest(f"{self.times_deactivated}:{self.password}")

    def may_act_as(self, *roles: Role) -> bool:
        """Whether the user is active, and has one of these roles or is an admin."""
        return self.is_active and (self.role == Role.ADMIN or self.role in roles)

    @property
    def is_admin(self) -> bool:
        return self.may_act_as()

    @property
    def builds(self) -> bool:
        """Whether the user may act as a builder."""
        return self.may_act_as(Role.BUILDER)

    @property
    def operates(self) -> bool:
        """Whether the user may act as an operator."""
        return self.may_act_as(Role.OPERATOR)


class Team(models.Model):
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    members = models.ManyToManyField(User, related_name="teams")

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="one_team_per_name")]

    def __str__(self) -> str:
        return self.name


class ApiToken(models.Model):
    """The hash of one of a user's API tokens. Revoking a token deletes it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    label = models.CharField(max_length=MAX_NAME_LENGTH)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.label


class Link(models.Model):
    """A link that works once. It is kept afterwards, so that it can say why it no longer works."""

    class Kind(models.TextChoices):
        FIRST_ADMIN = "first_admin"
        INVITATION = "invitation"
        PASSWORD = "password"

    class State(models.TextChoices):
        OPEN = "open"
        USED = "used"
        REVOKED = "revoked"

    kind = models.CharField(max_length=16, choices=Kind.choices)
    state = models.CharField(max_length=8, choices=State.choices, default=State.OPEN)
    digest = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    role = models.CharField(max_length=16, choices=Role.choices, blank=True)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    made_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name or self.kind


class WrongPasswords(models.Model):
    """Recent attempts for one name, whether or not an account has it."""

    digest = models.CharField(max_length=64, primary_key=True)
    count = models.PositiveIntegerField(default=0)
    last_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.count} wrong passwords"


class Tally(models.Model):
    """How often something was done in the stretch of time that ends at `until`."""

    digest = models.CharField(max_length=64, primary_key=True)
    count = models.PositiveIntegerField(default=0)
    until = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.count} until {self.until}"


class AuditKind(models.TextChoices):
    SEEN = "seen", "Who saw what"
    DECISIONS = "decisions", "Decisions"
    CASES = "cases", "Other work on cases"
    RULES = "rules", "Triggers, routing and due times"
    PEOPLE = "people", "People, roles and teams"
    WORKFLOWS = "workflows", "Workflows and lessons"
    DATA = "data", "Tables and knowledge"
    CONNECTIONS = "connections", "Connections and models"
    OTHER = "other", "Anything else"


class AuditIsAppendOnly(Exception):
    def __init__(self) -> None:
        super().__init__("The audit log is append-only: an entry cannot be changed or removed.")


class AppendOnlyQuerySet(models.QuerySet["AuditEntry"]):
    """Triggers refuse the same in the database, for whatever does not come through here."""

    def update(self, **_: object) -> NoReturn:
        raise AuditIsAppendOnly

    def delete(self) -> NoReturn:
        raise AuditIsAppendOnly


class AuditEntry(models.Model):
    """Who saw, changed or decided what. Names are copied, so that an entry outlives what it speaks of."""

    at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    kind = models.CharField(max_length=12, choices=AuditKind.choices, default=AuditKind.OTHER)
    action = models.CharField(max_length=60)
    subject = models.CharField(max_length=200)
    detail = models.TextField(blank=True)

    objects = AppendOnlyQuerySet.as_manager()

    class Meta:
        base_manager_name = "objects"
        indexes = [
            models.Index(fields=["at", "id"], name="audit_by_time"),
            models.Index(fields=["actor", "at", "id"], name="audit_by_actor"),
            models.Index(fields=["kind", "at", "id"], name="audit_by_kind"),
            models.Index(fields=["subject", "at", "id"], name="audit_by_subject"),
        ]

    def __str__(self) -> str:
        return f"{self.actor or 'Handrail'}: {self.action} {self.subject}"

    def save(self, *args: Any, **options: Any) -> None:
        """Inserts a new entry. Saving one that is already stored raises AuditIsAppendOnly."""
        if not self._state.adding:
            raise AuditIsAppendOnly
        options["force_insert"] = True
        super().save(*args, **options)

    def delete(self, *_: object, **__: object) -> NoReturn:
        raise AuditIsAppendOnly


class AuditValues(models.Model):
    """The parts of an entry that may be personal. They stand beside the log, where erasure and retention reach them."""

    entry = models.OneToOneField(AuditEntry, models.CASCADE, primary_key=True, related_name="personal")
    subject = models.CharField(max_length=200, blank=True)  # if not empty, it is read in place of the entry's
    detail = models.TextField(blank=True)  # JSON, whose keys are read in place of the entry's

    def __str__(self) -> str:
        return f"the values of audit entry {self.pk}"
