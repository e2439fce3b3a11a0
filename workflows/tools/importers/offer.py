"""The tools that an importer offers for the builder to tick, their names, and limits on reading them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from accounts.refusal import Refused
from workflows.graph.file import HttpAction, McpAction
from workflows.lib.cpu_budget import CpuBudget
from workflows.lib.values import Json, as_text, in_words

MAX_READ_SECONDS = 10
MAX_TOTAL_SCHEMA_LENGTH = 30_000_000  # characters


@dataclass(frozen=True)
class Offer:
    """A tool that the builder can tick. `note` says what it lacks, or why it is not usable."""

    tool: HttpAction | McpAction
    about: str
    note: str = ""
    is_usable: bool = True

    def as_json(self) -> Json:
        return vars(self) | {"tool": self.tool.model_dump(mode="json", exclude_none=True)}


def import_time_limit() -> CpuBudget:
    refusal = Refused(f"These tools take more than {MAX_READ_SECONDS} seconds to read. Ask for a shorter list.")
    return CpuBudget(MAX_READ_SECONDS, refusal)


def collect_offers(offers: Iterable[Offer], effort: CpuBudget) -> list[Offer]:
    """List offers within limits of time and size: a small file can refer to one large input from every tool."""
    found, size = [], 0
    for offer in offers:
        effort.check()
        if (size := size + len(as_text(offer.tool.parameters))) > MAX_TOTAL_SCHEMA_LENGTH:
            raise Refused(
                f"These tools' inputs unfold to over {MAX_TOTAL_SCHEMA_LENGTH:,} characters. Ask for a shorter list."
            )
        found.append(offer)
    return found


def unique_tool_name(words: str, taken: set[str]) -> str:
    """Make a name that model providers accept and that is not in `taken`, to which it is added."""
    plain = in_words(unicodedata.normalize("NFKD", words[:200])).encode("ascii", "ignore").decode()
    name = base = re.sub(r"[^a-z0-9]+", "_", plain.lower())[:58].strip("_") or "tool"
    number = 1
    while name in taken:
        number += 1
        name = f"{base}_{number}"
    taken.add(name)
    return name
