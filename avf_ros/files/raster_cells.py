"""Between a raster file's own cells and square, north-up ones in true metres."""

from collections.abc import Callable, Iterator
from math import isclose, sqrt
from typing import NamedTuple

import numpy as np
import rasterio
from pyproj import CRS, Geod
from rasterio.transform import xy
from rasterio.warp import Resampling, calculate_default_transform, reproject
from rasterio.windows import Window

from avf_ros.files.grid_formats import Stored
from avf_ros.sensing.georeference import DEGREES, convert, metric_system, parse_crs
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

COARSEST_DEGREES = 0.02  # over 2 km: no survey's cell
FINEST_M = 0.005
MAX_SCALE_ERROR = 0.02  # Web Mercator's metres are far from true
UNKNOWN_SYSTEM = 'LOCAL_CS["unknown",UNIT["metre",1]]'


class Cells(NamedTuple):
    """As a file has them."""

    system: str
    transform: rasterio.Affine
    shape: tuple[int, int]

    @staticmethod
    def of(grid: Grid) -> "Cells":
        """With the northern row first."""
        step = grid.resolution_m
        transform = rasterio.Affine(step, 0, grid.x_min_m, 0, -step, grid.y_max_m)
        return Cells(grid.system, transform, (grid.rows, grid.columns))

    @property
    def whole(self) -> Window:
        return Window(0, 0, *self.shape[::-1])

    def windows(self, side: int) -> Iterator[Window]:
        for row in range(0, self.shape[0], side):
            for column in range(0, self.shape[1], side):
                yield Window(column, row, side, side).crop(*self.shape)

    def part(self, window: Window) -> "Cells":
        moved = self.transform * rasterio.Affine.translation(window.col_off, window.row_off)
        return Cells(self.system, moved, (window.height, window.width))

    def around(self, other: "Cells", margin: int) -> Window:
        """The window that holds other cells, and a margin. It may be empty."""
        rows, columns = np.meshgrid(*(np.linspace(0, side, 5) for side in other.shape))
        x, y = other.transform * (columns, rows)
        if other.system != self.system:
            x, y = convert(other.system, self.system, x, y)
            if CRS(self.system).is_geographic:  # its longitudes may run from 0 to 360
                x = (x - self.transform.c + 180) % 360 - 180 + self.transform.c
        columns, rows = ~self.transform * (x, y)
        spans = (
            np.clip([np.floor(a.min() + 1e-4) - margin, np.ceil(a.max() - 1e-4) + margin], 0, side)
            for a, side in zip((rows, columns), self.shape, strict=True)
        )
        (top, bottom), (left, right) = (span.astype(int).tolist() for span in spans)
        return Window(left, top, right - left, bottom - top)

    def warped(self, bands: Array, to: "Cells", nodata: float, resampling: Resampling) -> Array:
        """From values on these cells to values on others."""
        return reproject(
            np.ascontiguousarray(bands),
            np.full((*bands.shape[:-2], *to.shape), nodata, bands.dtype),
            src_transform=self.transform,
            src_crs=self.system or UNKNOWN_SYSTEM,
            dst_transform=to.transform,
            dst_crs=to.system or UNKNOWN_SYSTEM,
            src_nodata=nodata,
            resampling=resampling,
            # GDAL would otherwise size its kernel by the window, and tiles would differ.
            XSCALE=1,
            YSCALE=1,
        )[0]


class Squares:
    """A file's values on square cells. They are its own, unless it `is_warped`."""

    def __init__(self, stored: Stored, given_system: str) -> None:
        self.crs = crs = _horizontal_system(stored, given_system)
        system, self.cell_m, is_true = _ground_scale(stored, crs)
        self.filed = Cells(crs.to_wkt() if crs else "", stored.transform, stored.shape)
        step_x, skew_x, left, skew_y, step_y, top = stored.transform[:6]
        # Sides count as equal while the difference adds up to under half a cell.
        square = isclose(step_x, abs(step_y), rel_tol=0.5 / stored.shape[0])
        self.is_warped = not (square and is_true) or bool(skew_x or skew_y)
        shape, step = stored.shape, step_x
        top = min(top, top + shape[0] * step_y) + shape[0] * step
        if self.is_warped:
            (x, y), step = _corners(stored.transform, shape), self.cell_m
            systems = (self.filed.system or UNKNOWN_SYSTEM, system or UNKNOWN_SYSTEM)
            bounds = (x.min(), y.min(), x.max(), y.max())
            corner, width, height = calculate_default_transform(
                *systems, *shape[::-1], *bounds, resolution=step
            )
            left, top, shape = corner.c, corner.f, (height, width)
        self.cells = Cells(system, rasterio.Affine(step, 0, left, 0, -step, top), shape)

    def grid(self, window: Window, values: Array | None = None) -> Grid:
        """A window of `cells`. With no values, it is only a geometry, and takes no memory."""
        system, transform, shape = self.cells.part(window)
        values = np.broadcast_to(np.float32("nan"), shape) if values is None else values
        bottom = transform.f - shape[0] * transform.a
        return Grid(values, transform.c, bottom, transform.a, system=system)

    def read(self, window: Window, read: Callable[[Window], Array], resampling: Resampling) -> Grid:
        """A window of `cells`, by a function that reads windows of the file."""
        if not self.is_warped:
            if self.filed.transform.e < 0:
                return self.grid(window, read(window)[::-1].copy())
            row = self.cells.shape[0] - window.row_off - window.height
            return self.grid(window, read(Window(window.col_off, row, window.width, window.height)))
        source = self.filed.around(wanted := self.cells.part(window), 4)
        if not (source.width and source.height and np.isfinite(values := read(source)).any()):
            return self.grid(window)
        level = np.nanmin(values)
        warped = self.filed.part(source).warped(values - level, wanted, np.nan, resampling)
        return self.grid(window, np.clip(warped[::-1] + level, level, np.nanmax(values)))


def _horizontal_system(stored: Stored, given: str) -> CRS | None:
    if given.lower() == "local":
        return None
    crs = parse_crs(given) if given else stored.crs
    crs = crs.sub_crs_list[0] if crs and crs.is_compound else crs
    if crs and crs.is_bound and crs.source_crs and crs.source_crs.to_epsg():
        crs = crs.source_crs
    crs = crs if crs and (crs.is_projected or crs.is_geographic) else None
    reach_x, reach_y = np.abs(_corners(stored.transform, stored.shape)).max(1)
    cell = sqrt(abs(stored.transform.determinant))
    on_earth = reach_x <= 360 + cell and reach_y <= 90 + cell
    if crs and crs.is_geographic and not (on_earth and (given or cell <= COARSEST_DEGREES)):
        raise Refusal(
            f"its reference system is in degrees, but its cells of {cell:g} and its coordinates "
            "look like metres; set --raster-crs to local, or to its true system"
        )
    if not (crs and crs.is_geographic) and not given and on_earth and cell < FINEST_M:
        raise Refusal(
            f"its cells of {cell:g} look like degrees, but its reference system does not say so; "
            "set --raster-crs to EPSG:4326, or to local for metres"
        )
    return crs


def _corners(transform: rasterio.Affine, shape: tuple[int, ...]) -> Array:
    """[2, 4]: x and y."""
    return np.array(xy(transform, [0, 0, shape[0], shape[0]], [0, shape[1]] * 2, offset="ul"))


def _ground_scale(stored: Stored, crs: CRS | None) -> tuple[str, float, bool]:
    """A system in true metres, a cell's side in it, and whether it is the file's own."""
    side = sqrt(abs(stored.transform.determinant))
    if crs is None:
        return "", side, True
    row, column = np.array(stored.shape) // 2
    x, y = xy(stored.transform, [row, row + 1, row], [column, column, column + 1])
    longitudes, latitudes = convert(crs.to_wkt(), DEGREES, x, y)
    if not np.isfinite([longitudes, latitudes]).all():
        raise Refusal(
            f"its coordinates lie outside {crs.name}; set --raster-crs to its true system"
        )
    area_m2, _ = Geod(ellps="WGS84").polygon_area_perimeter(longitudes, latitudes)
    side_m = sqrt(2 * abs(area_m2))
    if crs.is_projected and abs(side_m / side - 1) <= MAX_SCALE_ERROR:
        return crs.to_wkt(), side, True
    return metric_system(longitudes[0], latitudes[0]), float(f"{side_m:.3g}"), False
