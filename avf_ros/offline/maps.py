"""The mapper's maps as GeoTIFFs."""

from pathlib import Path

from rasterio.crs import CRS

from avf_ros.autonomy.mapper import MapIndex
from avf_ros.files.rasters import write_classes, write_raster
from avf_ros.models.manifest import Manifest, cluster_name
from avf_ros.sensing.grid import Grid


def write_maps(
    folder: Path, index: MapIndex, manifest: Manifest, utility: Grid | None, crs: CRS | None
) -> None:
    classes, clusters = manifest.classes, [cluster_name(n) for n in range(manifest.components)]
    write_classes(folder / "habitat.tif", index.habitat(), crs, classes)
    write_classes(folder / "clusters.tif", index.clusters(), crs, clusters)
    write_raster(folder / "probabilities.tif", index.probabilities(), crs, classes)
    if utility:
        write_raster(folder / "utility.tif", utility, crs, ["utility"])
