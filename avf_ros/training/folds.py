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
    held_out: Array
    """The rows of the one fold that no network is tuned on; none if each holds all of a class."""

    def take(self, rows: Array) -> "Folds":
        return Folds(self.of_row[rows], self.held_out[rows])


def make_folds(labels: Array, groups: Array, seed: int, kinds: Array | int = 0) -> Folds:
    """Each class is spread over the folds, and so is each of two `kinds` of row within it."""
    of_row = np.full(len(labels), -1)
    rows = np.flatnonzero(labels >= 0)
    strata = (2 * labels + kinds)[rows]
    count = min(FOLDS, len(np.unique(groups[rows])), np.bincount(strata).max(initial=0))
    if count < 2:
        return Folds(of_row, of_row >= 0)
    splitter = StratifiedGroupKFold(int(count), shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for fold, (_, out) in enumerate(splitter.split(rows, strata, groups[rows])):
            of_row[rows[out]] = fold
    totals = np.bincount(labels[rows])
    shares = np.array(
        [np.bincount(labels[of_row == f], minlength=len(totals)) for f in range(count)]
    )
    shares = shares / totals
    # The fold nearest to its fair share of every class, among those that leave each class to learn.
    unfairness = np.where(shares.max(1) < 1, np.abs(shares - 1 / FOLDS).max(1), np.inf)
    return Folds(of_row, (of_row == unfairness.argmin()) & np.isfinite(unfairness.min()))


def testable(labels: Array, folds: Array) -> Array:
    """The rows whose class is still met when their fold is held out."""
    rows = np.zeros(len(labels), bool)
    for fold in np.unique(folds):
        rest = labels[folds != fold]
        if len(np.unique(rest)) > 1:
            rows |= (folds == fold) & np.isin(labels, rest)
    return rows
