"""avf map"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import GridConventions


@options.with_settings
def map(
    model: options.Model,
    bathymetry: Annotated[Path, Argument(help=options.RASTER)],
    out: options.OutFolder,
    device: options.Device = "auto",
    scheduler: Annotated[str, Option(metavar="ADDRESS", help="Map on this Dask cluster.")] = "",
    overwrite: options.Overwrite = False,
    *,
    asked: options.QueryOptions,
    conventions: GridConventions,
) -> None:
    """Map habitats from bathymetry and, with a query, where to look."""
    from avf_ros.autonomy.indexer import mapping_spec
    from avf_ros.files.outputs import staged
    from avf_ros.files.rasters import open_bathymetry
    from avf_ros.offline.maps import Runner, map_raster
    from avf_ros.sensing.threads import in_threads

    bundle = options.open_bundle(model, device, only=["bathymetry"])
    mapping_spec(bundle)
    query = options.parse_query(bundle, asked)
    with ExitStack() as stack:
        folder = stack.enter_context(staged(out, options.MAP_FILES, overwrite, [bathymetry]))
        run: Runner = in_threads
        if scheduler:
            from avf_ros.offline.dask_cluster import on_cluster

            run = stack.enter_context(on_cluster(scheduler))
        with open_bathymetry(bathymetry, conventions) as file, progress_bar() as bar:
            classed, known = map_raster(folder, bundle, file, query, bar, run)
    say(f"Wrote maps of {classed:,} cells to {out}")
    if known > classed:
        say(f"{known - classed:,} more have no class: isolated, or far from the training depths")
