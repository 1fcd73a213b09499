"""A dive over a simulated seabed, as a ROS 2 bag."""

from operator import itemgetter
from pathlib import Path

import numpy as np

from avf_ros.files.answers import write_csv
from avf_ros.files.bag_writer import write_bag
from avf_ros.files.message_types import make
from avf_ros.messages.grids import encode_grid_map
from avf_ros.messages.images import encode_compressed_image
from avf_ros.messages.poses import encode_odometry
from avf_ros.messages.sounds import encode_hydrophone
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import NS_PER_S, Array, Position, Sound
from avf_ros.simulation.seabed import CLASSES
from avf_ros.simulation.sounds import RATE_HZ
from avf_ros.simulation.sources import Sources

START_NS = 1_800_000_000 * NS_PER_S
FRAMES = 160
FRAME_NS = 4 * NS_PER_S
TICK_NS = NS_PER_S // 2  # between poses, and the length of a sound chunk
SPEED_M_S = 2.0
ALTITUDE_M = 2.0


def write_dive(
    folder: Path, rng: np.random.Generator, depth: Grid, truth: Grid, sources: Sources
) -> None:
    """The bag `dive/`, and each frame's position and class in `dive_truth.csv`."""
    ticks_per_frame = FRAME_NS // TICK_NS
    x_m, y_m = _track(rng, truth, FRAMES * ticks_per_frame + 1)
    rows, columns, _ = truth.cells(x_m, y_m)
    z_m = ALTITUDE_M - depth.values[rows, columns]
    stamps = [START_NS + tick * TICK_NS for tick in range(len(x_m))]
    messages = [(START_NS, "/bathymetry", encode_grid_map(make, depth, START_NS))]
    for stamp_ns, *point in zip(stamps, x_m, y_m, z_m, strict=True):
        odometry = encode_odometry(make, Position(stamp_ns, depth.frame_id, *point))
        messages.append((stamp_ns, "/odometry", odometry))
    answers = []
    for first in range(0, FRAMES * ticks_per_frame, ticks_per_frame):
        # A frame falls halfway between two poses, so its position has to be interpolated.
        tick = first + ticks_per_frame - 1
        stamp_ns = stamps[tick] + TICK_NS // 2
        at = float(x_m[tick : tick + 2].mean()), float(y_m[tick : tick + 2].mean())
        habitat = int(truth.values[truth.cells(*at)[:2]])
        habitat = habitat if habitat >= 0 else int(truth.values[rows[tick], columns[tick]])
        frame = encode_compressed_image(make, sources.jpeg(habitat, True), stamp_ns, "camera")
        messages.append((stamp_ns, "/camera/compressed", frame))
        answers.append([stamp_ns, round(at[0], 3), round(at[1], 3), CLASSES[habitat]])
        samples = sources.samples(habitat, True, FRAME_NS / NS_PER_S)
        for index, chunk in enumerate(np.split(samples, ticks_per_frame), start=first):
            sound = encode_hydrophone(make, Sound(stamps[index], RATE_HZ, chunk))
            messages.append((stamps[index + 1], "/hydrophone", sound))
    with write_bag(folder / "dive") as bag:
        for time_ns, topic, message in sorted(messages, key=itemgetter(0)):
            bag.write(topic, time_ns, message, latched=topic == "/bathymetry")
    write_csv(folder / "dive_truth.csv", ["stamp_ns", "x", "y", "label"], answers)


def _track(rng: np.random.Generator, truth: Grid, ticks: int) -> tuple[Array, Array]:
    """Of some random legs, flown out and back over known ground, the one with the most variety."""
    known = np.argwhere(truth.values >= 0)
    along_m = np.arange(ticks) * SPEED_M_S * TICK_NS / NS_PER_S
    legs = []
    for row, column in rng.choice(known, 200):
        x_m, y_m = truth.centres(row, column)
        heading = rng.uniform(0, 2 * np.pi) + 0.5 * np.sin(along_m / 120)
        x_m = x_m + np.cumsum(np.cos(heading) * np.diff(along_m, prepend=0))
        y_m = y_m + np.cumsum(np.sin(heading) * np.diff(along_m, prepend=0))
        rows, columns, inside = truth.cells(x_m, y_m)
        habitats = np.where(inside, truth.values[rows, columns], -1)
        reach = int(np.argmax(np.append(habitats, -1) < 0))
        rarest = np.bincount(habitats[:reach], minlength=len(CLASSES)).min()
        legs.append(((reach, rarest), x_m[:reach], y_m[:reach]))
    _, x_m, y_m = max(legs, key=itemgetter(0))
    return np.pad(x_m, (0, ticks - len(x_m)), "reflect"), np.pad(
        y_m, (0, ticks - len(y_m)), "reflect"
    )
