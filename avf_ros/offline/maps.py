"""The mapper's maps as GeoTIFFs."""

from pathlib import Path

from avf_ros.autonomy.map_index import MapIndex
from avf_ros.files.geotiffs import write_classes, write_raster
from avf_ros.files.rasters import Cells
from avf_ros.models.manifest import Manifest, cluster_name
from avf_ros.sensing.grid import Grid


def write_maps(
    folder: Path, index: MapIndex, manifest: Manifest, utility: Grid | None, cells: Cells | None
) -> None:
    classes, clusters = manifest.classes, [cluster_name(n) for n in range(manifest.components)]
    write_classes(folder / "habitat.tif", index.habitat(), classes, cells)
    write_classes(folder / "clusters.tif", index.clusters(), clusters, cells)
    write_raster(folder / "probabilities.tif", index.probabilities(), classes, cells)
    if utility:
        write_raster(folder / "utility.tif", utility, ["utility"], cells)
