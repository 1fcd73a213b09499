"""A bathymetry file as depths on square, north-up cells in metres, whole or a tile at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from rasterio.warp import Resampling
from rasterio.windows import Window

from avf_ros.files.grid_formats import Stored, open_stored
from avf_ros.files.raster_cells import Cells, Squares
from avf_ros.sensing.conventions import METRES_PER_UNIT, SIGNS, GridConventions
from avf_ros.sensing.depths import DEEPEST_M, Census
from avf_ros.sensing.grid import MAX_CELLS, Grid, check_cell_count
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal, blaming

MAX_STREAMED_CELLS = 2_000_000_000
CENSUS_SIDE = 512


class Filed(NamedTuple):
    """A file's own cells, where depths had to be reprojected from them."""

    cells: Cells
    known: Array


@dataclass(frozen=True)
class Raster:
    depth: Grid
    """Metres, positive down; NaN where unknown or dry."""
    name: str = "the raster"
    stored: Filed | None = None

    @property
    def stored_system(self) -> str:
        return self.stored.cells.system if self.stored else self.depth.system


class BathymetryFile:
    """One pass over the whole file settles its fills and sign, so every window agrees on them."""

    def __init__(self, stored: Stored, conventions: GridConventions, most: int) -> None:
        check_cell_count(*stored.shape, most)
        self._stored = stored
        self.squares = squares = Squares(stored, conventions.raster_crs)
        check_cell_count(*squares.cells.shape, most)
        self.mapped = squares.filed if squares.is_warped else squares.cells
        """The cells that its maps are written on."""
        unit, crs = conventions.depth_unit or stored.unit, squares.crs
        if not unit and crs and crs.is_projected and crs.axis_info[0].unit_conversion_factor != 1:
            raise Refusal(
                "its coordinates are in feet, and its depths name no unit; set --depth-unit"
            )
        self._census, lines = Census(METRES_PER_UNIT[unit or "m"]), []
        every = max(1, stored.shape[0] * stored.shape[1] // 100_000)
        for window in squares.filed.windows(CENSUS_SIDE):
            values = stored.read(window)
            if len(some := values[-window.row_off % min(every, CENSUS_SIDE) :: every]):
                lines.append(np.append(some, np.full((len(some), 1), np.nan), 1).ravel())
            self._census.add(values)
        if not unit and _too_large_for_metres(np.abs(np.concatenate(lines)), squares.cell_m):
            raise Refusal(
                "its values are too deep or too steep for metres; set --depth-unit to cm, mm or, "
                "if they are metres, m"
            )
        self._sign = self._census.sign(SIGNS.get(conventions.depth_sign, stored.sign))

    def _depths(self, window: Window) -> Array:
        return self._census.to_depths(self._stored.read(window), self._sign)

    def inner(self, window: Window, margin: int = 0) -> Window:
        """The square cells under a window of `mapped`, and `margin` more around them."""
        return self.squares.cells.around(self.mapped.part(window), margin + self.squares.is_warped)

    def read(self, window: Window, margin: int = 0) -> Raster:
        """The depths of `inner`."""
        squares, wanted, around = self.squares, self.mapped.part(window), self.inner(window, margin)
        check_cell_count(around.height, around.width, 2 * MAX_CELLS)
        # A linear kernel would smooth some rows more than others, and smooth ground reads as sand.
        depth = squares.read(around, self._depths, Resampling.cubic)
        stored = Filed(wanted, np.isfinite(self._depths(window))) if squares.is_warped else None
        return Raster(depth, stored=stored)


@contextmanager
def open_bathymetry(
    path: Path, conventions: GridConventions, most: int = MAX_STREAMED_CELLS
) -> Iterator[BathymetryFile]:
    """A refusal inside the block is put down to this file."""
    # GDAL's cache would otherwise grow to a twentieth of the machine's memory.
    with (
        blaming(path),
        rasterio.Env(),
        open_stored(path, conventions.layer) as stored,
        rasterio.Env(GDAL_CACHEMAX=min(2**22 + 4096 * stored.shape[1], 2**28)),
    ):
        yield BathymetryFile(stored, conventions, most)


def read_bathymetry(path: Path, conventions: GridConventions | None = None) -> Raster:
    with open_bathymetry(path, conventions or GridConventions(), MAX_CELLS) as file:
        return replace(file.read(file.mapped.whole), name=str(path))


def read_utility(path: Path) -> tuple[Grid, str]:
    """The first band, and the file's own reference system."""
    with blaming(path), rasterio.Env(), open_stored(path, "1") as stored:
        check_cell_count(*stored.shape)
        squares = Squares(stored, "")
        grid = squares.read(squares.cells.whole, stored.read, Resampling.nearest)
        if not np.isfinite(grid.values).any():
            raise Refusal("it holds no utility; map with a query")
    return grid, squares.filed.system


def _too_large_for_metres(sample: Array, cell_m: float) -> bool:
    """`sample` holds the sizes along some rows, with a NaN after each row."""
    if len(np.unique(sample[np.isfinite(sample) & (sample > DEEPEST_M)])) > 5:  # more than fills
        return True
    steps = np.abs(np.diff(sample))
    if not len(steps := steps[np.isfinite(steps)]) or np.nanmedian(sample) < 100:
        return False
    # Whole numbers are often centimetres, and no whole survey is a cliff.
    steepest = 0.3 if (steps % 1 == 0).all() else 1.0
    return bool(np.median(steps) > 1 + steepest * cell_m)
