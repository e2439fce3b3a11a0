from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# What a connection can be picked for. Each is also the name of its list in `workflows.resources.sources`.
Purpose = Literal["connection", "email_connection", "chat_connection"]


@dataclass(frozen=True)
class ConnectionField:
    name: str
    label: str
    hint: str = ""
    initial: str = ""
    required: bool = True
    is_secret: bool = False
    choices: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ConnectionKind:
    label: str
    about: str
    symbol: str
    purpose: Purpose
    details: tuple[ConnectionField, ...]
    test_label: str = "Test"


_ADDRESS = ConnectionField(
    "address", "Address of the service", "Such as https://api.shop.example. No other server gets the secret."
)
_PLACES = {"header": "In a header", "query": "In the address"}
_SECURITY = {
    "starttls": "STARTTLS (usually port 587)",
    "tls": "TLS (usually port 465)",
    "none": "None (only on your own network)",
}

KINDS = {
    "smtp": ConnectionKind(
        "Email (SMTP)",
        "Sends email through your mail server.",
        "mail",
        "email_connection",
        (
            ConnectionField("server", "Mail server", "Such as smtp.office365.com."),
            ConnectionField("port", "Port", initial="587"),
            ConnectionField("security", "Encryption", initial="starttls", choices=_SECURITY),
            ConnectionField("sender", "Send from", "Such as help@shop.example, or Shop <help@shop.example>."),
            ConnectionField("username", "User name", "Leave it empty if the server asks for none.", required=False),
            ConnectionField("secret", "Password", required=False, is_secret=True),
        ),
    ),
    "slack": ConnectionKind(
        "Chat webhook",
        "Posts to a channel in Slack, or in a chat like it.",
        "message-square",
        "chat_connection",
        (ConnectionField("secret", "Webhook address", "In Slack, it is under Incoming Webhooks.", is_secret=True),),
        "Post a test message",
    ),
    "api_key": ConnectionKind(
        "API key",
        "A key that goes in a header or in the address.",
        "key-round",
        "connection",
        (
            _ADDRESS,
            ConnectionField("secret", "Key", is_secret=True),
            ConnectionField("place", "Where the key goes", initial="header", choices=_PLACES),
            ConnectionField("key_name", "What the service calls it", "Its documentation says.", initial="X-API-Key"),
        ),
    ),
    "bearer": ConnectionKind(
        "Bearer token",
        "An access token, as most services use.",
        "ticket",
        "connection",
        (_ADDRESS, ConnectionField("secret", "Token", is_secret=True)),
    ),
    "basic": ConnectionKind(
        "User name and password",
        "Also called basic authentication.",
        "user-round",
        "connection",
        # Some services put their key in the user name, so that is a secret too.
        (
            _ADDRESS,
            ConnectionField("username", "User name", is_secret=True),
            ConnectionField("secret", "Password", required=False, is_secret=True),
        ),
    ),
    "oauth": ConnectionKind(
        "OAuth 2",
        "Client credentials: Handrail fetches and renews the token.",
        "refresh-cw",
        "connection",
        (
            _ADDRESS,
            ConnectionField("token_url", "Token address", "Such as https://login.shop.example/oauth/token."),
            ConnectionField("client_id", "Client ID"),
            ConnectionField("secret", "Client secret", is_secret=True),
            ConnectionField("scope", "Scope", "Only if the service asks for one.", required=False),
        ),
    ),
}
