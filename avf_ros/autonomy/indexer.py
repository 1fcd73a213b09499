"""Runs the model over a depth grid, and again over only the cells that change."""

import logging
from math import dist

import numpy as np

from avf_ros.autonomy.map_index import FULL_SHARE, MapIndex
from avf_ros.autonomy.queries import CLASSES, KINDS, PUBLISHED
from avf_ros.models.bundle import Bundle
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array, Progress, no_progress
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.terrain import FAIR_COARSENING, Terrain, TerrainSpec
from avf_ros.sensing.threads import in_threads

BLOCK_CELLS = 128
STEP_BATCHES = 192
MAX_INDEX_BYTES = 8 * 2**30
_TYPES = {CLASSES: np.float32, KINDS: np.uint16, PUBLISHED: np.float32}
_log = logging.getLogger(__name__)


def mapping_spec(bundle: Bundle) -> TerrainSpec:
    if bundle.manifest.bathymetry is None:
        raise Refusal(
            f"{bundle.folder}: this model was trained without bathymetry, so it cannot map; "
            "train with positions and --bathymetry"
        )
    return bundle.manifest.bathymetry


def warn_if_coarse(depth: Grid, spec: TerrainSpec) -> None:
    if depth.resolution_m > FAIR_COARSENING * spec.resolution_m:
        _log.warning(
            "The grid's %g m cells hide roughness that the model learned at %g m, "
            "so rough ground may be mapped as smooth",
            depth.resolution_m,
            spec.resolution_m,
        )


class Indexer:
    """`start` on a grid, then `step` while cells are `pending`. `index` is there at any time."""

    def __init__(self, bundle: Bundle, threads: int = 0) -> None:
        self.spec = mapping_spec(bundle)
        self.cells_computed = self.pending = 0
        self._bundle, self._threads = bundle, threads
        self._tables: dict[str, Array] = {}
        self._used = 0
        self._grid: Grid | None = None
        """The last one, at the model's spacing."""
        self._slots: Array = np.empty((0, 0), np.int32)
        """Each of its cells' row in the tables, or -1."""
        self._stale: Array = np.empty((0, 0), bool)
        self._blocks: list[tuple[int, int]] = []

    def start(self, depth: Grid, shown: Grid | None = None) -> None:
        """Metres, positive down, NaN where unknown. Maps get the cells of `shown`, a part of it.

        Only cells whose patches differ from the last grid's are computed. They are overwritten in
        place, so an earlier index is then out of date.
        """
        terrain = Terrain(depth, self.spec)
        if not self._grid:
            warn_if_coarse(depth, self.spec)
        grid, known = terrain.grid, np.isfinite(terrain.grid.values)
        if shown:
            known &= grid.beneath(shown)
        slots, stale = self._carried_over(terrain, known)
        self._grid = None  # in case there is no room
        new = known & (slots < 0)
        slots[new] = self._reserve(int(np.count_nonzero(new)))
        lost = ~known & (slots >= 0)
        self._tables["usable"][slots[lost]] = False
        slots[lost] = -1
        self._terrain, self._grid, self._slots, self._stale = terrain, grid, slots, stale | new
        self._shown = shown or (grid if depth.offset_on(grid) else depth)
        self.pending = int(np.count_nonzero(self._stale))
        tops, lefts = (range(0, side, BLOCK_CELLS) for side in known.shape)
        self._blocks = [(t, left) for t in tops for left in lefts if self._block(t, left).any()]

    def _block(self, top: int, left: int) -> Array:
        return self._stale[top : top + BLOCK_CELLS, left : left + BLOCK_CELLS]

    def step(
        self, near: tuple[float, float] | None = None, progress: Progress = no_progress
    ) -> None:
        """Under a second's work on two cores, on the pending cells that are nearest to a point."""
        size, blocks, taken, count = self._bundle.map_graph.rows, self._blocks, [], 0
        if near:
            centre = np.subtract(self._terrain.grid.lattice_cells(*near), BLOCK_CELLS / 2).tolist()
            blocks.sort(key=lambda corner: dist(corner, centre))
        for corner in blocks:
            taken.append(np.argwhere(self._block(*corner)) + corner)
            if (count := count + len(taken[-1])) >= STEP_BATCHES * size:
                break
        cells = np.concatenate(taken)
        batches, done = np.split(cells, range(size, count, size)), self._used - self.pending
        for filled in in_threads(self._fill, batches, self._threads):
            progress("Indexing the map", done := done + filled, self._used)
        self._stale[tuple(cells.T)] = False
        del blocks[: len(taken)]
        self.cells_computed, self.pending = self.cells_computed + count, self.pending - count

    def _fill(self, cells: Array) -> int:
        patches, taken = self._terrain.patches(*cells.T), self._slots[tuple(cells.T)]
        usable = self._tables["usable"][taken] = patches.usable
        chosen = slice(None) if usable.all() else usable
        found = self._bundle.map_graph.run(patches.inputs(chosen)) if usable.any() else {}
        for name in self._tables.keys() - {"usable"}:
            self._tables[name][taken[~usable]] = 0
            if found:
                values = found[name] * FULL_SHARE + 0.5 if name == KINDS else found[name]
                self._tables[name][taken[chosen]] = values
        return len(cells)

    @property
    def index(self) -> MapIndex:
        """Pending cells are unknown in it."""
        assert self._grid
        slots = np.where(self._stale, -1, self._slots) if self.pending else self._slots
        cells, shown = self._grid.with_values(slots), self._shown
        if shown is not self._grid:
            slots = np.where(np.isnan(shown.values), -1, cells.values_under(shown))
        in_use = {name: table[: self._used] for name, table in self._tables.items()}
        return MapIndex(cells, in_use, in_use.pop("usable"), shown, slots)

    @property
    def problem(self) -> str:
        """Why no cell of the finished grid has a class."""
        if not self._grid or self.pending or self._tables["usable"].any():
            return ""
        low_m, high_m = self.spec.trusted_depths_m
        if ((self._grid.values >= low_m) & (self._grid.values <= high_m)).any():
            return (
                f"too little ground is surveyed for a patch of {self.spec.patch_cells} cells of "
                f"{self.spec.resolution_m:g} m a side; survey more, or train on a finer grid"
            )
        return (
            f"no surveyed ground lies between {low_m:g} and {high_m:g} m deep, where this model "
            "applies; check --depth-unit, or train on this site"
        )

    def saved(self) -> dict[str, Array]:
        """A finished index, for `restore`."""
        assert self._grid and not self.pending
        tables = {name: table[: self._used] for name, table in self._tables.items()}
        return {**self._grid.packed(), "slots": self._slots, **tables}

    def restore(self, saved: dict[str, Array]) -> None:
        """Before `start`, which then keeps only the cells whose ground is the same."""
        self._grid, self._slots = Grid.unpacked(saved), saved["slots"]
        self._stale = np.zeros(self._slots.shape, bool)
        self._tables = {name: saved[name] for name in self._empty_tables(0)}
        self._used = len(saved["usable"])

    def _carried_over(self, terrain: Terrain, known: Array) -> tuple[Array, Array]:
        """Each cell's row in the tables, or -1; and whether that row is out of date."""
        grid, before = terrain.grid, self._grid
        if before and (offset := grid.offset_on(before)) and grid.contains(before):

            def moved(values: Array, fill: float) -> Array:
                return (
                    before.with_values(values).window(*offset, grid.rows, grid.columns, fill).values
                )

            was = moved(before.values, np.nan)
            changed = (was != grid.values) & (np.isfinite(grid.values) | np.isfinite(was))
            del was
            stale = known & (terrain.depending_on(changed) | moved(self._stale, False))
            return moved(self._slots, -1), stale
        self._tables, self._used = {}, 0
        return np.full(known.shape, -1, np.int32), known

    def _reserve(self, count: int) -> Array:
        """New rows of the tables, which grow by a half at a time."""
        first, self._used = self._used, self._used + count
        if not self._tables or self._used > len(self._tables["usable"]):
            for name, larger in self._empty_tables(max(self._used, first * 3 // 2, 1)).items():
                larger[:first] = self._tables.get(name, larger)[:first]
                self._tables[name] = larger
        return np.arange(first, self._used, dtype=np.int32)

    def _empty_tables(self, cells: int) -> dict[str, Array]:
        widths = {name: self._bundle.width(name) for name in filter(self._bundle.offers, _TYPES)}
        size = cells * sum(n * np.dtype(_TYPES[name]).itemsize for name, n in widths.items())
        if size > MAX_INDEX_BYTES:
            raise Refusal(
                f"the index of {cells:,} cells would take {size / 2**30:.0f} GiB, over the limit "
                f"of {MAX_INDEX_BYTES // 2**30}; crop the grid to the dive site"
            )
        return {
            **{name: np.zeros((cells, width), _TYPES[name]) for name, width in widths.items()},
            "component_bathymetry": np.zeros(cells, np.int8),
            "usable": np.zeros(cells, bool),
        }
