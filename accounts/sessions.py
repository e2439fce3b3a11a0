"""Sessions that outlive a change of the secret key.

A browser holds only a random name. Django would sign the row as well, which stops nobody: whoever can write to the
database can give themselves a token.
"""

import json
from typing import Any

from django.contrib import auth
from django.contrib.sessions.backends import db
from django.http import HttpRequest

from accounts.models import User


class SessionStore(db.SessionStore):
    def encode(self, session_dict: dict[str, Any]) -> str:
        return json.dumps(session_dict)

    def decode(self, session_data: bytes | str) -> dict[str, Any]:
        """Reads a session as plain, unsigned JSON. One that cannot be read is empty."""
        try:
            return dict(json.loads(session_data))
        except (ValueError, TypeError):
            return {}


def user_for_session(key: str | None) -> User | None:
    """Returns a session's user, read afresh. Channels' own middleware reads once, and would miss a sign-out."""
    if not key or not key.isascii() or not key.isalnum():
        return None
    request = HttpRequest()
    request.session = SessionStore(key)
    user = auth.get_user(request)
    return user if isinstance(user, User) else None
