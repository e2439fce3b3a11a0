"""The workspace's language and region: it settles what its staff type, and how values are written for its readers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from babel import Locale
from babel.core import get_global
from babel.numbers import get_decimal_symbol, get_territory_currencies

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
# Windows' Latin code page, where it is not the Western one. No detector tells them apart on a short text.
_CODE_PAGES = {
    "cp1250": ("bs", "cs", "hr", "hu", "pl", "ro", "sk", "sl", "sq", "sr"),
    "cp1254": ("az", "tr"),
    "cp1257": ("et", "lt", "lv"),
    "cp1258": ("vi",),
}


@dataclass(frozen=True)
class Region:
    """`name` is a CLDR locale such as de_DE. With none, nothing is settled, and values are written as in English."""

    name: str = ""

    @cached_property
    def locale(self) -> Locale:
        return Locale.parse(self.name or "en")

    @cached_property
    def decimal_mark(self) -> DecimalMark | None:
        if not self.name:
            return None
        return "," if get_decimal_symbol(self.locale) == "," else "."

    @cached_property
    def date_order(self) -> DateOrder | None:
        """Whether the day or the month comes first. None where the year does, which says nothing of 03/04/2030."""
        pattern = self.locale.date_formats["short"].pattern
        if not self.name or pattern.index("y") < min(pattern.index("d"), pattern.index("M")):
            return None
        return "dmy" if pattern.index("d") < pattern.index("M") else "mdy"

    @cached_property
    def currency(self) -> str:
        """The ISO code of its money, or "". It says which dollar "$" is, and never what a bare number is in."""
        territory = self.locale.territory if self.name else None
        is_known = territory in get_global("territory_currencies")
        return next(iter(get_territory_currencies(territory)), "") if territory and is_known else ""

    @property
    def latin_code_page(self) -> str:
        return next((page for page, languages in _CODE_PAGES.items() if self.locale.language in languages), "cp1252")


NO_REGION = Region()
