"""avf play"""

from typing import Annotated

from typer import Option

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say


def play(
    bag: options.Bag,
    rate: Annotated[float, Option(min=0.001, help="Times the recorded speed.")] = 1.0,
    lockstep: Annotated[
        bool,
        Option("--lockstep", help="Send each frame once the last is answered: none is skipped."),
    ] = False,
    wait: Annotated[float, Option(min=0, help="Seconds to wait for the classifier.")] = 60.0,
    start: options.Start = 0.0,
    topics: options.Topics = None,
    namespace: options.Namespace = "",
) -> None:
    """Play a bag to the topics image, audio, bathymetry, pose and /tf."""
    from avf_ros.files.bags import read_bag
    from avf_ros.nodes import player
    from avf_ros.nodes.client import spinning_node

    player.make_room_for_frames()
    with (
        read_bag(bag, options.parse_topics(topics), start_s=start) as reader,
        spinning_node("player", namespace) as node,
        progress_bar() as bar,
    ):
        count = player.play(node, reader, None if lockstep else rate, wait, bar)
    for loss in reader.losses:
        say(f"{bag}: {loss}")
    say(f"Played {count} messages")
