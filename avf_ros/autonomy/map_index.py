"""What the model expects at every known cell, before anything is seen."""

from dataclasses import dataclass, replace

import numpy as np

from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array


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

    def in_system(self, system: str) -> "MapIndex":
        """One whose maps are on cells in another reference system."""
        if not self.depth.differs_from(system):
            return self
        entries = self.depth.with_values(self.entries).in_system(system, -1).values
        return replace(self, depth=self.depth.in_system(system), entries=entries)

    def spread(self, by_row: Array, unknown: float = np.nan) -> Grid:
        # Entry -1 picks the row that is added here.
        last = np.full((1, *by_row.shape[1:]), unknown, by_row.dtype)
        return self.depth.with_values(np.concatenate([by_row, last]).take(self.entries, axis=0))

    def clusters(self) -> Grid:
        """The int8 index of the MixRBM's likeliest component; -1 where unknown."""
        return self.spread(
            np.where(self.usable, self.tables["component_bathymetry"], np.int8(-1)), -1
        )
