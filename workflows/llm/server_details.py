"""What an admin typed about a model, checked once for both Test and Save."""

import re
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from accounts.names import clean_name
from accounts.refusal import BadDetail, Refused
from accounts.secrets import Unreadable, decrypt
from workflows.llm.presets import AZURE_PLACEHOLDER, EFFORTS, PRESETS
from workflows.llm.servers import Server, server_with
from workflows.models import ModelServer

LONGEST_NAME = 80
LONGEST_ADDRESS = 500
LONGEST_MODEL = 200
LONGEST_KEY = 4000
_PLAIN = re.compile(r"[!-~]*")


@dataclass(frozen=True)
class Details:
    name: str
    base_url: str
    model: str
    key: str = field(default="", repr=False)
    drop_key: bool = False
    effort: str = ""


def checked(typed: Details, row: ModelServer) -> Server:
    """`row` is the model as it is stored, or a new one that has only its preset."""
    server = checked_address_and_key(typed, row)
    model = _line("model", typed.model, f"The {PRESETS[row.preset].model_label.lower()}", LONGEST_MODEL)
    if typed.effort not in EFFORTS:
        raise BadDetail("effort", "Choose a reasoning effort from the list.")
    label = _line("name", typed.name.strip() or model[:LONGEST_NAME], "The name", LONGEST_NAME)
    return replace(server, label=label, model=model, effort=typed.effort)


def checked_address_and_key(typed: Details, row: ModelServer) -> Server:
    """Enough to ask the server which models it has."""
    preset, base_url = PRESETS[row.preset], clean_address(typed.base_url)
    if not urlsplit(base_url).path:  # Azure's portal shows only the host
        base_url += urlsplit(preset.base_url).path.rstrip("/")
    key = _key(typed, row, base_url)
    if preset.needs_key and not key and not typed.drop_key:
        raise BadDetail("key", f"{preset.label} needs a key.")
    return replace(server_with(preset.label, base_url, "", row.preset), key=key)


def clean_address(typed: str) -> str:
    address = typed.strip()
    if len(address) > LONGEST_ADDRESS:
        raise BadDetail("base_url", f"The address can have at most {LONGEST_ADDRESS} characters.")
    try:
        scheme, host, _ = _origin(address)
        host.encode("idna")
    except ValueError:
        scheme = host = ""
    if scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]+", host) or not _PLAIN.fullmatch(address):
        raise BadDetail("base_url", "The address must look like https://models.example.com/v1, with no spaces.")
    if "@" in urlsplit(address).netloc or "?" in address or "#" in address:
        raise BadDetail("base_url", "The address cannot hold a password, a ? or a #. A key goes in the Key field.")
    if host == f"{AZURE_PLACEHOLDER.lower()}.openai.azure.com":
        raise BadDetail("base_url", f"Replace {AZURE_PLACEHOLDER} with the name of your Azure OpenAI resource.")
    # Services often show the whole address of the request, to which the client would add this again.
    path = urlsplit(address).path
    return address.removesuffix(path) + re.sub(r"(/chat/completions|/responses|/messages|/)+$", "", path)


def _origin(address: str) -> tuple[str, str, int | None]:
    parts = urlsplit(address)
    return parts.scheme, parts.hostname or "", parts.port


def _key(typed: Details, row: ModelServer, base_url: str) -> str:
    key = typed.key.strip()
    if len(key) > LONGEST_KEY or not _PLAIN.fullmatch(key):
        raise BadDetail("key", "That is not a key: it has spaces or unusual characters, or is too long. Copy it again.")
    if key or typed.drop_key or not row.encrypted_key:
        return key
    # Or anyone who can edit a model could read its key, by pointing the address at a server of their own.
    if _origin(base_url) != _origin(row.base_url):
        raise BadDetail("key", "The address now leads to another server, so enter the key again.")
    try:
        return decrypt(row.encrypted_key)
    except Unreadable as error:
        raise BadDetail("key", str(error)) from None


def _line(which: str, typed: str, what: str, longest: int) -> str:
    try:
        return clean_name(typed, what, longest)
    except Refused as refusal:
        raise BadDetail(which, str(refusal)) from None
