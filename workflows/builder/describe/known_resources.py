"""What a draft may name: the things that exist, and the addresses that the builder gave. Nothing else is kept."""

import re
from dataclasses import dataclass
from functools import cached_property

from workflows.lib.values import key_of
from workflows.models import Table
from workflows.resources.sources import SOURCES

ADDRESS_SETTINGS = ("url", "to")
_ADDRESS = re.compile(r"(?:https?://|www\.)[^\s\"'<>“”]+|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.IGNORECASE)


@dataclass(frozen=True)
class KnownResources:
    description: str
    sources: dict[str, dict[str, str]]  # a source → each value → its label
    columns: dict[str, list[str]]

    def find_choice(self, source: str, name: str) -> str:
        """The source's choice with this name, or "". Never a near miss: "Orders 2029" is not "Orders 2030"."""
        choices = self.sources.get(source, {})
        same = (value for value, label in choices.items() if key_of(name) in (key_of(value), key_of(label)))
        return name if name in choices else next(same, "") if key_of(name) else ""

    def find_column(self, table: str, wanted: str) -> str:
        """Find the table's own spelling of a column. One that is not there stays, so that the checks name it."""
        names = self.columns.get(table, [])
        return wanted if wanted in names else next((name for name in names if key_of(name) == key_of(wanted)), wanted)

    def without_invented_addresses(self, text: str, *, is_prose: bool) -> str:
        if is_prose:
            return _ADDRESS.sub(lambda found: found[0] if self.was_given(found[0]) else "(address to fill in)", text)
        return text if all(map(self.was_given, _ADDRESS.findall(text))) else ""

    def was_given(self, address: str) -> bool:
        """Whether the description has this address, up to any query or placeholder. One in the host never counts."""
        stem, gap, _ = address.partition("{")
        is_within_host = bool(gap) and stem.count("/") < 3 and "?" not in stem
        return not is_within_host and _address_stem(address) in self._described_addresses

    @cached_property
    def _described_addresses(self) -> set[str]:
        return {_address_stem(address) for address in _ADDRESS.findall(self.description)}


def load_known_resources(description: str) -> KnownResources:
    return KnownResources(
        description,
        {name: {str(value): label for value, label in source.choices()} for name, source in SOURCES.items()},
        {table.name: [column["name"] for column in table.columns] for table in Table.objects.order_by("name")},
    )


def _address_stem(address: str) -> str:
    """An address without the values that are filled in, and without the full stop of a sentence."""
    return re.split(r"[?{]", address.strip())[0].rstrip("/.,;:!)").casefold()
