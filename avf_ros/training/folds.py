"""Validation folds that never split a group."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from avf_ros.sensing.records import Array

FOLDS = 5


@dataclass(frozen=True)
class Folds:
    of_row: Array
    """-1 for a row with no label, and for all rows where there is only one group."""
    unseen_by_streams: list[int]
    """The one fold that the streams are not tuned on; none if each holds all of some class."""

    @property
    def every(self) -> list[int]:
        return list(range(self.of_row.max() + 1))


def make_folds(labels: Array, groups: Array, seed: int) -> Folds:
    of_row = np.full(len(labels), -1)
    rows = np.flatnonzero(labels >= 0)
    count = min(FOLDS, len(np.unique(groups[rows])))
    if count < 2:
        return Folds(of_row, [])
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for fold, (_, out) in enumerate(splitter.split(rows, labels[rows], groups[rows])):
            of_row[rows[out]] = fold
    totals = np.bincount(labels[rows])
    shares = np.array(
        [np.bincount(labels[of_row == f], minlength=len(totals)) for f in range(count)]
    )
    shares = shares / totals
    # The fold nearest to its fair share of every class, among those that leave each class to learn.
    unfairness = np.where(shares.max(1) < 1, np.abs(shares - 1 / FOLDS).max(1), np.inf)
    best = int(unfairness.argmin())
    return Folds(of_row, [best] if np.isfinite(unfairness[best]) else [])
