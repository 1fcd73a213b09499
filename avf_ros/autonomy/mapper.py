"""Habitat and utility maps from bathymetry: index once, then one product for each query."""

from dataclasses import dataclass

import numpy as np

from avf_ros.autonomy.evidence import image_evidence
from avf_ros.models.bundle import Bundle
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.images import prepare_image
from avf_ros.sensing.records import Array, Progress, no_progress
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.terrain import Terrain

BATCH_VALUES = 360 * 256  # cells times width: a component's layers then stay in the CPU's cache
MAX_BATCH_CELLS = 2000
MAX_INDEX_BYTES = 8 * 2**30


@dataclass(frozen=True, eq=False)
class Query:
    """Utility is the product of `vector` with each cell's row of the index table `table`."""

    description: str
    table: str
    vector: Array


class MapIndex:
    """What the model expects at every known cell. Its maps have the input grid's geometry."""

    def __init__(self, depth: Grid, entries: Array, tables: dict[str, Array]) -> None:
        self.depth = depth
        self._entries = entries
        self._tables = tables
        self.known_cells = int(np.count_nonzero(entries >= 0))
        self.left_out_cells = int(np.isfinite(depth.values).sum()) - self.known_cells
        """Cells that have a depth, but no patch that the model can be trusted on."""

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


class Mapper:
    def __init__(self, bundle: Bundle) -> None:
        if bundle.manifest.bathymetry is None:
            raise Refusal(
                f"{bundle.folder}: this model was trained without bathymetry, so it cannot map; "
                "train with positions and --bathymetry"
            )
        self._bundle = bundle
        self._spec = bundle.manifest.bathymetry

    def query(self, photo: Array | None = None, class_name: str = "") -> Query:
        """From an RGB photo or from a class's name."""
        if (photo is not None) == bool(class_name):
            raise Refusal("a query is a photo or a class; give exactly one")
        return self._class_query(class_name) if photo is None else self._photo_query(photo)

    def _class_query(self, name: str) -> Query:
        classes = self._bundle.manifest.classes
        if name not in classes:
            raise Refusal(f"the model has no class {name!r}; use one of {', '.join(classes)}")
        vector = np.eye(len(classes), dtype=np.float32)[classes.index(name)]
        return Query(f"the class {name}", "p_bathymetry", vector)

    def _photo_query(self, rgb: Array) -> Query:
        spec = self._bundle.manifest.image
        if spec is None:
            raise Refusal("the model was trained without photos; query by class instead")
        values = image_evidence(self._bundle, prepare_image(rgb, spec))
        if values is None:
            raise Refusal("the photo is blank; use one that shows the seabed")
        visual = self._bundle.compute("visual", values)[0]
        return Query("seabed like the photo", "expected_visual", visual / np.linalg.norm(visual))

    def index(self, depth: Grid, progress: Progress = no_progress) -> MapIndex:
        """Run the model over a depth grid (metres, positive down, NaN where unknown)."""
        terrain = Terrain(depth, self._spec)
        rows, columns = np.nonzero(np.isfinite(terrain.grid.values))
        tables = self._empty_tables(len(rows))
        entries = np.full(terrain.grid.values.shape, -1, np.int32)
        width = max(table.shape[1] for table in tables.values() if table.ndim == 2)
        batch_cells = min(BATCH_VALUES // width, MAX_BATCH_CELLS)

        def fill(first: int) -> int:
            batch = np.arange(first, min(first + batch_cells, len(rows)))
            patches = terrain.patches(rows[batch], columns[batch])
            if len(kept := batch[patches.usable]):
                values = patches.inputs(patches.usable)
                for name, table in tables.items():
                    table[kept] = self._bundle.compute(name, values)
                entries[rows[kept], columns[kept]] = kept
            return first + len(batch)

        for done in self._bundle.in_parallel(fill, range(0, len(rows), batch_cells)):
            progress("Indexing the map", done, len(rows))
        if entries.max() < 0:
            raise Refusal(
                "no surveyed ground lies between {:g} and {:g} m deep, where this model applies; "
                "check the grid's unit, or train on this site".format(*self._spec.trusted_depths_m)
            )
        entries = terrain.grid.with_values(entries).values_under(depth)
        entries[np.isnan(depth.values)] = -1
        return MapIndex(depth, entries, tables)

    def _empty_tables(self, cells: int) -> dict[str, Array]:
        probe = self._bundle.blank_inputs()
        names = filter(self._bundle.offers, ("p_bathymetry", "expected_visual"))
        widths = {name: self._bundle.compute(name, probe).shape[1] for name in names}
        if (size := 4 * cells * sum(widths.values())) > MAX_INDEX_BYTES:
            raise Refusal(
                f"the index of {cells:,} cells would take {size / 2**30:.0f} GiB, over the limit "
                f"of {MAX_INDEX_BYTES // 2**30}; crop the grid to the dive site"
            )
        tables = {name: np.zeros((cells, width), np.float32) for name, width in widths.items()}
        return {**tables, "component_bathymetry": np.zeros(cells, np.int8)}


def utility_percent(utility: Grid) -> Grid:
    """Int8 0..100 between the map's 1st and 99.9th percentiles; -1 unknown; 0 if all are equal."""
    known = np.isfinite(utility.values)
    values = utility.values[known]
    low, high = np.percentile(values, [1, 99.9])
    percent = np.full(known.shape, -1, np.int8)
    percent[known] = np.rint(np.clip((values - low) / max(high - low, 1e-4), 0, 1) * 100)
    return utility.with_values(percent)
