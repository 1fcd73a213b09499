"""avf demo"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Option

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import Conventions

if TYPE_CHECKING:
    from avf_ros.models.bundle import Bundle
    from avf_ros.sensing.records import Observation

DEMO_MODEL = Path(__file__).parent.parent / "demo_model"
DEMO_SEED = 1  # the model was trained on the seabed of seed 0


def demo(
    out: options.OutFolder,
    live: Annotated[bool, Option("--live", help="Play the dive to the real nodes.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Fly a simulated dive with the demo model, and race the planner against a lawnmower."""
    from avf_ros.files.outputs import staged
    from avf_ros.simulation.world import simulate

    bundle = options.open_bundle(DEMO_MODEL, "auto")
    with (
        staged(out, [*options.REPLAY_FILES, "tracks.png"], overwrite) as folder,
        TemporaryDirectory() as world,
    ):
        simulate(Path(world), DEMO_SEED, rows=0)
        (_fly_live if live else _replay)(bundle, Path(world), folder)
        _race(bundle, folder / "tracks.png")
    say(f"Open {out / 'report.html'} and {out / 'tracks.png'}")


def _race(bundle: "Bundle", picture: Path) -> None:
    import numpy as np

    from avf_ros.reports.race_picture import race_picture
    from avf_ros.simulation.closed_loop import BUDGET_M, STRATEGIES, Vehicle, make_trial
    from avf_ros.simulation.seabed import CLASSES, generate_terrain

    trial = make_trial(generate_terrain(np.random.default_rng(DEMO_SEED)), DEMO_SEED)
    habitat, tracks = CLASSES[trial.target], {}
    say(f"Flying {BUDGET_M:,.0f} m in search of {habitat}, with the planner and as a lawnmower")
    for name in ("avf_ros", "lawnmower"):
        track = STRATEGIES[name](Vehicle(bundle, trial))
        tracks[label := f"{name}: {trial.found(track)} cells of {habitat}"] = track
        say(f"  {label}")
    wanted = trial.truth.with_values(trial.truth.values == trial.target)
    picture.write_bytes(race_picture(wanted, habitat, tracks))


def _replay(bundle: "Bundle", world: Path, folder: Path) -> None:
    from avf_ros.files.bags import read_bag
    from avf_ros.offline.replay import replay
    from avf_ros.simulation.seabed import CRS_NAME

    query = options.parse_query(bundle, options.QueryOptions([world / "query.jpg"]))
    chart = options.open_chart(bundle, Conventions(crs=CRS_NAME), None)
    with read_bag(world / "dive") as bag, progress_bar() as bar:
        replay(bundle, bag, chart, folder, query, progress=bar, budget_m=1000)


def _fly_live(bundle: "Bundle", world: Path, folder: Path) -> None:
    # Simulated answers must never reach a vehicle: stay on this machine, in a namespace of our own.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    namespace = f"/avf_demo_{os.getpid()}"

    from avf_ros.files.bags import read_bag
    from avf_ros.nodes.client import Client, spinning_node
    from avf_ros.nodes.player import play
    from avf_ros.nodes.processes import running_nodes

    with spinning_node("demo", namespace) as node, read_bag(world / "dive") as bag:
        client = Client(node, _print_answer)
        with running_nodes(
            ["classifier", "mapper"], {"model": DEMO_MODEL, "state_dir": "none"}, namespace
        ):
            say(f"set_query: {client.set_query((world / 'query.jpg').read_bytes())}")
            play(node, bag, rate=None)
            grids = {topic: client.grid(topic) for topic in ("habitat_grid", "utility_grid")}
    for topic, grid in grids.items():
        say(
            f"{topic}: {grid.columns} x {grid.rows} cells of {grid.resolution_m:g} m, "
            f"values {grid.values.min()} to {grid.values.max()}"
        )
    # The nodes' answers carry no pictures, so the report is that of the same dive replayed.
    _replay(bundle, world, folder)


def _print_answer(answer: "Observation") -> None:
    at = answer.position
    place = f"{at.x_m:9.1f} {at.y_m:10.1f}" if at else "no position"
    basis = "+".join(answer.sensors) + "  unknown" * answer.unknown
    say(f"habitat: {place:20}  {answer.label:20}{answer.probabilities.max():.2f}  {basis}")
