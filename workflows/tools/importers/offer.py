import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from accounts.refusal import Refused
from workflows.graph.file import HttpAction, McpAction
from workflows.lib.effort import Effort
from workflows.lib.values import Json, as_text, in_words

SECONDS = 10
MOST_OFFERED = 30_000_000  # characters


@dataclass(frozen=True)
class Offer:
    """A tool that the builder can tick. `note` says what it lacks, or why it is not usable."""

    tool: HttpAction | McpAction
    about: str
    note: str = ""
    is_usable: bool = True

    def as_json(self) -> Json:
        return vars(self) | {"tool": self.tool.model_dump(mode="json", exclude_none=True)}


def reading_effort() -> Effort:
    return Effort(SECONDS, Refused(f"These tools take more than {SECONDS} seconds to read. Ask for a shorter list."))


def gathered(offers: Iterable[Offer], effort: Effort) -> list[Offer]:
    """A small file can describe one large input, and refer to it from every tool."""
    found, size = [], 0
    for offer in offers:
        effort.check()
        if (size := size + len(as_text(offer.tool.parameters))) > MOST_OFFERED:
            raise Refused(f"These tools' inputs unfold to over {MOST_OFFERED:,} characters. Ask for a shorter list.")
        found.append(offer)
    return found


def tool_name(words: str, taken: set[str]) -> str:
    """A name that model providers accept. It is added to `taken`."""
    plain = in_words(unicodedata.normalize("NFKD", words[:200])).encode("ascii", "ignore").decode()
    name = base = re.sub(r"[^a-z0-9]+", "_", plain.lower())[:58].strip("_") or "tool"
    number = 1
    while name in taken:
        number += 1
        name = f"{base}_{number}"
    taken.add(name)
    return name
