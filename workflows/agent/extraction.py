"""All that Extract found in one answer: its values, its list, what is wrong with them, and where each stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from workflows.agent.extracted import Finding, ValueReader, Wanted
from workflows.engine.active import BlockFailure
from workflows.lib.grounding.source_text import Span
from workflows.lib.values import Json
from workflows.llm.structured import BadAnswer

LIST_OUTPUT = "items"
MAX_FAULTS_NAMED = 8
MAX_PLACES_COMPARED = 20


@dataclass(frozen=True)
class Extraction:
    """`items` is None if no list was asked for."""

    reader: ValueReader
    findings: list[Finding]
    items: list[list[Finding]] | None

    @classmethod
    def read(
        cls,
        reader: ValueReader,
        fields: Sequence[Wanted],
        found: Json,
        item_fields: Sequence[Wanted],
        items: list[Json] | None,
    ) -> "Extraction":
        def read_one(field: Wanted, given: Json) -> Finding:
            if field.required and field.key not in given:
                return Finding(field, fault=BadAnswer(f"It leaves out “{field.key}”."))
            return reader.read(field, given.get(field.key))

        listed = None if items is None else [[read_one(field, item) for field in item_fields] for item in items]
        return cls(reader, [read_one(field, found) for field in fields], listed)

    def raise_faults(self) -> None:
        """Raises BadAnswer for what the model can mend, and after that BlockFailure for what is unclear or missing."""
        for kind in (BadAnswer, BlockFailure):
            faults = [f"{where}{found.fault}" for where, found in self._all() if isinstance(found.fault, kind)]
            if faults:
                rest = len(faults) - MAX_FAULTS_NAMED
                raise kind(" ".join(faults[:MAX_FAULTS_NAMED]) + (f" And {rest:,} more." if rest > 0 else ""))
        absent = (
            f"“{found.field.name}”{where and f' of {where.lower()}'.removesuffix(': ')}"
            for where, found in self._all()
            if found.field.required and found.value == ""
        )
        if names := " or ".join(islice(absent, MAX_FAULTS_NAMED)):
            raise BlockFailure(f"The model did not find {names} in the text.")

    def values(self, list_key: str = LIST_OUTPUT) -> Json:
        items = [{found.field.key: found.value for found in item} for item in self.items or ()]
        values = {found.field.key: found.value for found in self.findings}
        return values if self.items is None else values | {list_key: items}

    def sources(self, list_key: str = LIST_OUTPUT) -> Json:
        """Where each value stands, as a sentence, in the shape of `values`. An empty value has none."""
        sources, items, after = self._sources_of(self.findings, None), [], -1
        for item in self.items or ():
            # An item is where its rarest value stands. Of like items, each takes the next such place.
            places = [found.spans for found in item if found.spans]
            fewest = min(places, key=len) if places else ()
            rarest = sorted(fewest)
            anchor = next((span for span in rarest if span.start > after), rarest[0] if rarest else None)
            after = anchor.start if anchor else after
            items.append(self._sources_of(item, anchor))
        return sources | {list_key: items} if any(items) else sources

    def _all(self) -> Iterator[tuple[str, Finding]]:
        yield from (("", found) for found in self.findings)
        for number, item in enumerate(self.items or (), 1):
            yield from ((f"Item {number}: ", found) for found in item)

    def _sources_of(self, findings: list[Finding], anchor: Span | None) -> Json:
        return {found.field.key: text for found in findings if (text := self._source_of(found, anchor))}

    def _source_of(self, found: Finding, anchor: Span | None) -> str:
        """Of several places, it is the one in or nearest to the item's line, or else one beside the value's name."""
        source, name = self.reader.source, found.field.name.casefold()
        if not found.spans:
            if found.value == "" or found.field.kind in ("yes_no", "choice"):
                return ""
            return "Read from the picture" if self.reader.saw_pictures else "Not in the text in these words"
        if anchor:
            span = min(found.spans, key=lambda span: source.distance(anchor, span))
        else:
            first = sorted(found.spans)[:MAX_PLACES_COMPARED]
            span = next((span for span in first if name in source.quote(span).casefold()), first[0])
        return f"{source.place_of(span)}: “{source.quote(span)}”"
