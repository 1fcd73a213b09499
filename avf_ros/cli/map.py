"""avf map"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import GridConventions
from avf_ros.sensing.refusal import blaming


@options.with_conventions
def map(
    model: options.Model,
    bathymetry: Annotated[Path, Argument(help=options.RASTER)],
    out: options.OutFolder,
    query_image: options.QueryImage = None,
    query_class: options.QueryClass = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
    *,
    conventions: GridConventions,
) -> None:
    """Map habitats from bathymetry and, with a query, where to look."""
    from avf_ros.autonomy.mapper import Mapper
    from avf_ros.files.outputs import staged
    from avf_ros.files.rasters import read_bathymetry
    from avf_ros.offline.maps import write_maps

    bundle, raster = options.open_bundle(model, device), read_bathymetry(bathymetry, conventions)
    mapper, query = Mapper(bundle), options.parse_query(bundle, query_image, query_class)
    with staged(out, options.MAP_FILES, overwrite, [bathymetry]) as folder:
        with blaming(bathymetry), progress_bar() as bar:
            index = mapper.index(raster.depth, bar)
        utility = index.utility(query) if query else None
        write_maps(folder, index, bundle.manifest, utility, raster.stored)
    say(f"Wrote maps of {index.known_cells:,} cells to {out}")
    if index.left_out_cells:
        say(f"{index.left_out_cells:,} more are nodata: isolated, or far from the training depths")
