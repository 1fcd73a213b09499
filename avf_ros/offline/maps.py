"""The mapper's maps as GeoTIFFs."""

from pathlib import Path

from avf_ros.autonomy.mapper import Mapper
from avf_ros.autonomy.queries import Query
from avf_ros.files.geotiffs import write_classes, write_raster
from avf_ros.files.rasters import Cells
from avf_ros.models.manifest import Manifest, cluster_name


def write_maps(
    folder: Path, mapper: Mapper, manifest: Manifest, query: Query | None, cells: Cells | None
) -> None:
    classes, clusters = manifest.classes, [cluster_name(n) for n in range(manifest.components)]
    belief = mapper.belief
    write_classes(folder / "habitat.tif", belief.habitat(), classes, cells)
    write_classes(folder / "clusters.tif", belief.index.clusters(), clusters, cells)
    write_raster(folder / "probabilities.tif", belief.probabilities(), classes, cells)
    if query:
        write_raster(folder / "utility.tif", mapper.utility(query), ["utility"], cells)
