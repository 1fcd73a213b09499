"""What the rows are to be called, and how they are split for validation."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from avf_ros.files.rasters import Raster
from avf_ros.files.survey_groups import pair_within_class, row_groups
from avf_ros.files.survey_rows import SurveyTable
from avf_ros.models.manifest import MAX_CLASSES, cluster_name
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal
from avf_ros.training.folds import Folds, make_folds
from avf_ros.training.settings import Settings

MIN_ROWS_PER_CLASS = 5


@dataclass(frozen=True)
class Labels:
    classes: tuple[str, ...]
    of_row: Array
    """An index into `classes`, or -1."""
    groups: Array
    grouped_by: str
    folds: Folds
    counts: Array
    """The rows of each class, before any were paired."""


def split_and_pair(
    table: SurveyTable, raster: Raster | None, settings: Settings
) -> tuple[SurveyTable, Labels]:
    """The table with its separate photos and sounds paired inside each fold, and its labels."""
    counts = Counter(row.label for row in table.rows if row.label)
    if len(counts) == 1 or len(counts) > MAX_CLASSES:
        raise Refusal(f"its labels name {len(counts)} classes; use 2 to {MAX_CLASSES}, or none")
    for name, count in counts.items():
        if count < MIN_ROWS_PER_CLASS:
            raise Refusal(
                f"the class {name!r} has only {count} of the {MIN_ROWS_PER_CLASS} rows needed; "
                "check its spelling, merge it with another, or label more"
            )
    index = {name: number for number, name in enumerate(sorted(counts))}
    of_row = np.array([index.get(row.label, -1) for row in table.rows])
    groups, grouped_by = row_groups(table, raster)
    folds = make_folds(of_row, groups, settings.seed, np.array([not r.image for r in table.rows]))
    rng = np.random.default_rng(settings.seed)
    table, rows = pair_within_class(table, folds.of_row, settings.pairs, rng)
    totals = np.bincount(of_row[of_row >= 0])
    labels = Labels(tuple(index), of_row[rows], groups[rows], grouped_by, folds.take(rows), totals)
    return table, labels


def from_clusters(unlabelled: Labels, components: Array, seed: int) -> Labels:
    """With no labels at all, the MixRBM's components are the classes."""
    counts = np.bincount(components[components >= 0])
    kept = np.flatnonzero(counts >= MIN_ROWS_PER_CLASS)
    if len(kept) < 2:
        raise Refusal("its rows are too few or too alike to cluster; add rows, or labels")
    of_row = np.where(np.isin(components, kept), np.searchsorted(kept, components), -1)
    return replace(
        unlabelled,
        classes=tuple(map(cluster_name, kept.tolist())),
        of_row=of_row,
        folds=make_folds(of_row, unlabelled.groups, seed),
        counts=counts[kept],
    )
