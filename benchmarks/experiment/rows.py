"""One run's result, and the files that hold them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from benchmarks.experiment.arms import ARMS, Arm
from workflows.lib.documents.export import as_csv


@dataclass(frozen=True)
class Row:
    """`failures` are failed calls of a tool. `duration` is in modelled seconds, so no clock has a part in it."""

    arm: str
    order: str
    task: str
    trouble: str
    success: int
    ended_by: str
    turns: int
    failures: int
    retries: int
    nudges: int
    handoffs: int
    stopped_by: str
    duration: float
    answer: str
    wrong_refund: int = 0
    refusals: int = 0


def of_arm(rows: Sequence[Row], arm: Arm) -> list[Row]:
    return [row for row in rows if row.arm == arm.name]


def write_files(rows: Sequence[Row], folder: Path) -> None:
    for arm in ARMS:
        table = as_csv([one.name for one in fields(Row)], map(astuple, of_arm(rows, arm)))
        (folder / f"runs_{arm.name}.csv").write_bytes(table)
