"""Habitat answers as CSV."""

import csv
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from avf_ros.files.survey_rows import SurveyTable
from avf_ros.sensing.records import Observation, Position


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
    return [
        "label",
        "unknown",
        *(f"p_{name}" for name in classes),
        "sensors",
        "component",
        "novelty",
    ]


def _answer_cells(answer: Observation) -> list[object]:
    probabilities = (round(float(p), 6) for p in answer.probabilities)
    sensors = " ".join(answer.sensors)
    return [
        answer.label,
        int(answer.unknown),
        *probabilities,
        sensors,
        answer.component,
        round(answer.novelty, 3),
    ]


def write_predictions(
    path: Path, classes: Sequence[str], answers: Iterable[Observation], table: SurveyTable
) -> None:
    """Each answer is followed by its row's files, as folders have no other order to go by."""
    home = table.path if table.path.is_dir() else table.path.parent
    files = (
        [os.path.relpath(f, home) if f else "" for f in (r.image, r.audio)] for r in table.rows
    )
    rows = ([*_answer_cells(answer), *two] for answer, two in zip(answers, files, strict=True))
    write_csv(path, [*_answer_header(classes), "image", "audio"], rows)


def write_observations(
    path: Path,
    classes: Sequence[str],
    answers: Iterable[Observation],
    degrees: Callable[[Position], tuple[float, float] | None] = lambda _: None,
) -> None:
    def cells(answer: Observation) -> list[object]:
        at = answer.position
        place = (round(at.x_m, 3), round(at.y_m, 3)) if at else ("", "")
        angles = degrees(at) if at else None
        on_earth = (round(angles[0], 8), round(angles[1], 8)) if angles else ("", "")
        return [
            answer.stamp_ns,
            *place,
            *_answer_cells(answer),
            *on_earth,
            at.frame_id if at else "",
        ]

    header = ["stamp_ns", "x", "y", *_answer_header(classes), "latitude", "longitude", "frame"]
    write_csv(path, header, map(cells, answers))
