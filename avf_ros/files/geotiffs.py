"""Maps as GeoTIFFs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import rasterio
from rasterio.warp import reproject

from avf_ros.files.rasters import UNKNOWN_SYSTEM, Cells
from avf_ros.sensing.grid import Grid


def write_raster(
    path: Path,
    grid: Grid,
    band_names: Sequence[str],
    cells: Cells | None = None,
    nodata: float = np.nan,
    tags: Mapping[str, str] | None = None,
) -> None:
    """On the grid's own cells, or back on those of the file that it came from."""
    bands = np.atleast_3d(grid.values)[::-1].transpose(2, 0, 1)
    step, system = grid.resolution_m, grid.system
    transform = rasterio.Affine(step, 0, grid.x_min_m, 0, -step, grid.y_max_m)
    if cells:
        bands, _ = reproject(
            np.ascontiguousarray(bands),
            np.full((len(bands), *cells.known.shape), nodata, bands.dtype),
            src_transform=transform,
            src_crs=system or UNKNOWN_SYSTEM,
            dst_transform=cells.transform,
            dst_crs=cells.system or UNKNOWN_SYSTEM,
            src_nodata=nodata,
        )
        bands[:, ~cells.known] = nodata
        system, transform = cells.system, cells.transform
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        width=bands.shape[2],
        height=bands.shape[1],
        count=len(bands),
        dtype=bands.dtype,
        crs=system or None,
        transform=transform,
        nodata=nodata,
        compress="deflate",
        zlevel=1,
        tiled=True,
        photometric="minisblack",
    ) as target:
        target.write(bands)
        target.descriptions = tuple(band_names)
        target.update_tags(**tags or {})


def write_classes(
    path: Path, classes: Grid, names: Sequence[str], cells: Cells | None = None
) -> None:
    """Int8 class indices as bytes, so that -1 becomes the nodata value 255."""
    tags = {f"CLASS_{index}": name for index, name in enumerate(names)}
    as_bytes = classes.with_values(classes.values.view(np.uint8))
    write_raster(path, as_bytes, [path.stem], cells, 255, tags)


def write_bathymetry(path: Path, depth: Grid) -> None:
    write_raster(path, depth.with_values(-depth.values), ["elevation"])
    with rasterio.open(path, "r+") as target:
        target.units = ("m",)
