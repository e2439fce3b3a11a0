"""IDs and addresses in a text, each in a form that leaves out how it was written."""

import re
import unicodedata

# A hyphen or an underscore joins the parts of one ID, as does a point between digits.
_TOKEN = re.compile(r"[^\W_]++(?:(?:[-_]|(?<=\d)\.(?=\d))[^\W_]++)*+")
_SPACED = re.compile(r"\b(?:[A-Z]{1,4}|[A-Z]{0,4}\d[A-Z\d]{0,5})(?: (?:[A-Z]{0,4}\d[A-Z\d]{0,9}|[A-Z]{4})\b){1,8}")
_BESIDE_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
EMAIL = re.compile(r"(?<![\w.+-])\w[\w.+'-]{0,63}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}")
HOST = re.compile(r"(?<![\w.@-])(?:www\.)?((?:[a-z\d-]{1,63}+\.){1,8}[a-z]{2,24}+|\d{1,3}(?:\.\d{1,3}){3}|localhost)")
PHONE = re.compile(r"(?=[+(\d])(?<![\w-])\+?\(?\d(?:[ ().-]{0,2}\d){6,14}(?![\w-])")
_ID_SUFFIX = re.compile(r"_(\d{4,})")  # by which people speak of gift_card_1234, though it is not the ID
_NO_JOINS = str.maketrans("", "", "-_")


def normalize_unicode(text: str) -> str:
    """NFKC with plain hyphens and apostrophes, and spaces around runs of Thai, Lao, Chinese, Japanese or Korean."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text).replace("‐", "-").replace("’", "'")
    return _BESIDE_UNSPACED.sub(r" \g<0> ", text)


def tokens_in(text: str) -> list[str]:
    """The words and IDs of a normalized text. #a-0042 and A0042 are the same, as are 0042 and 42."""
    return [
        token.lstrip("0") or "0" for token in " ".join(_TOKEN.findall(text.casefold())).translate(_NO_JOINS).split()
    ]


def phone_key(text: str) -> str:
    """A phone number's last eight digits after "tel:". They are the same with and without a country's code."""
    return "tel:" + re.sub(r"\D", "", text)[-8:]


def identifiers_in(text: str) -> set[str]:
    """Every word, ID, phone number, email address and host that a normalized text could be the source of."""
    lower = text.casefold()
    names = set(tokens_in(text))
    for groups in (found.lower().split() for found in _SPACED.findall(text)):
        names.update("".join(groups[start:]).lstrip("0") for start in (0, 1) if start == 0 or groups[0].isalpha())
    names.update(map(phone_key, PHONE.findall(text)))
    if "_" in text:
        names.update(f"end:{end}" for end in _ID_SUFFIX.findall(text))
    if "@" in text:
        names.update(EMAIL.findall(lower))
    names.update(f"host:{host}" for word in lower.split() if "." in word[:-1] for host in HOST.findall(word))
    return names
