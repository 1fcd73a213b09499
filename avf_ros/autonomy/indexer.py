"""Runs the model over a depth grid, and again over only the cells that change."""

import logging

import numpy as np

from avf_ros.autonomy.map_index import MapIndex
from avf_ros.autonomy.queries import CLASSES, KINDS, PUBLISHED
from avf_ros.models.bundle import Bundle
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array, Progress, no_progress
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.terrain import FAIR_COARSENING, Terrain

BATCH_VALUES = 360 * 256  # cells times width: a component's layers then stay in the CPU's cache
MAX_BATCH_CELLS = 2000
MAX_INDEX_BYTES = 8 * 2**30

_log = logging.getLogger(__name__)


class Indexer:
    def __init__(self, bundle: Bundle) -> None:
        if bundle.manifest.bathymetry is None:
            raise Refusal(
                f"{bundle.folder}: this model was trained without bathymetry, so it cannot map; "
                "train with positions and --bathymetry"
            )
        self._bundle = bundle
        self.spec = bundle.manifest.bathymetry
        self.cells_computed = 0
        self.problem = ""
        """Why no cell of the last grid has a class."""
        self._tables: dict[str, Array] = {}
        self._used = 0
        self._indexed: tuple[Grid, Array] | None = None
        """The last grid at the model's spacing, and each cell's row in the tables."""

    def index(self, depth: Grid, progress: Progress = no_progress) -> MapIndex:
        """Run the model over a depth grid (metres, positive down, NaN where unknown).

        Only cells whose patches differ from the last call's are computed. They are overwritten in
        place, so the index from that call is then out of date.
        """
        terrain = Terrain(depth, self.spec)
        if not self._indexed and depth.resolution_m > FAIR_COARSENING * self.spec.resolution_m:
            _log.warning(
                "The grid's %g m cells hide roughness that the model learned at %g m, "
                "so rough ground may be mapped as smooth",
                depth.resolution_m,
                self.spec.resolution_m,
            )
        slots, stale = self._carried_over(terrain)
        self._indexed = None  # in case the work is cut short
        rows, columns = np.nonzero(stale)
        new = slots[rows, columns] < 0
        slots[rows[new], columns[new]] = self._reserve(int(new.sum()))
        tables, usable = self._tables, self._tables["usable"]
        width = max(table.shape[1] for table in tables.values() if table.ndim == 2)
        batch_cells = min(BATCH_VALUES // width, MAX_BATCH_CELLS)

        def fill(first: int) -> int:
            cells = rows[first : first + batch_cells], columns[first : first + batch_cells]
            patches, taken = terrain.patches(*cells), slots[cells]
            usable[taken] = patches.usable
            values = patches.inputs(patches.usable)
            for name in tables.keys() - {"usable"}:
                tables[name][taken[~patches.usable]] = 0
                if patches.usable.any():
                    tables[name][taken[patches.usable]] = self._bundle.compute(name, values)
            return first + len(taken)

        for done in self._bundle.in_parallel(fill, range(0, len(rows), batch_cells)):
            progress("Indexing the map", done, len(rows))
        self.cells_computed += len(rows)
        self._indexed = terrain.grid.with_values(terrain.grid.values.copy()), slots
        cells = terrain.grid.with_values(np.where(np.isfinite(terrain.grid.values), slots, -1))
        usable[slots[(slots >= 0) & (cells.values < 0)]] = False
        entries = np.where(np.isnan(depth.values), -1, cells.values_under(depth))
        in_use = {name: table[: self._used] for name, table in tables.items()}
        self.problem = "" if in_use["usable"].any() else self._why_none(terrain.grid)
        return MapIndex(cells, in_use, in_use.pop("usable"), depth, entries)

    def _why_none(self, depth: Grid) -> str:
        low_m, high_m = self.spec.trusted_depths_m
        if ((depth.values >= low_m) & (depth.values <= high_m)).any():
            return (
                f"too little ground is surveyed for a patch of {self.spec.patch_cells} cells of "
                f"{self.spec.resolution_m:g} m a side; survey more, or train on a finer grid"
            )
        return (
            f"no surveyed ground lies between {low_m:g} and {high_m:g} m deep, where this model "
            "applies; check --depth-unit, or train on this site"
        )

    def _carried_over(self, terrain: Terrain) -> tuple[Array, Array]:
        """Each cell's row in the tables, or -1; and whether it has to be computed."""
        grid, known = terrain.grid, np.isfinite(terrain.grid.values)
        if self._indexed:
            before, slots = self._indexed
            if (offset := grid.offset_on(before)) and grid.contains(before):
                was = before.window(*offset, grid.rows, grid.columns).values
                changed = (was != grid.values) & (known | np.isfinite(was))
                slots = (
                    before.with_values(slots).window(*offset, grid.rows, grid.columns, -1).values
                )
                return slots, known & terrain.depending_on(changed)
        self._tables, self._used = {}, 0
        return np.full(known.shape, -1, np.int32), known

    def _reserve(self, count: int) -> Array:
        """New rows of the tables, which grow by a half at a time."""
        first, self._used = self._used, self._used + count
        if not self._tables or self._used > len(self._tables["usable"]):
            larger = self._empty_tables(max(self._used, first * 3 // 2, 1))
            for name, table in self._tables.items():
                larger[name][:first] = table[:first]
            self._tables = larger
        return np.arange(first, self._used)

    def _empty_tables(self, cells: int) -> dict[str, Array]:
        names = filter(self._bundle.offers, (CLASSES, KINDS, PUBLISHED))
        widths = {name: self._bundle.width(name) for name in names}
        if (size := 4 * cells * sum(widths.values())) > MAX_INDEX_BYTES:
            raise Refusal(
                f"the index of {cells:,} cells would take {size / 2**30:.0f} GiB, over the limit "
                f"of {MAX_INDEX_BYTES // 2**30}; crop the grid to the dive site"
            )
        tables = {name: np.zeros((cells, width), np.float32) for name, width in widths.items()}
        return {
            **tables,
            "component_bathymetry": np.zeros(cells, np.int8),
            "usable": np.zeros(cells, bool),
        }
