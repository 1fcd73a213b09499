"""How good some class probabilities are, with intervals that allow for rows of a group being alike.

Every score is a function of sums over groups, so a resample of the groups is one weighted sum.
"""

from typing import Any

import numpy as np

from avf_ros.sensing.records import Array

BINS = 10
RESAMPLES = 2000
MAX_GROUPS = 200  # more are pooled, which keeps them independent
Z_95 = 1.959964


def score(probabilities: Array, labels: Array, groups: Array) -> dict[str, Any]:
    """For [rows, classes] probabilities. Each score is a value with a 95% interval."""
    rows, classes = probabilities.shape
    groups = np.unique(groups, return_inverse=True)[1]
    group_count = int(groups.max()) + 1
    groups = (groups if group_count > 1 else np.arange(rows)) % MAX_GROUPS
    count = int(groups.max()) + 1
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count), drawn])

    def totals(columns: Array, width: int, values: Array | None = None) -> Array:
        """[1 + RESAMPLES, width]: the table itself, then each resample."""
        sums = np.bincount(groups * width + columns, values, count * width)
        return weights @ sums.reshape(count, width)

    answers, confidence = probabilities.argmax(1), probabilities.max(1)
    right, bins = answers == labels, np.minimum(confidence * BINS, BINS - 1).astype(int)
    met, found = totals(labels, classes), totals(labels, classes, right)
    binned, claimed, earned = (totals(bins, BINS, values) for values in (None, confidence, right))
    sizes = met.sum(1)
    confusion = np.bincount(labels * classes + answers, minlength=classes**2)
    return {
        "rows": rows,
        "groups": group_count,
        "accuracy": _interval(found.sum(1) / sizes, _wilson(int(right.sum()), rows)),
        "balanced_accuracy": _interval((found / met.clip(min=1)).sum(1) / (met > 0).sum(1)),
        "auroc": _interval(_auroc(probabilities, labels, groups, weights)),
        "calibration_error": _interval(np.abs(claimed - earned).sum(1) / sizes),
        "mean_confidence": round(float(confidence.mean()), 4),
        "reliability": [
            {"rows": int(size), "confidence": round(c / size, 4), "accuracy": round(e / size, 4)}
            for size, c, e in np.array([binned[0], claimed[0], earned[0]]).T.tolist()
            if size
        ],
        "confusion": confusion.reshape(classes, classes).tolist(),
    }


def _auroc(probabilities: Array, labels: Array, groups: Array, weights: Array) -> Array:
    """Micro-averaged: how often a true class's probability beats a false one's, of any rows."""
    is_true = labels[:, None] == np.arange(probabilities.shape[1])
    order = probabilities[is_true].argsort()
    true, owners, count = probabilities[is_true][order], groups[order], weights.shape[1]
    wins = np.empty((count, count))
    for group in range(count):
        false = np.sort(probabilities[groups == group][~is_true[groups == group]])
        beaten = (false.searchsorted(true, "left") + false.searchsorted(true, "right")) / 2
        wins[group] = np.bincount(owners, beaten, count)
    pairs = (weights @ np.bincount(groups)) ** 2 * (probabilities.shape[1] - 1)
    return (weights @ wins * weights).sum(1) / pairs


def _wilson(right: int, rows: int) -> tuple[float, float]:
    """Resampling alone would give a flawless table an interval of no width."""
    middle, spread = right + Z_95**2 / 2, Z_95 * (right * (1 - right / rows) + Z_95**2 / 4) ** 0.5
    return (middle - spread) / (rows + Z_95**2), (middle + spread) / (rows + Z_95**2)


def _interval(values: Array, at_least: tuple[float, ...] = ()) -> dict[str, float]:
    ends = [values[0], *np.percentile(values[1:], [2.5, 97.5]), *at_least]
    found = {"value": values[0], "low": min(ends), "high": max(ends)}
    return {name: round(float(value), 4) for name, value in found.items()}
