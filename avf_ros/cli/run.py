"""avf run"""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from avf_ros.cli import options
from avf_ros.sensing.conventions import Conventions
from avf_ros.sensing.refusal import Refusal


@options.with_settings
def run(
    model: options.Model,
    bathymetry: options.Bathymetry = None,
    device: Annotated[str | None, Option(help="auto, tensorrt, cuda or cpu.")] = None,
    topics: options.Topics = None,
    namespace: options.Namespace = "",
    state_dir: Annotated[str | None, Option(help="Where a restart resumes from, or none.")] = None,
    params: Annotated[Path | None, Option(help="A ROS parameter file.")] = None,
    *,
    asked: options.QueryOptions,
    conventions: Conventions,
) -> None:
    """Start the nodes, and keep them running until Ctrl-C."""
    from avf_ros.nodes.interfaces import SET_QUERY, ros_type
    from avf_ros.nodes.processes import keep_running, running_nodes

    # What the nodes would refuse is refused here, once.
    ros_type(SET_QUERY)
    bundle = options.open_bundle(model, device or "auto")
    options.parse_query(bundle, asked)
    if not params:  # which may settle what is in doubt
        options.open_chart(bundle, conventions, options.open_raster(bathymetry, conventions))
    if params and not params.is_file():
        raise Refusal(f"{params}: no such file; check the path")
    names = ["classifier", "mapper", "planner"] if bundle.manifest.bathymetry else ["classifier"]
    del bundle
    parameters = {
        "model": model,
        "device": device,
        "state_dir": state_dir,
        "bathymetry": bathymetry,
        **{name: value for name, value in asdict(asked).items() if value},
        **dict(asdict(conventions).items() - asdict(Conventions()).items()),
    }
    with (
        running_nodes(names, parameters, namespace, options.parse_topics(topics), params) as nodes,
        suppress(KeyboardInterrupt),
    ):
        raise Exit(keep_running(nodes))
