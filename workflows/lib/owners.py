"""Telling whose a record is."""


class OwnerCell(str):
    """Text that says whose a record is. It is matched to the letter: "aB7" and "Ab7" may be two customers."""

    def matches(self, cell: str) -> bool:
        """Whether the cell names this owner. Only in an email address are A to Z the same in either case."""
        own, other = (text.strip().encode() for text in (self, cell))
        return bool(own) and (own.lower() == other.lower() if b"@" in own else own == other)
