"""What the model expects at every known cell, and the maps that are read from it."""

from dataclasses import dataclass

import numpy as np

from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array


@dataclass(frozen=True, eq=False)
class Query:
    """Utility is the product of `vector` with each cell's row of the index table `table`."""

    description: str
    table: str
    vector: Array


class MapIndex:
    """Its maps have the geometry of `depth`. `entries` names each cell's row in the tables."""

    def __init__(self, depth: Grid, entries: Array, tables: dict[str, Array]) -> None:
        self.depth = depth
        self._entries = entries
        self._tables = tables
        self.known_cells = int(np.count_nonzero(entries >= 0))
        self.left_out_cells = int(np.isfinite(depth.values).sum()) - self.known_cells
        """Cells that have a depth, but no patch that the model can be trusted on."""

    def in_system(self, system: str) -> "MapIndex":
        """The same maps, on cells in another reference system."""
        if not self.depth.differs_from(system):
            return self
        entries = self.depth.with_values(self._entries).in_system(system, -1).values
        return MapIndex(self.depth.in_system(system), entries, self._tables)

    def probabilities(self) -> Grid:
        """Float32 [rows, columns, classes]; NaN where the seabed is unknown."""
        return self._spread(self._tables["p_bathymetry"], np.nan)

    def habitat(self) -> Grid:
        """The int8 index of the most probable class; -1 where the seabed is unknown."""
        return self._spread(self._tables["p_bathymetry"].argmax(axis=1).astype(np.int8), -1)

    def clusters(self) -> Grid:
        """The int8 index of the MixRBM's most responsible component; -1 where unknown."""
        return self._spread(self._tables["component_bathymetry"], -1)

    def utility(self, query: Query) -> Grid:
        """Rao's equation 8 for a photo, or a class's probability; NaN where unknown."""
        return self._spread(self._tables[query.table] @ query.vector, np.nan)

    def _spread(self, per_entry: Array, unknown: float) -> Grid:
        # Entry -1 picks the row that is added here.
        last = np.full((1, *per_entry.shape[1:]), unknown, per_entry.dtype)
        return self.depth.with_values(np.concatenate([per_entry, last])[self._entries])


def utility_percent(utility: Grid) -> Grid:
    """Int8 0..100 between the map's 1st and 99.9th percentiles; -1 unknown; 0 if all are equal."""
    known = np.isfinite(utility.values)
    values = utility.values[known]
    low, high = np.percentile(values, [1, 99.9])
    percent = np.full(known.shape, -1, np.int8)
    percent[known] = np.rint(np.clip((values - low) / max(high - low, 1e-4), 0, 1) * 100)
    return utility.with_values(percent)
