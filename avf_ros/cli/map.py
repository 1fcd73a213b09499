"""avf map"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import GridConventions
from avf_ros.sensing.refusal import Refusal, blaming


@options.with_settings
def map(
    model: options.Model,
    bathymetry: Annotated[Path, Argument(help=options.RASTER)],
    out: options.OutFolder,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
    *,
    asked: options.QueryOptions,
    conventions: GridConventions,
) -> None:
    """Map habitats from bathymetry and, with a query, where to look."""
    from avf_ros.autonomy.mapper import Mapper
    from avf_ros.files.outputs import staged
    from avf_ros.files.rasters import read_bathymetry
    from avf_ros.offline.maps import write_maps

    bundle, raster = options.open_bundle(model, device), read_bathymetry(bathymetry, conventions)
    mapper, query = Mapper(bundle), options.parse_query(bundle, asked)
    with staged(out, options.MAP_FILES, overwrite, [bathymetry]) as folder:
        with blaming(bathymetry), progress_bar() as bar:
            mapper.set_depth(raster.depth, bar)
            if mapper.indexer.problem and not asked.explore:
                raise Refusal(mapper.indexer.problem)
        write_maps(folder, mapper, bundle.manifest, query, raster.stored)
    index = mapper.belief.index
    usable = index.usable[index.entries[index.entries >= 0]]
    say(f"Wrote maps of {usable.sum():,} cells to {out}")
    if not usable.all():
        say(f"{(~usable).sum():,} more have no class: isolated, or far from the training depths")
