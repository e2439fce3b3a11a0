"""What a workbook's number format adds to a value: zeros, a per cent sign, a currency or a unit. It never rounds."""

import locale
import operator
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from babel import UnknownLocaleError

from workflows.lib.documents.currency_signs import currencies_meant
from workflows.lib.documents.grid import TypedCell
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import clean_text

MAX_FORMAT_LENGTH = 255  # Excel's own
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|.', re.I | re.S)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[0-9]+(?:\.[0-9]+)?)\]")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne}
_PLACEHOLDERS = ("0", "#", "?")


@dataclass(frozen=True)
class _Section:
    """One of a format's parts between semicolons. `code` has a code's placeholders, and its literals in quotes."""

    condition: tuple[str, Decimal] | None = None
    places: int = 0
    is_percent: bool = False
    unit: str = ""
    code: tuple[str, ...] = ()


def formatted(number: str, number_format: str) -> str:
    """A number in plain digits as its format has it: 249.90, 19%, 12.50 EUR, 12 kg, or a code such as 02134-1234."""
    sections = _parse(number_format)
    section = sections[0]
    if section.condition:
        fitting = (s for s in sections if not s.condition or _TESTS[s.condition[0]](Decimal(number), s.condition[1]))
        section = next(fitting, section)
    if section.code and number.isdigit():
        return _fill_code(number, section.code)
    whole, _, fraction = (f"{Decimal(number).scaleb(2):f}" if section.is_percent else number).partition(".")
    digits = f"{whole}.{fraction.ljust(section.places, '0')}".removesuffix(".")
    if section.is_percent or section.unit == "%":
        return TypedCell(f"{digits}%")
    return TypedCell(f"{digits} {section.unit}" if section.unit else digits)


def changes_numbers(number_format: str) -> bool:
    return any(section != _Section() for section in _parse(number_format))


@lru_cache(maxsize=1000)
def _parse(number_format: str) -> tuple[_Section, ...]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(clean_text(number_format[:MAX_FORMAT_LENGTH])):
        if token == ";":
            sections.append([])
        elif token[0] not in "_*":  # these only pad
            sections[-1].append("#" if token.lower() == "general" else token)
    return tuple(map(_parse_section, sections))


def _parse_section(tokens: list[str]) -> _Section:
    found = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
    condition = (found[1], Decimal(found[2])) if found else None
    currency = "".join(_bracketed_currency(token) for token in tokens if token.startswith("[$"))
    tokens = [token for token in tokens if not token.startswith("[")]
    spots = [at for at, token in enumerate(tokens) if token in _PLACEHOLDERS]
    if not spots or {"E", "e", "/", "@"} & set(tokens):
        return _Section(condition, unit=currency)
    before, figure, after = tokens[: spots[0]], tokens[spots[0] : spots[-1] + 1], tokens[spots[-1] + 1 :]
    prefix, suffix = (_literal(part).strip(" \u00a0()+-") for part in (before, after))
    places = figure[figure.index(".") :].count("0") if "." in figure else 0
    if "%" in tokens:
        return _Section(condition, places, is_percent=True)
    if after[:1] == [","]:  # shown in thousands, so the word after it is not the value's unit
        suffix, places = "", 0
    signs = (sign for sign in (prefix, suffix) if sign and currencies_meant(sign, NO_REGION))
    if currency := currency or next(signs, ""):
        return _Section(condition, places, unit=currency)
    between = _literal([token for token in figure if token not in _PLACEHOLDERS]).strip(" \u00a0',")
    if not {".", ","} & set(figure) and (figure.count("0") > 1 or between or prefix):
        code = (token if token in _PLACEHOLDERS else f'"{_literal([token])}"' for token in tokens)
        return _Section(condition, code=tuple(code))
    return _Section(condition, places, unit=f"{prefix} {suffix.lstrip('.,-')}".strip())


def _literal(tokens: list[str]) -> str:
    return "".join(token[1:] if token[0] == "\\" else token.strip('"') for token in tokens)


def _bracketed_currency(token: str) -> str:
    """The currency of [$€-407] or [$$-en-CA]. The locale says which dollar or krone it is."""
    sign, _, place = token[2:-1].partition("-")
    is_number = re.fullmatch("[0-9A-Fa-f]+", place)
    name = locale.windows_locale.get(int(place, 16) & 0xFFFF, "") if is_number else place.replace("-", "_")
    try:
        meant = currencies_meant(sign, Region(name)) if sign and name else ()
    except (UnknownLocaleError, ValueError):
        meant = ()
    return meant[0] if len(meant) == 1 else sign.strip()


def _fill_code(number: str, code: tuple[str, ...]) -> str:
    """Put the digits into the placeholders from the right. The first one takes all that are left."""
    first = next(at for at, token in enumerate(code) if token in _PLACEHOLDERS)
    parts = []
    for at, token in reversed(list(enumerate(code))):
        if token in _PLACEHOLDERS:
            number, digits = ("", number) if at == first else (number[:-1], number[-1:])
            parts.append(digits or "0" * (token == "0"))
        else:
            parts.append(token[1:-1])
    return "".join(reversed(parts)).strip()
