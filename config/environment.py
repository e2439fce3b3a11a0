"""What the environment variables mean. Every one of them is read here."""

import os
import secrets
import ssl
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

MIN_SECRET_LENGTH = 16


def get_str(name: str) -> str:
    return os.environ.get(name, "").strip()


def get_list(name: str) -> list[str]:
    return [part.strip().lower() for part in get_str(name).split(",") if part.strip()]


def get_positive_int(name: str, default: int) -> int:
    value = get_str(name) or str(default)
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"{name} must be a whole number of 1 or more, not {value!r}.")
    return int(value)


def choice(name: str, choices: tuple[str, ...], default: str) -> str:
    """Returns the variable `name` in lower case, or `default` if it is empty. Raises for a value not in `choices`."""
    value = get_str(name).lower() or default
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be {' or '.join(choices)}, not {value!r}.")
    return value


def metrics_token() -> str:
    value = get_str("HANDRAIL_METRICS_TOKEN")
    if value and not (len(value) >= MIN_SECRET_LENGTH and value.isascii() and value.isprintable()):
        raise ImproperlyConfigured(f"HANDRAIL_METRICS_TOKEN needs at least {MIN_SECRET_LENGTH} ASCII characters.")
    return value


def ca_file() -> str:
    """Returns the path of the certificates to trust beside the system's, or "". Raises if it holds none."""
    if not (path := get_str("HANDRAIL_CA_FILE")):
        return ""
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        raise ImproperlyConfigured(
            f"HANDRAIL_CA_FILE must be a file of certificates in PEM form, and {path} is not ({error.strerror})."
        ) from error
    return path


def redis_url() -> str:
    """Returns REDIS_URL. With TLS it says to verify the server, which Celery would not, unless it says otherwise."""
    url = get_str("REDIS_URL")
    if not url.lower().startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    wanted = {"ssl_cert_reqs": "required", "ssl_ca_certs": ca_file()}
    added = urlencode({name: value for name, value in wanted.items() if value and name not in parse_qs(query)})
    return f"{address}?{'&'.join(filter(None, (query, added)))}"


def data_path() -> Path:
    return Path(get_str("HANDRAIL_DATA") or user_data_path("handrail", appauthor=False)).expanduser().resolve()


def ensure_data_folder() -> Path:
    folder = data_path()
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {folder} cannot be made ({error.strerror}). Set HANDRAIL_DATA to a writable folder."
        ) from error
    return folder


def secret_key() -> str:
    """Returns the secret key from the environment, or else from the key file, which the first start creates."""
    if value := get_str("HANDRAIL_SECRET_KEY"):
        if len(value) < MIN_SECRET_LENGTH:
            raise ImproperlyConfigured(f"HANDRAIL_SECRET_KEY needs at least {MIN_SECRET_LENGTH} characters.")
        return value
    if get_str("REDIS_URL"):
        raise ImproperlyConfigured(
            "With REDIS_URL, set HANDRAIL_SECRET_KEY to the same long random text for the web process and every "
            'worker. To make one: python -c "import secrets; print(secrets.token_urlsafe(50))"'
        )
    path = ensure_data_folder() / "secret.key"
    if not path.exists():
        # Written aside and then linked, so that two first starts at once agree on one whole key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
            draft.write(secrets.token_urlsafe(50))
        try:
            path.hardlink_to(draft.name)
        except FileExistsError:
            pass
        except OSError:
            Path(draft.name).replace(path)  # a file system without hard links
        Path(draft.name).unlink(missing_ok=True)
    return path.read_text().strip().partition("\n")[0].strip()


def key_file() -> Path | None:
    """Returns the file of secret keys (one a line, newest first), or None if the key is in the environment."""
    return None if get_str("HANDRAIL_SECRET_KEY") else data_path() / "secret.key"


def old_secret_keys() -> list[str]:
    old = get_str("HANDRAIL_OLD_SECRET_KEY")
    if old and old == get_str("HANDRAIL_SECRET_KEY"):
        raise ImproperlyConfigured("HANDRAIL_SECRET_KEY is the same as HANDRAIL_OLD_SECRET_KEY. Give it a new key.")
    return [old] if old else []


def database_settings() -> dict[str, Any]:
    """Returns pooled PostgreSQL from DATABASE_URL, else SQLite in the data folder. Raises for REDIS_URL alone."""
    url = get_str("DATABASE_URL")
    if not url:
        if get_str("REDIS_URL"):
            raise ImproperlyConfigured("REDIS_URL is set but DATABASE_URL is not. Set both, or neither.")
        return {
            "ENGINE": "workflows.database.sqlite",
            "NAME": ensure_data_folder() / "handrail.sqlite3",
            # Without IMMEDIATE, a transaction that reads and then writes fails at once under contention.
            # FULL, because the intent to write must be on disk before the write is sent.
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
        }
    if urlsplit(url).scheme not in ("postgres", "postgresql"):
        raise ImproperlyConfigured("DATABASE_URL must look like postgresql://user:password@host:5432/name.")
    config: dict[str, Any] = dict(dj_database_url.parse(url, engine="workflows.database.postgresql"))
    # The heartbeat has a tenth connection, of its own.
    config.setdefault("OPTIONS", {})["pool"] = {"min_size": 1, "max_size": 9, "timeout": 20}
    return config


def public_url() -> str:
    """Returns HANDRAIL_URL with no final slash, or "" if unset. Raises unless it is http(s) and has no path."""
    url = get_str("HANDRAIL_URL").rstrip("/")
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.path):
        raise ImproperlyConfigured("HANDRAIL_URL must look like https://handrail.example.com, with no path.")
    return url
