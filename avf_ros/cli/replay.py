"""avf replay"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import Conventions


@options.with_settings
def replay(
    model: options.Model,
    bag: options.Bag,
    out: options.OutFolder,
    bathymetry: options.Bathymetry = None,
    start: options.Start = 0.0,
    budget: Annotated[
        float,
        Option(min=0, metavar="METRES", help="With a query, plan a path this long; 0 for none."),
    ] = 1000.0,
    expect: Annotated[
        Path | None,
        Option(metavar="DIR", help="Exit with 1 if it differs from this earlier replay."),
    ] = None,
    tolerance: Annotated[
        float, Option(min=0, max=1, help="The share of answers or cells that may differ.")
    ] = 0.01,
    topics: options.Topics = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
    *,
    asked: options.QueryOptions,
    conventions: Conventions,
) -> None:
    """Run the classifier, the mapper and the planner over a bag, without ROS."""
    from avf_ros.files.bags import read_bag
    from avf_ros.files.outputs import staged
    from avf_ros.messages.inputs import inputs_for
    from avf_ros.offline import replay as offline
    from avf_ros.offline.regression import ANSWERS, differences, read_answers

    if expect:
        read_answers(expect)
    bundle = options.open_bundle(model, device)
    query = options.parse_query(bundle, asked)
    raster = options.open_raster(bathymetry, conventions)
    chart = options.open_chart(bundle, conventions, raster)
    wanted = inputs_for(bundle.manifest.sensors, has_raster=raster is not None)
    with (
        read_bag(bag, options.parse_topics(topics), wanted, start) as reader,
        staged(
            out,
            options.REPLAY_FILES,
            overwrite,
            [bag, bathymetry, model, expect and expect / ANSWERS],
        ) as folder,
        progress_bar() as bar,
    ):
        dive = offline.replay(bundle, reader, chart, folder, query, raster, bar, budget)
    say(f"Wrote {len(dive.observations)} observations to {out}; see {out / 'report.html'}")
    if expect:
        found = differences(expect, out, tolerance)
        say("\n".join([f"It {'differs from' if found else 'matches'} {expect}", *found]))
        raise Exit(1 if found else 0)
