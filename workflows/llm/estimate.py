"""How many tokens a text takes. No model's tokenizer is at hand, so this errs on the high side."""

import math
import string

_PLAIN = (string.ascii_letters + " ").encode()
_MARKS = bytes(range(128)).translate(None, string.digits.encode())


def tokens_in(text: str) -> int:
    """Estimates a text's tokens. Many models spend one on each digit and nearly one on each mark, unlike on prose."""
    whole = text.encode(errors="replace")
    rest = whole.translate(None, _PLAIN)
    digits_and_foreign = rest.translate(None, _MARKS)
    foreign = len(digits_and_foreign.translate(None, string.digits.encode()))
    plain, digits = len(whole) - len(rest), len(digits_and_foreign) - foreign
    marks = len(rest) - digits - foreign
    return math.ceil(0.28 * plain + 0.75 * marks + digits + 0.5 * foreign)
