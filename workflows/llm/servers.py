"""Which model an agent talks to."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property

from django.conf import settings

from accounts.secrets import decrypt
from workflows.llm.presets import PRESETS, preset_at
from workflows.llm.prices import Price, PublicPrice, choose_price, price_in_force, public_price
from workflows.models import ModelServer, plain_sql

# One statement, since every turn makes it. It gives a row even if the model is the environment's, or has no price.
_SERVER_AND_PRICES = """
    SELECT server.name, base_url, model, preset, effort, encrypted_key, price.name, sent, written, cached
    FROM (SELECT 1) AS one
    LEFT JOIN workflows_modelserver server ON server.name = %s OR (%s = '' AND is_default)
    LEFT JOIN workflows_modelprice price ON price.name = COALESCE(server.name, %s) OR NOT is_in_dollars
"""


@dataclass(frozen=True)
class Server:
    """A model and the way to it. An empty `effort` leaves the amount of reasoning to the model."""

    label: str
    base_url: str
    model: str
    key: str = field(default="", repr=False)
    price: Price | None = field(default=None, compare=False)
    preset: str = "other"
    effort: str = ""

    @cached_property
    def fingerprint(self) -> str:
        """Names this model at this address, whatever an admin calls it. The journal stores it."""
        return hashlib.sha256(f"{self.base_url.rstrip('/')} {self.model}".encode()).hexdigest()[:16]

    @property
    def root_url(self) -> str:
        """The address without its API's version, for an SDK that adds the version itself."""
        return self.base_url.removesuffix(f"/{self.api_version}")

    @property
    def api_version(self) -> str:
        return PRESETS[self.preset].api_version

    @property
    def public_price(self) -> PublicPrice | None:
        provider = PRESETS[self.preset].price_list
        return public_price(provider, self.model.removeprefix("models/")) if provider else None


def with_decrypted_key(row: ModelServer) -> Server:
    """The server for a stored model, with its key. Raises UnreadableSecret if that cannot be decrypted."""
    return replace(without_key(row), key=_decrypt_key(row.encrypted_key))


def without_key(row: ModelServer) -> Server:
    return make_server(row.name, row.base_url, row.model, row.preset, row.effort)


def from_environment() -> Server | None:
    """The environment's model, if any. A key alone is none: it is often set for other programs, not to spend here."""
    if not (model := settings.OPENAI_MODEL):
        return None
    address = settings.OPENAI_BASE_URL or PRESETS["openai"].base_url
    return Server(model, address, model, settings.OPENAI_API_KEY, preset=preset_at(address))


def server_named(name: str, *, with_key: bool = True) -> Server | None:
    """The server of this name with its price, or the default for "". `with_key` may raise UnreadableSecret."""
    rows = plain_sql.fetch_rows(_SERVER_AND_PRICES, name, name, settings.OPENAI_MODEL or "")
    *details, encrypted_key = rows[0][:6]
    if details[0] is not None:
        server = replace(make_server(*details), key=_decrypt_key(encrypted_key) if with_key else "")
    elif not name and (own := from_environment()):
        server = own
    else:
        return None
    prices = [row[6:] for row in rows if row[6] is not None]
    return replace(server, price=choose_price(prices, server.label, server.public_price))


def price_of(label: str) -> Price | None:
    """The price of the model that runs record under this label, which may be the environment's."""
    server = server_named(label, with_key=False) or from_environment()
    return price_in_force(label, server.public_price if server and server.label == label else None)


def default_label() -> str | None:
    row = ModelServer.objects.filter(is_default=True).first()
    return row.name if row else settings.OPENAI_MODEL or None


def make_server(name: str, base_url: str, model: str, preset: str, effort: str = "") -> Server:
    """A Server with no key or price. The preset “other” at a known provider's address becomes that provider's."""
    return Server(name, base_url, model, preset=preset_at(base_url) if preset == "other" else preset, effort=effort)


def _decrypt_key(encrypted_key: str) -> str:
    return decrypt(encrypted_key) if encrypted_key else ""
