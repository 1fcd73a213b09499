"""Maps as cloud-optimised GeoTIFFs, written whole or a window at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.warp import Resampling
from rasterio.windows import Window

from avf_ros.files.raster_cells import Cells
from avf_ros.files.rasters import Filed
from avf_ros.sensing.colours import class_colours
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array

NO_CLASS = 255


class Layer(NamedTuple):
    """Float32 bands with these names; or one band of the indices of `classes`."""

    bands: Sequence[str]
    classes: Sequence[str] = ()
    unit: str = ""


def as_bands(grid: Grid, onto: Filed | None = None) -> Array:
    """[bands, rows, columns] as a file holds them, on its own cells or on another file's."""
    is_classes = grid.values.dtype == np.int8  # as bytes, -1 becomes NO_CLASS
    values, nodata = (grid.values.view(np.uint8), NO_CLASS) if is_classes else (grid.values, np.nan)
    bands = np.atleast_3d(values)[::-1].transpose(2, 0, 1)
    if onto:
        bands = Cells.of(grid).warped(bands, onto.cells, nodata, Resampling.nearest)
        bands[:, ~onto.known] = nodata
    return np.ascontiguousarray(bands)


@contextmanager
def open_map(path: Path, layer: Layer, cells: Cells) -> Iterator[Callable[[Array, Window], None]]:
    """The function that writes a window's bands. A window that is left out is unknown."""
    draft = path.with_suffix(".draft")  # the format cannot be written out of order
    with rasterio.open(
        draft,
        "w",
        "GTiff",
        *cells.shape[::-1],
        len(layer.bands),
        cells.system or None,
        cells.transform,
        np.uint8 if layer.classes else np.float32,
        NO_CLASS if layer.classes else np.nan,
        tiled=True,
        sparse_ok=True,
        photometric="palette" if layer.classes else "minisblack",
    ) as target:
        target.descriptions = tuple(layer.bands)
        target.units = (layer.unit,) * len(layer.bands)
        if layer.classes:
            target.update_tags(**{f"CLASS_{n}": name for n, name in enumerate(layer.classes)})
            target.write_colormap(1, dict(enumerate(class_colours(len(layer.classes)).tolist())))
        yield lambda bands, window: target.write(bands, window=window)
    options = {"compress": "deflate", "level": 1, "blocksize": 256, "bigtiff": "if_safer"}
    rasterio.shutil.copy(
        draft, path, "COG", overview_resampling="nearest", num_threads="all_cpus", **options
    )
    draft.unlink()
    if layer.classes:
        _write_class_names(path, layer.classes)


def _write_class_names(path: Path, names: Sequence[str]) -> None:
    """TIFF has no place for them that QGIS reads, so they go in GDAL's file beside it."""
    dataset = Element("PAMDataset")
    categories = SubElement(SubElement(dataset, "PAMRasterBand", band="1"), "CategoryNames")
    for name in names:
        SubElement(categories, "Category").text = name
    ElementTree(dataset).write(f"{path}.aux.xml", "utf-8")


def write_map(path: Path, layer: Layer, grid: Grid, onto: Filed | None = None) -> None:
    cells = onto.cells if onto else Cells.of(grid)
    with open_map(path, layer, cells) as write:
        write(as_bands(grid, onto), cells.whole)


def write_bathymetry(path: Path, depth: Grid) -> None:
    write_map(path, Layer(["elevation"], unit="m"), depth.with_values(-depth.values))
