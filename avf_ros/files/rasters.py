"""Bathymetry rasters in, GeoTIFF maps out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from math import isclose
from pathlib import Path

import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError

from avf_ros.sensing.grid import Grid, check_cell_count
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal, blaming
from avf_ros.sensing.terrain import without_fill


@dataclass(frozen=True)
class Raster:
    depth: Grid
    """Metres, positive down; NaN where unknown or dry."""
    crs: CRS | None
    name: str = "the raster"


def parse_crs(name: str) -> CRS:
    try:
        with rasterio.Env():
            crs = CRS.from_user_input(name)
    except (CRSError, ValueError) as error:
        raise Refusal(f"{name!r} is no reference system; give one such as EPSG:32750") from error
    with blaming(name):
        _check_metres(crs)
    return crs


def read_bathymetry(path: Path, frame_id: str = "map") -> Raster:
    """The first band, which may hold elevations or positive-down depths."""
    with blaming(path), warnings.catch_warnings():
        warnings.simplefilter("error", NotGeoreferencedWarning)
        if not path.is_file():
            raise Refusal("no such file; check the path")
        try:
            with rasterio.open(path, driver="GTiff") as source:
                return Raster(_read_depth(source, frame_id), source.crs, str(path))
        except (RasterioError, NotGeoreferencedWarning) as error:
            raise Refusal(
                "not a whole, georeferenced GeoTIFF; export the grid as one (gdal_translate)"
            ) from error


def _read_depth(source: rasterio.DatasetReader, frame_id: str) -> Grid:
    if source.crs:
        _check_metres(source.crs)
    check_cell_count(source.height, source.width)
    if source.dtypes[0] == "uint8" and source.count >= 3:
        raise Refusal("this is a colour picture, not depths; export the grid's values")
    step_x, skew_x, left, skew_y, step_y, first_y = source.transform[:6]
    # Sides count as equal while the difference adds up to under half a cell.
    if skew_x or skew_y or not isclose(step_x, abs(step_y), rel_tol=0.5 / source.height):
        raise Refusal("its cells are not square and north-up; resample it (gdalwarp -tr SIZE SIZE)")
    stored = source.read(1, masked=True, out_dtype=np.float64).filled(np.nan)
    depth = _depth_from(without_fill(stored * source.scales[0] + source.offsets[0]))
    if step_y < 0:
        depth, first_y = depth[::-1].copy(), first_y + source.height * step_y
    return Grid(depth, left, first_y, step_x, frame_id)


def _check_metres(crs: CRS) -> None:
    if crs.is_geographic or crs.units_factor[1] != 1:
        raise Refusal(
            "its coordinates are not in metres; use a projected system such as UTM "
            "(gdalwarp -t_srs EPSG:N)"
        )


def _depth_from(heights: Array) -> Array:
    below, above = np.count_nonzero(heights < 0), np.count_nonzero(heights > 0)
    if not below + above:
        raise Refusal("it holds no depths; check the export")
    if below < above < 50 * below:
        raise Refusal(
            f"{above / (above + below):.0%} of its values are positive, which could be land or "
            "depths; set the land to nodata"
        )
    depth = -heights if below >= above else heights
    depth[depth <= 0] = np.nan
    return depth


def write_raster(
    path: Path, grid: Grid, crs: CRS | None, band_names: Sequence[str], nodata: float = np.nan
) -> None:
    bands = np.atleast_3d(grid.values)[::-1].transpose(2, 0, 1)
    step = grid.resolution_m
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        width=grid.columns,
        height=grid.rows,
        count=len(bands),
        dtype=bands.dtype,
        crs=crs,
        transform=rasterio.Affine(step, 0, grid.x_min_m, 0, -step, grid.y_max_m),
        nodata=nodata,
        compress="deflate",
        zlevel=1,
        tiled=True,
        photometric="minisblack",
    ) as target:
        target.write(bands)
        target.descriptions = tuple(band_names)


def write_classes(path: Path, classes: Grid, crs: CRS | None, names: Sequence[str]) -> None:
    """Int8 class indices as bytes, so that -1 becomes the nodata value 255."""
    write_raster(path, classes.with_values(classes.values.view(np.uint8)), crs, [path.stem], 255)
    with rasterio.open(path, "r+") as target:
        target.update_tags(**{f"CLASS_{index}": name for index, name in enumerate(names)})
