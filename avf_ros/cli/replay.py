"""avf replay"""

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import Conventions


@options.with_settings
def replay(
    model: options.Model,
    bag: options.Bag,
    out: options.OutFolder,
    bathymetry: options.Bathymetry = None,
    topics: options.Topics = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
    *,
    asked: options.QueryOptions,
    conventions: Conventions,
) -> None:
    """Run the classifier and the mapper over a bag, without ROS."""
    from avf_ros.files.bags import read_bag
    from avf_ros.files.outputs import staged
    from avf_ros.messages.inputs import inputs_for
    from avf_ros.offline import replay as offline

    bundle = options.open_bundle(model, device)
    query = options.parse_query(bundle, asked)
    raster = options.open_raster(bathymetry, conventions)
    chart = options.open_chart(bundle, conventions, raster)
    wanted = inputs_for(bundle.manifest.sensors, has_raster=raster is not None)
    with (
        read_bag(bag, options.parse_topics(topics), wanted) as reader,
        staged(out, options.REPLAY_FILES, overwrite, [bag, bathymetry, model]) as folder,
        progress_bar() as bar,
    ):
        dive = offline.replay(bundle, reader, chart, folder, query, raster, bar)
    say(f"Wrote {len(dive.observations)} observations to {out}; see {out / 'report.html'}")
