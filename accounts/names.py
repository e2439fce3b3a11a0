"""Names that people type: their own, a token's, a table's, a column's."""

import unicodedata

from accounts.refusal import Refused

# Controls, halves of surrogate pairs, and the marks that reverse the text after them.
_UNSHOWABLE_CATEGORIES = ("Cc", "Cs")
_REVERSING = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def clean_name(typed: str, what: str, max_length: int) -> str:
    """Returns a name as one line with single spaces, or refuses it. `what` begins the refusal: "A table's name"."""
    name = " ".join(typed.split())
    if len(name) > max_length:
        raise Refused(f"{what} can have at most {max_length} characters. This one has {len(name):,}.")
    categories = [unicodedata.category(character) for character in name]
    if any(category in _UNSHOWABLE_CATEGORIES for category in categories) or _REVERSING & set(name):
        raise Refused(f"{what} cannot hold hidden characters. Type it instead of pasting it.")
    if all(category in ("Cf", "Zs") for category in categories):
        raise Refused(f"{what} cannot be empty.")
    return name
