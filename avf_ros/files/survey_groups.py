"""Which rows of a survey table are too alike to test on each other, and which may be paired."""

from dataclasses import replace
from math import isfinite

import numpy as np

from avf_ros.files.rasters import Raster
from avf_ros.files.survey_positions import row_places
from avf_ros.files.survey_rows import SurveyTable
from avf_ros.sensing.records import Array
from avf_ros.sensing.terrain import PATCH_CELLS

NEAR_WITHOUT_GRID_M = 25.0
BLOCK_SIDES = 4  # a validation block's side, in units of the distance that counts as near


def near_m(raster: Raster | None) -> float:
    """Rows that are nearer than this share part of their patch."""
    return (PATCH_CELLS - 1) * raster.depth.resolution_m if raster else NEAR_WITHOUT_GRID_M


def row_groups(table: SurveyTable, raster: Raster | None) -> tuple[Array, str]:
    """A number for each row's group; failing that its block of seabed, then its file.

    Also returns which of the three most rows are grouped by.
    """
    blocks = np.floor(row_places(table, raster) / (BLOCK_SIDES * near_m(raster)))
    keys = []
    for row, block in zip(table.rows, blocks.tolist(), strict=True):
        if row.group:
            keys.append(("group", row.group))
        elif isfinite(sum(block)):
            keys.append(("spatial block", str(block)))
        else:
            keys.append(("file", str(row.audio or row.image)))
    kinds, counts = np.unique([kind for kind, _ in keys], return_counts=True)
    numbers = np.unique([" ".join(key) for key in keys], return_inverse=True)[1]
    return numbers, str(kinds[counts.argmax()])


def pair_within_class(
    table: SurveyTable, parts: Array, count: int, rng: np.random.Generator
) -> tuple[SurveyTable, Array]:
    """Bold's random matching: each labelled photo with no sound gets up to `count` of them.

    They come from rows of its class and its part that have no photo, so the table is split first.
    Returns the longer table, and the index of the row that each of its rows came from.
    """
    spare: dict[tuple[str, int], list[int]] = {}
    for number, row in enumerate(table.rows):
        if row.label and row.audio and not row.image:
            spare.setdefault((row.label, parts[number]), []).append(number)
    rows, sources = [], []
    for number, row in enumerate(table.rows):
        offered = spare.get((row.label, parts[number]), []) if row.image and not row.audio else []
        drawn = rng.permutation(offered)[:count].tolist()
        copies = [replace(row, audio=table.rows[other].audio) for other in drawn] or [row]
        rows += copies
        sources += [number] * len(copies)
    return replace(table, rows=rows), np.array(sources)
