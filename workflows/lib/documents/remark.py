from typing import NamedTuple


class Remark(NamedTuple):
    """A sentence on how a file was read. An omission names a part of the file that was not passed on."""

    text: str
    is_omission: bool = False
