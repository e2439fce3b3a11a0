"""Accounts, tokens and sessions for a site, written straight into this thread's database."""

from django.conf import settings
from django.test import Client
from django.utils.crypto import get_random_string

from accounts.models import User
from accounts.people import add_person
from accounts.tokens import issue_token
from tests.support.site import PASSWORD

CSRF_SECRET_LENGTH = 32


def add_account(name):
    """Returns its API token. The name is a role, with or without a number after it."""
    return issue_token(add_person(name, name.rstrip("0123456789"), by=None), "For tests")


def sign_in(name):
    """Gives the account a password, and returns the cookies of a new session."""
    user = User.objects.get(name=name)
    user.set_password(PASSWORD)
    user.save(update_fields=["password"])
    client = Client()
    client.force_login(user)
    return {
        settings.SESSION_COOKIE_NAME: client.session.session_key,
        settings.CSRF_COOKIE_NAME: get_random_string(CSRF_SECRET_LENGTH),
    }
