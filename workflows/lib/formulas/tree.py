"""A formula, once it is parsed."""

from dataclasses import dataclass
from fractions import Fraction

from workflows.lib.formulas.functions import Function


@dataclass(frozen=True)
class Constant:
    value: Fraction | str | bool


@dataclass(frozen=True)
class Inserted:
    """A value from an earlier block."""

    path: str


@dataclass(frozen=True)
class Earlier:
    """The result of an earlier row of the same block."""

    name: str


@dataclass(frozen=True)
class Applied:
    function: Function
    values: tuple["Node", ...]
    depth: int


Node = Constant | Inserted | Earlier | Applied
