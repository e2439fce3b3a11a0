"""What a sheet's columns hold."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ColumnKind:
    """Money with no `currency` names one in each cell, as in "12.50 EUR"."""

    name: Literal["text", "number", "date", "money"] = "text"
    currency: str = ""
