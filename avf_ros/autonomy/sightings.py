"""What the vehicle has seen: one mean answer for each cell, however long it stayed."""

from math import floor

import numpy as np

from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array


class Sightings:
    """It outlasts any one map, so what was seen holds as the bathymetry grows or is replaced."""

    def __init__(self, width: int, resolution_m: float) -> None:
        self._lattice = Grid(np.empty((0, 0)), 0.0, 0.0, resolution_m)
        self._sites: dict[tuple[int, int], int] = {}
        self._sums = np.zeros((64, 3 + width))
        """For each site: its answers, and the sums of their x, y and values."""

    def add(self, x_m: float, y_m: float, values: Array) -> None:
        self._add(np.r_[1, x_m, y_m, values])

    def saved(self) -> Array:
        return self._sums[: len(self._sites)]

    def restore(self, saved: Array) -> None:
        for sums in saved:
            self._add(sums)

    def _add(self, sums: Array) -> None:
        row, column = self._lattice.lattice_cells(sums[1] / sums[0], sums[2] / sums[0])
        site = self._sites.setdefault((floor(row), floor(column)), len(self._sites))
        if site == len(self._sums):
            self._sums = np.concatenate([self._sums, np.zeros_like(self._sums)])
        self._sums[site] += sums

    def on(self, grid: Grid) -> tuple[Array, Array, Array]:
        """The x, the y and the mean values of each site. From now on a site is one of its cells."""
        if not grid.offset_on(self._lattice):
            earlier, self._sums = self.saved(), np.zeros_like(self._sums)
            self._lattice, self._sites = grid.window(0, 0, 0, 0), {}
            self.restore(earlier)
        sums = self.saved()
        means = sums[:, 1:] / sums[:, :1]
        return means[:, 0], means[:, 1], means[:, 2:].astype(np.float32)
