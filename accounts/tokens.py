"""API tokens. A token acts with the role that its owner has now."""

import secrets

from django.db import transaction

from accounts import audit
from accounts.models import MAX_NAME_LENGTH, ApiToken, User
from accounts.names import clean_name
from accounts.refusal import Refused
from accounts.secrets import digest

MAX_TOKENS_PER_USER = 50


@transaction.atomic
def issue_token(user: User, label: str) -> str:
    """Creates an API token and returns it. Only a hash is stored, so this is the one time that it can be shown."""
    label = clean_name(label, "A token's name", MAX_NAME_LENGTH)
    if user.tokens.count() >= MAX_TOKENS_PER_USER:
        raise Refused(f"One person can have at most {MAX_TOKENS_PER_USER} tokens. Revoke one that is no longer used.")
    token = f"hr_{secrets.token_urlsafe(32)}"
    user.tokens.create(label=label, digest=digest(token))
    audit.record(user, "token.issued", label)
    return token


@transaction.atomic
def revoke_token(token: ApiToken, *, by: User) -> None:
    audit.record(by, "token.revoked", token, **({} if token.user == by else {"owner": token.user.name}))
    token.delete()


def user_for_token(token: str) -> User | None:
    return User.objects.filter(is_active=True, tokens__digest=digest(token)).first()
