"""The mapper's maps as GeoTIFFs: of a dive, or of a raster of any size, a tile at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from avf_ros.autonomy.indexer import mapping_spec, warn_if_coarse
from avf_ros.autonomy.mapper import Mapper
from avf_ros.autonomy.queries import EXPLORE, Query
from avf_ros.files.geotiffs import NO_CLASS, Layer, as_bands, open_map, write_map
from avf_ros.files.rasters import BathymetryFile, Filed, Raster
from avf_ros.models.bundle import Bundle
from avf_ros.models.manifest import Manifest, cluster_name
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array, Progress, no_progress
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.threads import in_threads

TILE_CELLS = 256  # at the model's spacing


@dataclass(frozen=True)
class Tile:
    window: Window
    ground: Raster
    """With a margin for the patches at the edge."""
    core: Grid


class Mapped(NamedTuple):
    window: Window
    bands: dict[str, Array]
    known: int
    problem: str


@dataclass(frozen=True)
class TileMapper:
    """The one function that threads and a cluster's workers run."""

    bundle: Bundle
    query: Query | None
    lattice: Grid
    """The whole raster's, at the model's spacing: tiles that share it have no seams."""

    def __call__(self, tile: Tile) -> Mapped:
        mapper, onto = Mapper(self.bundle, threads=1), tile.ground.stored
        mapper.start(tile.ground.depth.aligned_with(self.lattice, 1e-3), shown=tile.core)
        mapper.finish()
        bands = {name: as_bands(grid, onto) for name, grid in _grids(mapper, self.query)}
        known = np.count_nonzero(onto.known if onto else np.isfinite(tile.core.values))
        return Mapped(tile.window, bands, int(known), mapper.indexer.problem)


Runner = Callable[[TileMapper, Iterable[Tile]], Iterator[Mapped]]


def _layers(manifest: Manifest, query: Query | None) -> dict[str, Layer]:
    return {
        "habitat": Layer(["habitat"], manifest.classes),
        "clusters": Layer(["clusters"], [cluster_name(n) for n in range(manifest.components)]),
        "probabilities": Layer(manifest.classes),
        **({"utility": Layer(["utility"])} if query else {}),
    }


def _grids(mapper: Mapper, query: Query | None) -> Iterator[tuple[str, Grid]]:
    yield "habitat", mapper.belief.habitat()
    yield "clusters", mapper.belief.index.clusters()
    yield "probabilities", mapper.belief.probabilities()
    if query:
        yield "utility", mapper.utility(query)


def write_maps(
    folder: Path, mapper: Mapper, manifest: Manifest, query: Query | None, onto: Filed | None
) -> None:
    for name, grid in _grids(mapper, query):
        write_map(folder / f"{name}.tif", _layers(manifest, query)[name], grid, onto)


def map_raster(
    folder: Path,
    bundle: Bundle,
    file: BathymetryFile,
    query: Query | None,
    progress: Progress = no_progress,
    run: Runner = in_threads,
) -> tuple[int, int]:
    """Returns how many cells have a class, and how many have a depth."""
    spec, whole = mapping_spec(bundle), file.squares.grid(file.squares.cells.whole)
    spacing_m = spec.spacing_for(whole.resolution_m)
    warn_if_coarse(whole, spec)
    lattice = replace(whole.window(0, 0, 0, 0), resolution_m=spacing_m)
    ratio = spacing_m / whole.resolution_m
    side = TILE_CELLS * min(max(round(ratio), 1), 8)
    margin = int((spec.reach_cells + 4) * ratio) + 3  # with room for the resampling's kernel
    count = sum(1 for _ in file.mapped.windows(side))

    def tiles() -> Iterator[Tile]:
        for done, window in enumerate(file.mapped.windows(side)):
            progress("Mapping tiles", done, count)
            ground = file.read(window, margin)
            inner = file.squares.grid(file.inner(window))
            core = ground.depth.window(
                *inner.offset_on(ground.depth) or (0, 0), *inner.values.shape
            )
            if np.isfinite(core.values).any():
                yield Tile(window, ground, core)

    classed, known, problems = 0, 0, set()
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(open_map(folder / f"{name}.tif", layer, file.mapped))
            for name, layer in _layers(bundle.manifest, query).items()
        }
        for mapped in run(TileMapper(bundle.for_tiles(), query, lattice), tiles()):
            for name, bands in mapped.bands.items():
                writers[name](bands, mapped.window)
            classed += int(np.count_nonzero(mapped.bands["habitat"] != NO_CLASS))
            known += mapped.known
            problems.add(mapped.problem)
        if not classed and query is not EXPLORE:
            # Of the two causes, "too little ground" sorts last, and holds if any tile has it.
            raise Refusal(max(problems, default="it holds no depths; check its source"))
    return classed, known
