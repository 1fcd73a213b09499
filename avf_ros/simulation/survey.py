"""A labelled survey of a simulated seabed, as tables with their photos and sounds."""

from pathlib import Path

import numpy as np
import soundfile

from avf_ros.files.answers import write_csv
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Progress
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.terrain import PATCH_CELLS
from avf_ros.simulation.seabed import CLASSES
from avf_ros.simulation.sounds import RATE_HZ
from avf_ros.simulation.sources import Sources

CLIP_S = 1.0
STRIPS = 12  # each is a group; every fourth is held out for the test table


def write_survey(
    folder: Path,
    rng: np.random.Generator,
    truth: Grid,
    sources: Sources,
    count: int,
    progress: Progress,
) -> None:
    """`train.csv` and `test.csv`, with `count` rows between them, from west-east strips."""
    rows, columns = np.nonzero(truth.values >= 0)
    strips = np.searchsorted(np.quantile(rows, np.arange(1, STRIPS) / STRIPS), rows)
    held_out = strips % 4 == 1
    # No training row may have a test row inside its patch.
    reach = np.arange(PATCH_CELLS) - PATCH_CELLS // 2
    near_test = np.isin(rows, np.unique(rows[held_out])[:, None] + reach)
    allowed = np.flatnonzero(held_out | ~near_test)
    if near_test.all() or not held_out.any():
        raise Refusal("the grid is too small for separate training and test strips; use a larger")
    for name in ("photos", "sounds"):
        (folder / name).mkdir()
    tables: dict[bool, list[list[object]]] = {False: [], True: []}
    for number, cell in enumerate(np.sort(rng.choice(allowed, count))):
        habitat, test = int(truth.values[rows[cell], columns[cell]]), bool(held_out[cell])
        image, audio = f"photos/{number:05}.jpg", f"sounds/{number:05}.flac"
        share = slice(strips[cell], None, STRIPS)
        (folder / image).write_bytes(sources.jpeg(habitat, test, share))
        soundfile.write(folder / audio, sources.samples(habitat, test, CLIP_S, share), RATE_HZ)
        x_m, y_m = (round(float(v), 3) for v in truth.centres(rows[cell], columns[cell]))
        tables[test].append([x_m, y_m, image, audio, CLASSES[habitat], f"strip-{strips[cell]:02}"])
        progress("Simulating the survey", number + 1, count)
    for name, test in (("train.csv", False), ("test.csv", True)):
        write_csv(folder / name, ["x", "y", "image", "audio", "label", "group"], tables[test])
