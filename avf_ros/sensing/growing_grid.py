"""A depth grid that grows as soundings or a moving map's windows arrive."""

import cv2
import numpy as np

from avf_ros.sensing.grid import Grid, check_cell_count
from avf_ros.sensing.records import Array

SPARE_CELLS = 128  # kept beyond each side that grows, so that most pings copy nothing
SMALLEST_CHANGE_M = 1e-3


class GrowingGrid:
    """Its cells stay on the lattice of `first`, whose values it starts with."""

    def __init__(self, first: Grid) -> None:
        self._lattice = first.window(0, 0, 0, 0)
        self._depths = first.values.copy()
        self._counts = _support(first.values)
        """The evidence for each cell: its soundings, or the known cells around it in a window."""
        # As rows and columns of the lattice: the arrays' first cell, and the box that is in use.
        self._corner = np.zeros(2, np.int64)
        self._box = np.array([(0, 0), first.values.shape]) if first.values.size else None

    @property
    def depth(self) -> Grid:
        """A view: it changes as more arrives."""
        low, high = np.zeros((2, 2), int) if self._box is None else self._box
        corner = self._lattice.window(low[0], low[1], 0, 0)
        return corner.with_values(self._depths[self._slices(low, high)])

    def add_soundings(self, x_m: Array, y_m: Array, depths_m: Array) -> None:
        """Each cell holds the mean of its soundings."""
        cells = np.stack(self._lattice.lattice_cells(x_m, y_m)).astype(np.int64)
        self._cover(cells.min(1), cells.max(1) + 1)
        flat = np.ravel_multi_index(tuple(cells - self._corner[:, None]), self._depths.shape)
        hit, which, new = np.unique(flat, return_inverse=True, return_counts=True)
        depths, counts = self._depths.reshape(-1), self._counts.reshape(-1)
        earlier = np.nan_to_num(depths[hit].astype(np.float64)) * counts[hit]
        counts[hit] += new.astype(np.uint32)
        depths[hit] = (earlier + np.bincount(which, depths_m)) / counts[hit]

    def add_window(self, window: Grid) -> None:
        """What the window knows replaces what was known. What it lacks is kept."""
        aligned = window.aligned_with(self._lattice)
        low = np.array(self._lattice.lattice_cells(*aligned.centres(0, 0)), np.int64)
        high = low + aligned.values.shape
        self._cover(low, high)
        old, new = self._depths[self._slices(low, high)], aligned.values
        counts, support = self._counts[self._slices(low, high)], _support(new)
        # A resampled cell near a window's edge saw only part of its ground.
        better = np.isfinite(new) & ((support >= counts) | (aligned is window))
        np.copyto(counts, support, where=better)
        np.copyto(old, new, where=better & ~(np.abs(new - old) <= SMALLEST_CHANGE_M))

    def _slices(self, low: Array, high: Array) -> tuple[slice, ...]:
        return tuple(map(slice, low - self._corner, high - self._corner))

    def _cover(self, low: Array, high: Array) -> None:
        if self._box is not None:
            low, high = np.minimum(low, self._box[0]), np.maximum(high, self._box[1])
        check_cell_count(*(high - low).tolist())
        if (low < self._corner).any() or (high > self._corner + self._depths.shape).any():
            shape = high - low + 2 * SPARE_CELLS
            depths, counts = np.full(shape, np.nan, np.float32), np.zeros(shape, np.uint32)
            before = self._slices(*self._box) if self._box is not None else None
            self._corner = low - SPARE_CELLS
            if self._box is not None:
                after = self._slices(*self._box)
                depths[after], counts[after] = self._depths[before], self._counts[before]
            self._depths, self._counts = depths, counts
        self._box = np.array([low, high])


def _support(depths: Array) -> Array:
    """For each known cell, how many cells within two of it are known."""
    known = np.isfinite(depths).view(np.uint8)
    if not known.size:
        return known.astype(np.uint32)
    around = cv2.boxFilter(known, -1, (5, 5), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return around.astype(np.uint32) * known
