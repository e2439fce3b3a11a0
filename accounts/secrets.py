"""Secrets at rest: encrypted when Handrail must use them again, hashed when it need only recognise them.

Only what is encrypted depends on the secret key. It is kept in fields called `encrypted_…`, where rotation finds it.
"""

import base64
import hashlib
from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac


class UnreadableSecret(Exception):
    """No key can decrypt a stored secret. The message is fit to show."""


def encrypt(text: str) -> str:
    """Encrypts text with a key file's newest key, or else once per key: during a restart, some have only the old."""
    needed = secret_keys()[:1] if settings.HANDRAIL_KEY_FILE else secret_keys()
    return " ".join(_cipher(key).encrypt(text.encode()).decode() for key in needed)


def reencrypt(stored: str) -> str:
    """Re-encrypts a stored secret with the newest key alone."""
    return _cipher(secret_keys()[0]).encrypt(decrypt(stored).encode()).decode()


def decrypt(stored: str) -> str:
    """Returns the text of the first space-separated copy that any current key opens, or raises UnreadableSecret."""
    cipher = MultiFernet(map(_cipher, secret_keys()))
    for copy in stored.split():
        with suppress(InvalidToken):
            return cipher.decrypt(copy.encode()).decode()
    raise UnreadableSecret(
        "The saved key can no longer be read, because Handrail's own secret key has changed. "
        "An admin must enter it again."
    )


def secret_keys() -> list[str]:
    """Returns the secret keys, newest first. The file is read each time, so a running server follows a rotation."""
    in_file = []
    if settings.HANDRAIL_KEY_FILE:
        with suppress(FileNotFoundError):
            in_file = [key for line in settings.HANDRAIL_KEY_FILE.read_text().splitlines() if (key := line.strip())]
    return list(dict.fromkeys([*in_file, settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]))


def digest(secret: str) -> str:
    """Returns the SHA-256 in hex. It is meant for long random secrets, which need neither a salt nor a slow hash."""
    return hashlib.sha256(secret.encode(errors="surrogatepass")).hexdigest()


def _cipher(key: str) -> Fernet:
    derived = salted_hmac("accounts.secrets", "encryption", secret=key, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(derived))
