"""A bathymetry file as depths on square, north-up cells in metres."""

from dataclasses import dataclass
from math import isclose, sqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from pyproj import CRS, Geod
from rasterio.transform import xy
from rasterio.warp import Resampling, calculate_default_transform, reproject

from avf_ros.files.grid_formats import Stored, read_stored
from avf_ros.sensing.conventions import METRES_PER_UNIT, SIGNS, GridConventions
from avf_ros.sensing.depths import DEEPEST_M, to_depths
from avf_ros.sensing.georeference import DEGREES, convert, metric_system, parse_crs
from avf_ros.sensing.grid import Grid, check_cell_count
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal, blaming

COARSEST_DEGREES = 0.02  # over 2 km: no survey's cell
FINEST_M = 0.005
MAX_SCALE_ERROR = 0.02  # Web Mercator's metres are far from true
UNKNOWN_SYSTEM = 'LOCAL_CS["unknown",UNIT["metre",1]]'


class Cells(NamedTuple):
    """A file's own cells."""

    system: str
    transform: rasterio.Affine
    known: Array


@dataclass(frozen=True)
class Raster:
    depth: Grid
    """Metres, positive down; NaN where unknown or dry."""
    name: str = "the raster"
    stored: Cells | None = None
    """Where `depth` had to be reprojected from them."""

    @property
    def stored_system(self) -> str:
        return self.stored.system if self.stored else self.depth.system


def read_bathymetry(path: Path, conventions: GridConventions | None = None) -> Raster:
    conventions = conventions or GridConventions()
    with blaming(path), rasterio.Env():
        stored = read_stored(path, conventions.layer)
        crs = _horizontal_system(stored, conventions.raster_crs)
        depths = _depths(stored, crs, _ground_scale(stored, crs)[1], conventions)
        # A linear kernel would smooth some rows more than others, and smooth ground reads as sand.
        depth, cells = _on_square_cells(depths, stored, crs, Resampling.cubic)
    return Raster(depth, str(path), cells)


def read_utility(path: Path) -> tuple[Grid, str]:
    """The first band, and the file's own reference system."""
    with blaming(path), rasterio.Env():
        stored = read_stored(path, "1")
        if not np.isfinite(stored.values).any():
            raise Refusal("it holds no utility; map with a query")
        crs = _horizontal_system(stored, "")
        grid, cells = _on_square_cells(stored.values, stored, crs, Resampling.nearest)
    return grid, cells.system if cells else grid.system


def _on_square_cells(
    values: Array, stored: Stored, crs: CRS | None, resampling: Resampling
) -> tuple[Grid, Cells | None]:
    """And the file's cells, if they are others."""
    system, cell_m, is_true = _ground_scale(stored, crs)
    step_x, skew_x, left, skew_y, step_y, first_y = stored.transform[:6]
    # Sides count as equal while the difference adds up to under half a cell.
    square = isclose(step_x, abs(step_y), rel_tol=0.5 / len(values)) and not (skew_x or skew_y)
    if not (square and is_true):
        cells = Cells(crs.to_wkt() if crs else "", stored.transform, np.isfinite(values))
        return _reprojected(values, cells, system, cell_m, resampling), cells
    if step_y < 0:
        values, first_y = values[::-1].copy(), first_y + len(values) * step_y
    return Grid(values, left, first_y, step_x, system=system), None


def _horizontal_system(stored: Stored, given: str) -> CRS | None:
    if given.lower() == "local":
        return None
    crs = parse_crs(given) if given else stored.crs
    crs = crs.sub_crs_list[0] if crs and crs.is_compound else crs
    if crs and crs.is_bound and crs.source_crs and crs.source_crs.to_epsg():
        crs = crs.source_crs
    crs = crs if crs and (crs.is_projected or crs.is_geographic) else None
    reach_x, reach_y = np.abs(_corners(stored.transform, stored.values.shape)).max(1)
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
    row, column = np.array(stored.values.shape) // 2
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


def _depths(stored: Stored, crs: CRS | None, cell_m: float, conventions: GridConventions) -> Array:
    unit = conventions.depth_unit or stored.unit
    if not unit and crs and crs.is_projected and crs.axis_info[0].unit_conversion_factor != 1:
        raise Refusal("its coordinates are in feet, and its depths name no unit; set --depth-unit")
    if not unit and _too_large_for_metres(stored.values, cell_m):
        raise Refusal(
            "its values are too deep or too steep for metres; set --depth-unit to cm, mm or, "
            "if they are metres, m"
        )
    sign = SIGNS.get(conventions.depth_sign, stored.sign)
    return to_depths(stored.values, sign, METRES_PER_UNIT[unit or "m"])


def _too_large_for_metres(values: Array, cell_m: float) -> bool:
    sample = np.abs(values[:: max(1, values.size // 100_000)].astype(np.float64))
    if len(np.unique(sample[np.isfinite(sample) & (sample > DEEPEST_M)])) > 5:  # more than fills
        return True
    steps = np.abs(np.diff(sample))
    if not len(steps := steps[np.isfinite(steps)]) or np.nanmedian(sample) < 100:
        return False
    # Whole numbers are often centimetres, and no whole survey is a cliff.
    steepest = 0.3 if (steps % 1 == 0).all() else 1.0
    return bool(np.median(steps) > 1 + steepest * cell_m)


def _reprojected(
    depths: Array, cells: Cells, system: str, cell_m: float, resampling: Resampling
) -> Grid:
    rows, columns = depths.shape
    x, y = _corners(cells.transform, depths.shape)
    systems = {"src_crs": cells.system or UNKNOWN_SYSTEM, "dst_crs": system or UNKNOWN_SYSTEM}
    bounds = {"left": x.min(), "bottom": y.min(), "right": x.max(), "top": y.max()}
    transform, width, height = calculate_default_transform(
        **systems, width=columns, height=rows, **bounds, resolution=cell_m
    )
    check_cell_count(height, width)
    level = np.nanmin(depths)
    target = np.full((height, width), np.nan, np.float32)
    reproject(
        depths - level,
        target,
        **systems,
        src_transform=cells.transform,
        dst_transform=transform,
        src_nodata=np.nan,
        dst_nodata=np.nan,
        resampling=resampling,
    )
    target = np.clip(target[::-1] + level, level, np.nanmax(depths))
    return Grid(target, transform.c, transform.f - height * cell_m, cell_m, system=system)
