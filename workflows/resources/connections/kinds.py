"""The kinds of connection, and what each asks for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# What a connection can be picked for. Each is also the name of its list in `workflows.resources.sources`.
Purpose = Literal["connection", "email_connection", "chat_connection"]


@dataclass(frozen=True)
class Detail:
    name: str
    label: str
    hint: str = ""
    initial: str = ""
    required: bool = True
    is_secret: bool = False
    choices: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Kind:
    label: str
    about: str
    symbol: str
    purpose: Purpose
    details: tuple[Detail, ...]
    test_label: str = "Test"


_ADDRESS = Detail(
    "address", "Address of the service", "Such as https://api.shop.example. No other server gets the secret."
)
_PLACES = {"header": "In a header", "query": "In the address"}
_SECURITY = {
    "starttls": "STARTTLS (usually port 587)",
    "tls": "TLS (usually port 465)",
    "none": "None (only on your own network)",
}

KINDS = {
    "smtp": Kind(
        "Email (SMTP)",
        "Sends email through your mail server.",
        "mail",
        "email_connection",
        (
            Detail("server", "Mail server", "Such as smtp.office365.com."),
            Detail("port", "Port", initial="587"),
            Detail("security", "Encryption", initial="starttls", choices=_SECURITY),
            Detail("sender", "Send from", "Such as help@shop.example, or Shop <help@shop.example>."),
            Detail("username", "User name", "Leave it empty if the server asks for none.", required=False),
            Detail("secret", "Password", required=False, is_secret=True),
        ),
    ),
    "slack": Kind(
        "Chat webhook",
        "Posts to a channel in Slack, or in a chat like it.",
        "message-square",
        "chat_connection",
        (Detail("secret", "Webhook address", "In Slack, it is under Incoming Webhooks.", is_secret=True),),
        "Post a test message",
    ),
    "api_key": Kind(
        "API key",
        "A key that goes in a header or in the address.",
        "key-round",
        "connection",
        (
            _ADDRESS,
            Detail("secret", "Key", is_secret=True),
            Detail("place", "Where the key goes", initial="header", choices=_PLACES),
            Detail("key_name", "What the service calls it", "Its documentation says.", initial="X-API-Key"),
        ),
    ),
    "bearer": Kind(
        "Bearer token",
        "An access token, as most services use.",
        "ticket",
        "connection",
        (_ADDRESS, Detail("secret", "Token", is_secret=True)),
    ),
    "basic": Kind(
        "User name and password",
        "Also called basic authentication.",
        "user-round",
        "connection",
        # Some services put their key in the user name, so that is a secret too.
        (
            _ADDRESS,
            Detail("username", "User name", is_secret=True),
            Detail("secret", "Password", required=False, is_secret=True),
        ),
    ),
    "oauth": Kind(
        "OAuth 2",
        "Client credentials: Handrail fetches and renews the token.",
        "refresh-cw",
        "connection",
        (
            _ADDRESS,
            Detail("token_url", "Token address", "Such as https://login.shop.example/oauth/token."),
            Detail("client_id", "Client ID"),
            Detail("secret", "Client secret", is_secret=True),
            Detail("scope", "Scope", "Only if the service asks for one.", required=False),
        ),
    ),
}


def kinds_for(purpose: Purpose) -> list[str]:
    return [name for name, kind in KINDS.items() if kind.purpose == purpose]
