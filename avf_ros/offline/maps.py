"""The mapper's maps as GeoTIFFs."""

from pathlib import Path

from rasterio.crs import CRS

from avf_ros.autonomy.mapper import MapIndex
from avf_ros.files.rasters import write_classes, write_raster
from avf_ros.sensing.grid import Grid


def write_maps(
    folder: Path, index: MapIndex, classes: tuple[str, ...], utility: Grid | None, crs: CRS | None
) -> None:
    write_classes(folder / "habitat.tif", index.habitat(), crs, classes)
    write_raster(folder / "probabilities.tif", index.probabilities(), crs, classes)
    if utility:
        write_raster(folder / "utility.tif", utility, crs, ["utility"])
