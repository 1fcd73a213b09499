"""The map after what has been seen. docs/learning.md states the model."""

from math import ceil

import cv2
import numpy as np

from avf_ros.autonomy.map_index import MapIndex
from avf_ros.autonomy.queries import CLASSES, EXPLORE, KINDS, Query
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array

REACH_CELLS = 4  # the standard deviation of the nearby kernel
BIN_CELLS = 2  # sites within one bin count as one nearby
BLOCK_CELLS = 16  # and within one block, as one for similar terrain
TERRAIN_PRIOR = 2.0  # in blocks
NEARBY_PRIOR = 1.0  # in bins
OWN_WEIGHT = 3.0  # of a cell's own answers, in bins
BLOCK_PRIOR = 3.0  # in sites
LEAST_ODDS = 0.05  # no class is ruled out before a frame is weighed
SETTLING_ROUNDS = 3
HOPE = 2.0  # utility for unseen terrain, for each unit of shortfall
KEPT_SHARE = 0.1  # of the prior, so that no class is ever ruled out
SEEN_WEIGHT = 0.5  # ground with no prior needs this much evidence to get a class


class Belief:
    """`seen` holds, for each site, the direct class probabilities and then those of the kinds."""

    def __init__(self, index: MapIndex, x_m: Array, y_m: Array, seen: Array) -> None:
        self.index = index
        cells = index.cells
        rows, columns, inside = cells.cells(x_m, y_m)
        kept = inside & (cells.values[rows, columns] >= 0)
        self._cells, self._seen = np.array([rows[kept], columns[kept]]), seen[kept]
        self._sites = cells.values[tuple(self._cells)]
        self._names = [name for name in (CLASSES, KINDS) if name in index.tables]
        self._features = np.hstack([index.rows(name, self._sites) for name in self._names])
        self._block_of, self._block_shares = self._squares(BLOCK_CELLS)
        weighted = self._features.T * self._block_shares
        precision = weighted @ self._features + TERRAIN_PRIOR * np.eye(len(weighted))
        self._gain = np.linalg.solve(precision, weighted).astype(np.float32)
        self._classes = self._settled_classes()
        self._near = np.empty(0, np.intp)
        self._evidence = np.zeros(len(index.usable), np.float32)
        if len(self._sites):
            self._find_near()
        self.known = index.usable | (self._evidence >= SEEN_WEIGHT)
        """The rows that have a class."""

    def _squares(self, side: int) -> tuple[Array, Array]:
        """Each site's square of cells, and its share among the sites there."""
        keys = np.ravel_multi_index(tuple(self._cells // side), self.index.cells.values.shape)
        _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return which, 1 / counts[which]

    def _settled_classes(self) -> Array:
        """Each site's class, by expectation-maximisation: its frames, times its block's odds."""
        prior = self.index.rows(CLASSES, self._sites)
        classes = direct = self._seen[:, : prior.shape[1]]
        others = np.bincount(self._block_of)[self._block_of, None] - 1
        for _ in range(SETTLING_ROUNDS if len(prior) else 0):
            expected = prior + self._features @ (self._gain @ (classes - prior))
            residuals = classes - expected
            totals = np.transpose([np.bincount(self._block_of, column) for column in residuals.T])
            expected += (totals[self._block_of] - residuals) / (others + BLOCK_PRIOR)
            classes = direct * expected.clip(LEAST_ODDS)
            classes /= classes.sum(1, keepdims=True).clip(1e-9)
        return classes

    def _on_like_terrain(self, by_site: Array) -> Array:
        """[rows, n]: the regression of the sites' [sites, n] on the terrain."""
        weights = np.split(self._gain @ by_site, [self.index.tables[CLASSES].shape[1]])
        return self.index.times(dict(zip(self._names, weights, strict=False)))

    def _unfamiliar(self) -> Array:
        """From 1, where no terrain like a row's has been seen, to 0."""
        everywhere = np.ones((len(self._sites), 1), np.float32)
        return (1 - self._on_like_terrain(everywhere)[:, 0]).clip(0, 1)

    def _find_near(self) -> None:
        margin = 3 * REACH_CELLS
        self._corner = (self._cells.min(1) - margin) // BIN_CELLS * BIN_CELLS
        self._bins = tuple((self._cells.max(1) + margin - self._corner) // BIN_CELLS + 1)
        self._weights = self._squares(BIN_CELLS)[1]
        (top, left), (rows, columns) = self._corner, np.multiply(self._bins, BIN_CELLS)
        around = self.index.cells.window(top, left, rows, columns, -1).values.ravel()
        evidence = self._smoothed(self._weights)
        self._places = np.flatnonzero((evidence > 0.02) & (around >= 0))
        self._near = around[self._places]
        self._evidence[self._near] = evidence[self._places]
        self._evidence[self._sites] += OWN_WEIGHT

    def _smoothed(self, by_site: Array) -> Array:
        """The kernel's sum over the sites, for each cell around them."""
        bins = np.ravel_multi_index(
            tuple((self._cells - self._corner[:, None]) // BIN_CELLS), self._bins
        )
        sums = np.bincount(bins, by_site, np.prod(self._bins)).reshape(self._bins).astype("f")
        kernel = cv2.getGaussianKernel(6 * REACH_CELLS // BIN_CELLS + 1, REACH_CELLS / BIN_CELLS)
        kernel = kernel / kernel.max()
        sums = cv2.sepFilter2D(sums, -1, kernel, kernel, borderType=cv2.BORDER_CONSTANT)
        return cv2.resize(sums, None, fx=BIN_CELLS, fy=BIN_CELLS).ravel()

    def _updated(self, prior: Array, seen: Array, low: float, high: float) -> Array:
        """[rows, n] from the prior's [rows, n], and the sites' [sites, n]."""
        if not len(self._sites):
            return prior.copy()
        usable, sites, near = self.index.usable, self._sites, self._near
        values = self._on_like_terrain(seen - prior[sites])
        values += prior
        np.clip(values, low, high, out=values)
        values[np.flatnonzero(~usable)] = 0
        # Ground with no prior takes the answers nearby as they are.
        total = (self._evidence[near] + NEARBY_PRIOR * usable[near])[:, None]
        residuals = seen - values[sites]
        shifts = self._nearby(residuals * usable[sites, None])
        if not usable[near].all():
            shifts = np.where(usable[near, None], shifts, self._nearby(seen))
        values[near] += shifts / total
        own = OWN_WEIGHT / (self._evidence[sites] + NEARBY_PRIOR * usable[sites])
        values[sites] += own[:, None] * residuals
        values[near] = values[near].clip(low, high)
        return values

    def _nearby(self, by_site: Array) -> Array:
        return np.column_stack([self._smoothed(v * self._weights)[self._places] for v in by_site.T])

    def _probabilities(self) -> Array:
        return self._updated(self.index.tables[CLASSES], self._classes, 0, 1)

    def probabilities(self) -> Grid:
        """Float32 [rows, columns, classes]; NaN where the class is unknown."""
        values = np.maximum(self._probabilities(), KEPT_SHARE * self.index.tables[CLASSES])
        values /= np.where(self.known, values.sum(1).clip(1e-9), np.nan)[:, None]
        return self.index.spread(values)

    def habitat(self) -> Grid:
        """The int8 index of the most probable class; -1 where unknown."""
        best = self._probabilities().argmax(1).astype(np.int8)
        return self.index.spread(np.where(self.known, best, np.int8(-1)), -1)

    def expected(self, query: Query) -> Array:
        """Each row's utility, whether or not it has been seen; NaN where it has none."""
        if query.table == EXPLORE.table:
            return self._uncertainty()
        prior = self.index.times({query.table: query.vector})
        if query.table not in (CLASSES, KINDS):
            return np.where(self.index.usable, prior, np.float32("nan"))
        seen = self._classes if query.table == CLASSES else self._seen[:, self._classes.shape[1] :]
        seen, low, high = (seen * query.vector).sum(1), query.vector.min(), query.vector.max()
        values = self._updated(prior[:, None], seen[:, None], low, high)[:, 0]
        hope = self._hope(prior - low, seen - low, high - low)
        return np.where(self.known, np.minimum(values + hope, high), np.float32("nan"))

    def _hope(self, prior: Array, seen: Array, span: float) -> Array | float:
        """What was not found where the prior promised it may be on terrain that is still unseen."""
        promised = prior[self._sites].clip(0) * self.index.usable[self._sites]
        weights = promised * self._block_shares
        shortfall = weights @ (promised - seen) / (weights @ promised + span**2 + 1e-9)
        if shortfall <= 0:
            return 0.0
        plausible = np.sqrt(prior.clip(0) * span) * self.index.usable
        return np.float32(HOPE * shortfall) * plausible * self._unfamiliar() * self._unvisited()

    def _unvisited(self) -> Array:
        """From 1, where nothing nearby has been seen, towards 0."""
        return NEARBY_PRIOR / (NEARBY_PRIOR + self._evidence)

    def _uncertainty(self) -> Array:
        """From 0 to 1: the classes' entropy, times the share of the variance that is left."""
        doubt = _entropy(self._probabilities())
        doubt *= (1 + self._unfamiliar()) / 2
        doubt[~self.index.usable] = 1
        return doubt * self._unvisited()

    def seen_rows(self, swath_m: float) -> Array:
        """Those within half a swath of a site."""
        cells = self.index.cells
        if not (reach := ceil(swath_m / 2 / cells.resolution_m - 0.5)) > 0:
            return self._sites
        mask = np.zeros(cells.values.shape, np.uint8)
        mask[tuple(self._cells)] = 1
        seen = cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2))
        return cells.values[(seen > 0) & (cells.values >= 0)]


def _entropy(odds: Array) -> Array:
    """Of each row, from 0 to 1. A column at a time, which takes little memory."""
    total, terms = np.zeros((2, len(odds)), np.float32)
    for column in odds.T:
        share = column.clip(1e-6)
        total += share
        terms += share * np.log(share)
    return (np.log(total) - terms / total) / np.float32(np.log(odds.shape[1]))
