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
SEEN_WEIGHT = 0.5  # ground with no prior needs this much evidence to get a class


class Belief:
    """`seen` holds, for each site, the class probabilities and then those of the kinds."""

    def __init__(self, index: MapIndex, x_m: Array, y_m: Array, seen: Array) -> None:
        self.index = index
        cells = index.cells
        rows, columns, inside = cells.cells(x_m, y_m)
        kept = inside & (cells.values[rows, columns] >= 0)
        self._cells, self._seen = np.array([rows[kept], columns[kept]]), seen[kept]
        self._sites = cells.values[tuple(self._cells)]
        self._blocks = [index.tables[name] for name in (CLASSES, KINDS) if name in index.tables]
        self._features = np.hstack([block[self._sites] for block in self._blocks])
        weighted = self._features.T * self._shares(BLOCK_CELLS)
        prior = TERRAIN_PRIOR * np.eye(len(weighted))
        self._covariance = np.linalg.inv(weighted @ self._features + prior)
        self._gain = (self._covariance @ weighted).astype(np.float32)
        self._near = np.empty(0, np.intp)
        self._evidence = np.zeros(len(index.usable), np.float32)
        if len(self._sites):
            self._find_near()
        self.known = index.usable | (self._evidence >= SEEN_WEIGHT)
        """The rows that have a class."""

    def _shares(self, side: int) -> Array:
        """Of each site, among those in its square of cells."""
        keys = np.ravel_multi_index(tuple(self._cells // side), self.index.cells.values.shape)
        _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return 1 / counts[which]

    def _find_near(self) -> None:
        margin = 3 * REACH_CELLS
        self._corner = (self._cells.min(1) - margin) // BIN_CELLS * BIN_CELLS
        self._bins = tuple((self._cells.max(1) + margin - self._corner) // BIN_CELLS + 1)
        self._weights = self._shares(BIN_CELLS)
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
        weights, first = self._gain @ (seen - prior[sites]), 0
        values = prior.copy()
        for block in self._blocks:
            values += block @ weights[first : (first := first + block.shape[1])]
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
        prior = self.index.tables[CLASSES]
        return self._updated(prior, self._seen[:, : prior.shape[1]], 0, 1)

    def probabilities(self) -> Grid:
        """Float32 [rows, columns, classes]; NaN where the class is unknown."""
        values = self._probabilities()
        values /= np.where(self.known, values.sum(1).clip(1e-9), np.nan)[:, None]
        return self.index.spread(values)

    def habitat(self) -> Grid:
        """The int8 index of the most probable class; -1 where unknown."""
        best = self._probabilities().argmax(1).astype(np.int8)
        return self.index.spread(np.where(self.known, best, np.int8(-1)), -1)

    def expected(self, query: Query) -> Array:
        """Each row's utility, whether or not it has been seen; NaN where it has none."""
        if query is EXPLORE:
            return self._uncertainty()
        values, classes = self.index.tables[query.table] @ query.vector, self._blocks[0].shape[1]
        if query.table in (CLASSES, KINDS):
            seen = self._seen[:, :classes] if query.table == CLASSES else self._seen[:, classes:]
            bounds = query.vector.min(), query.vector.max()
            values = self._updated(values[:, None], seen @ query.vector[:, None], *bounds)[:, 0]
            return np.where(self.known, values, np.float32("nan"))
        return np.where(self.index.usable, values, np.float32("nan"))

    def _uncertainty(self) -> Array:
        """From 0 to 1: the classes' entropy, times the share of the variance that is left."""
        classes = self._probabilities().clip(1e-6)
        classes /= classes.sum(1, keepdims=True)
        entropy = -np.einsum("nc,nc->n", classes, np.log(classes)) / np.log(classes.shape[1])
        features = np.hstack(self._blocks)
        now = np.einsum("nf,nf->n", features @ self._covariance.astype(np.float32), features)
        terrain = TERRAIN_PRIOR * now / np.einsum("nf,nf->n", features, features).clip(1e-9)
        nearby = NEARBY_PRIOR / (NEARBY_PRIOR + self._evidence)
        return np.where(self.index.usable, entropy * (1 + terrain) / 2, 1).astype("f") * nearby

    def seen_rows(self, swath_m: float) -> Array:
        """Those within half a swath of a site."""
        cells = self.index.cells
        if not (reach := ceil(swath_m / 2 / cells.resolution_m - 0.5)) > 0:
            return self._sites
        mask = np.zeros(cells.values.shape, np.uint8)
        mask[tuple(self._cells)] = 1
        seen = cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2))
        return cells.values[(seen > 0) & (cells.values >= 0)]
