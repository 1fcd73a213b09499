"""Habitat answers as CSV."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from avf_ros.sensing.records import Observation


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(
            [f"'{cell}" if _is_formula(cell) else cell for cell in row] for row in rows
        )


def _is_formula(cell: object) -> bool:
    return isinstance(cell, str) and cell.startswith(("=", "+", "-", "@"))


def _answer_header(classes: Sequence[str]) -> list[str]:
    return ["label", "unknown", *(f"p_{name}" for name in classes), "sensors", "component"]


def _answer_cells(answer: Observation) -> list[object]:
    probabilities = (round(float(p), 6) for p in answer.probabilities)
    sensors = " ".join(answer.sensors)
    return [answer.label, int(answer.unknown), *probabilities, sensors, answer.component]


def write_predictions(path: Path, classes: Sequence[str], answers: Iterable[Observation]) -> None:
    write_csv(path, _answer_header(classes), map(_answer_cells, answers))


def write_observations(path: Path, classes: Sequence[str], answers: Iterable[Observation]) -> None:
    def cells(answer: Observation) -> list[object]:
        at = answer.position
        place = (round(at.x_m, 3), round(at.y_m, 3)) if at else ("", "")
        return [answer.stamp_ns, *place, *_answer_cells(answer)]

    write_csv(path, ["stamp_ns", "x", "y", *_answer_header(classes)], map(cells, answers))
