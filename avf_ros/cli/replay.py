"""avf replay"""

from typing import Annotated

from typer import Option

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say


def replay(
    model: options.Model,
    bag: options.Bag,
    out: options.OutFolder,
    query_image: options.QueryImage = None,
    query_class: options.QueryClass = None,
    crs: Annotated[str | None, Option(help="The system of the bag's map frame: EPSG:N.")] = None,
    bathymetry: options.Bathymetry = None,
    map_frame: Annotated[str, Option(help="The frame of --bathymetry's coordinates.")] = "map",
    topics: options.Topics = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Run the classifier and the mapper over a bag, without ROS."""
    from avf_ros.files.bags import read_bag
    from avf_ros.files.outputs import staged
    from avf_ros.files.rasters import parse_crs, read_bathymetry
    from avf_ros.offline import replay as offline

    bundle = options.open_bundle(model, device)
    query = options.parse_query(bundle, query_image, query_class)
    raster = read_bathymetry(bathymetry, map_frame) if bathymetry else None
    system = parse_crs(crs) if crs else None
    with (
        read_bag(bag, options.parse_topics(topics)) as reader,
        staged(out, options.REPLAY_FILES, overwrite, [bag, bathymetry, model]) as folder,
        progress_bar() as bar,
    ):
        dive = offline.replay(bundle, reader, folder, query, raster, system, bar)
    say(f"Wrote {len(dive.observations)} observations to {out}; see {out / 'report.html'}")
