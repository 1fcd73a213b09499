"""A survey, from a table or from folders: one row for each observation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import nan
from pathlib import Path

MAX_ROWS = 200_000


@dataclass(frozen=True)
class Row:
    """Absent numbers are NaN, and absent text is empty."""

    line: int
    image: Path | None = None
    audio: Path | None = None
    latitude: float = nan
    longitude: float = nan
    x: float = nan
    y: float = nan
    label: str = ""
    group: str = ""


@dataclass(frozen=True)
class SurveyTable:
    path: Path
    rows: Sequence[Row]

    def place_of(self, row: Row) -> str:
        return f"{self.path}, line {row.line}" if self.path.is_file() else str(self.path)

    def lines_of(self, rows: Iterable[Row]) -> str:
        """As in `lines 2, 7-9`."""
        lines = sorted({row.line for row in rows})
        runs = (list(run) for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]))
        spans = (f"{run[0][1]}-{run[-1][1]}" if run[1:] else str(run[0][1]) for run in runs)
        return f"line{'s' * (len(lines) > 1)} {', '.join(spans)}"
