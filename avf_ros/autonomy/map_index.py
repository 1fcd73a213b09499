"""What the model expects at every known cell, before anything is seen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array

FULL_SHARE = 2**16 - 1  # what stands for 1 in a table of uint16
CACHED_ROWS = 8192


@dataclass(frozen=True, eq=False)
class MapIndex:
    """Tables with a row for each known cell at the model's spacing."""

    cells: Grid
    """Each such cell's row, or -1."""
    tables: dict[str, Array]
    usable: Array
    """False for a row that the model cannot be trusted on; its tables hold zeros."""
    depth: Grid
    """Maps have its geometry."""
    entries: Array
    """The row of each of its cells, or -1."""

    def rows(self, name: str, chosen: Array) -> Array:
        return self.tables[name][chosen] * self._unit(name)

    def _unit(self, name: str) -> np.float32:
        return np.float32(1 / FULL_SHARE if self.tables[name].dtype == np.uint16 else 1)

    def times(self, weights: Mapping[str, Array]) -> Array:
        """The sum of these tables' products with their weights, with no other array as large."""
        scaled = {name: (w * self._unit(name)).astype(np.float32) for name, w in weights.items()}
        total = np.zeros((len(self.usable), *next(iter(scaled.values())).shape[1:]), np.float32)
        for first in range(0, len(total), CACHED_ROWS):
            part = slice(first, first + CACHED_ROWS)
            for name, w in scaled.items():
                total[part] += self.tables[name][part].astype(np.float32, copy=False) @ w
        return total

    def sample(self, most: int) -> "MapIndex":
        """Evenly spaced rows. It serves statistics only, as no cell leads to them."""
        some = slice(None, None, len(self.usable) // most + 1)
        tables = {name: table[some] for name, table in self.tables.items()}
        return replace(self, tables=tables, usable=self.usable[some])

    def in_system(self, system: str) -> "MapIndex":
        """One whose maps are on cells in another reference system."""
        if not self.depth.differs_from(system):
            return self
        entries = self.depth.with_values(self.entries).in_system(system, -1).values
        return replace(self, depth=self.depth.in_system(system), entries=entries)

    def spread(self, by_row: Array, unknown: float = np.nan) -> Grid:
        # Entry -1 picks the row that is added here.
        last = np.full((1, *by_row.shape[1:]), unknown, by_row.dtype)
        return self.depth.with_values(np.concatenate([by_row, last])[self.entries])

    def clusters(self) -> Grid:
        """The int8 index of the MixRBM's likeliest component; -1 where unknown."""
        return self.spread(
            np.where(self.usable, self.tables["component_bathymetry"], np.int8(-1)), -1
        )
