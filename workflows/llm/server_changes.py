"""Checks what an admin typed about a model, for both Test and Save, and makes each change to the list of models."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from django.db import IntegrityError, transaction

from accounts import audit
from accounts.models import User
from accounts.names import clean_name
from accounts.refusal import InvalidField, Refused
from accounts.secrets import UnreadableSecret, decrypt, encrypt
from workflows.llm.presets import AZURE_PLACEHOLDER, EFFORTS, PRESETS
from workflows.llm.prices import Price
from workflows.llm.servers import Server, from_environment, make_server
from workflows.models import ModelServer
from workflows.models.resources import ModelPrice
from workflows.models.usage import describe_uses, workflows_using

MAX_LABEL_LENGTH = 80
MAX_ADDRESS_LENGTH = 500
MAX_MODEL_NAME_LENGTH = 200
MAX_KEY_LENGTH = 4000
_ASCII = re.compile(r"[!-~]*")


@dataclass(frozen=True)
class ServerDetails:
    name: str
    base_url: str
    model: str
    key: str = field(default="", repr=False)
    drop_key: bool = False
    effort: str = ""


def validate_server(typed: ServerDetails, row: ModelServer) -> Server:
    """The server that was typed. Raises InvalidField. `row` is the stored model, or a new one with only its preset."""
    server = validate_address_and_key(typed, row)
    model = _clean_text_field(
        "model", typed.model, f"The {PRESETS[row.preset].model_label.lower()}", MAX_MODEL_NAME_LENGTH
    )
    if typed.effort not in EFFORTS:
        raise InvalidField("effort", "Choose a reasoning effort from the list.")
    label = _clean_text_field("name", typed.name.strip() or model[:MAX_LABEL_LENGTH], "The name", MAX_LABEL_LENGTH)
    return replace(server, label=label, model=model, effort=typed.effort)


def validate_address_and_key(typed: ServerDetails, row: ModelServer) -> Server:
    """A server with only the typed address and key, which is enough to ask it which models it has."""
    preset, base_url = PRESETS[row.preset], clean_address(typed.base_url)
    if not urlsplit(base_url).path:  # Azure's portal shows only the host
        base_url += urlsplit(preset.base_url).path.rstrip("/")
    key = _typed_or_saved_key(typed, row, base_url)
    if preset.needs_key and not key and not typed.drop_key:
        raise InvalidField("key", f"{preset.label} needs a key.")
    return replace(make_server(preset.label, base_url, "", row.preset), key=key)


def clean_address(typed: str) -> str:
    """The typed base URL, without an ending such as /chat/completions. Raises InvalidField if it is not usable."""
    address = typed.strip()
    if len(address) > MAX_ADDRESS_LENGTH:
        raise InvalidField("base_url", f"The address can have at most {MAX_ADDRESS_LENGTH} characters.")
    try:
        scheme, host, _ = _origin(address)
        host.encode("idna")
    except ValueError:
        scheme = host = ""
    if scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]+", host) or not _ASCII.fullmatch(address):
        raise InvalidField("base_url", "The address must look like https://models.example.com/v1, with no spaces.")
    if "@" in urlsplit(address).netloc or "?" in address or "#" in address:
        raise InvalidField("base_url", "The address cannot hold a password, a ? or a #. A key goes in the Key field.")
    if host == f"{AZURE_PLACEHOLDER.lower()}.openai.azure.com":
        raise InvalidField("base_url", f"Replace {AZURE_PLACEHOLDER} with the name of your Azure OpenAI resource.")
    # Services often show the whole address of the request, to which the client would add this again.
    path = urlsplit(address).path
    return address.removesuffix(path) + re.sub(r"(/chat/completions|/responses|/messages|/)+$", "", path)


def _origin(address: str) -> tuple[str, str, int | None]:
    parts = urlsplit(address)
    return parts.scheme, parts.hostname or "", parts.port


def _typed_or_saved_key(typed: ServerDetails, row: ModelServer, base_url: str) -> str:
    """The typed key, else the saved one unless dropped. InvalidField if it is unusable or the server has changed."""
    key = typed.key.strip()
    if len(key) > MAX_KEY_LENGTH or not _ASCII.fullmatch(key):
        raise InvalidField(
            "key", "That is not a key: it has spaces or unusual characters, or is too long. Copy it again."
        )
    if key or typed.drop_key or not row.encrypted_key:
        return key
    # Or anyone who can edit a model could read its key, by pointing the address at a server of their own.
    if _origin(base_url) != _origin(row.base_url):
        raise InvalidField("key", "The address now leads to another server, so enter the key again.")
    try:
        return decrypt(row.encrypted_key)
    except UnreadableSecret as error:
        raise InvalidField("key", str(error)) from None


def _clean_text_field(field_name: str, typed: str, what: str, max_length: int) -> str:
    try:
        return clean_name(typed, what, max_length)
    except Refused as refusal:
        raise InvalidField(field_name, str(refusal)) from None


def add_model(preset: str, typed: ServerDetails, *, by: User) -> ModelServer:
    """Validate, store and audit a new model. It becomes the default if there is none, even in the environment."""
    row = ModelServer(preset=preset)
    with _lock_models(None) as others:
        row.is_default = from_environment() is None and not any(other.is_default for other in others)
        _save_server_if_name_is_free(row, validate_server(typed, row), others)
        audit.record(by, "model.added", row, address=row.base_url, model=row.model)
    return row


def change_model(row: ModelServer, typed: ServerDetails, *, by: User) -> None:
    """Validate, save and audit an edit. A new name takes the price along, and is refused if workflows use the old."""
    with _lock_models(row) as others:
        server, before = validate_server(typed, row), row.name
        if server.label != before and (uses := workflows_using("model", before)):
            raise InvalidField("name", f"“{before}” cannot be renamed. {describe_uses(uses)}")
        _save_server_if_name_is_free(row, server, others)
        if row.name != before:
            _move_price(before, row.name)
        key = {"key_removed": True} if typed.drop_key and not server.key else {"new_key": bool(typed.key)}
        audit.record(by, "model.changed", row, was=before, address=row.base_url, model=row.model, **key)


def remove_model(row: ModelServer, *, by: User) -> None:
    """Delete a model and its price. Refused if a workflow uses it, or if another must first be made the default."""
    with _lock_models(row) as others:
        if uses := workflows_using("model", row.name):
            raise Refused(f"“{row.name}” cannot be removed. {describe_uses(uses)}")
        if row.is_default and others and from_environment() is None:
            raise Refused(f"“{row.name}” is the default model. Make another the default first.")
        audit.record(by, "model.removed", row)
        _forget_price_unless_environment_uses_it(row.name)
        row.delete()


@transaction.atomic
def set_price(label: str, price: Price | None, *, is_in_dollars: bool, by: User) -> None:
    """Save the price of the model called `label`, or delete it if `price` is None, and audit the change."""
    if price:
        ModelPrice.objects.update_or_create(name=label, defaults=vars(price) | {"is_in_dollars": is_in_dollars})
    else:
        ModelPrice.objects.filter(name=label).delete()
    figures = {"input_price": price and price.sent, "output_price": price and price.written}
    cached = {"cached_price": price.cached} if price and price.cached is not None else {}
    audit.record(by, "model.changed", label, **figures, **cached)


def make_default(row: ModelServer | None, *, by: User) -> None:
    """Make this model the default. None is the model that the environment names."""
    if row is None and from_environment() is None:
        raise Refused("Handrail was started without a model of its own. Choose one from the list.")
    with _lock_models(row):
        ModelServer.objects.filter(is_default=True).update(is_default=False)
        if row:
            row.is_default = True
            row.save(update_fields=["is_default"])
        audit.record(by, "model.made_default", row or "the environment's model")


@contextmanager
def _lock_models(row: ModelServer | None) -> Iterator[list[ModelServer]]:
    """Locks every model, brings `row` up to date, and gives the others."""
    try:
        with transaction.atomic():
            rows = list(ModelServer.objects.select_for_update().order_by("pk"))
            if row:
                if row not in rows:
                    raise Refused(f"“{row.name}” has been removed.")
                row.refresh_from_db()
            yield [other for other in rows if other != row]
    except IntegrityError:
        raise Refused("Another admin changed the models at the same moment. Try again.") from None


def _move_price(before: str, after: str) -> None:
    if price := ModelPrice.objects.filter(name=before).values("sent", "written", "cached", "is_in_dollars").first():
        ModelPrice.objects.update_or_create(name=after, defaults=dict(price))
        _forget_price_unless_environment_uses_it(before)


def _forget_price_unless_environment_uses_it(label: str) -> None:
    if (own := from_environment()) is None or own.label != label:
        ModelPrice.objects.filter(name=label).delete()


def _save_server_if_name_is_free(row: ModelServer, server: Server, others: list[ModelServer]) -> None:
    if any(other.name.casefold() == server.label.casefold() for other in others):
        raise InvalidField("name", f"There is already a model called “{server.label}”. Choose another name.")
    row.name, row.base_url, row.model = server.label, server.base_url, server.model
    row.effort = server.effort
    row.encrypted_key = encrypt(server.key) if server.key else ""
    row.save()
