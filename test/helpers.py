import csv
import shutil
import subprocess
import sys

import numpy as np
from rosbags.highlevel import AnyReader

from avf_ros.autonomy.chart import Chart
from avf_ros.autonomy.mapper import Mapper
from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.bags import read_bag
from avf_ros.files.message_types import make
from avf_ros.messages.grids import decode_occupancy_grid
from avf_ros.messages.headers import encode_header
from avf_ros.offline.predict import predict
from avf_ros.offline.replay import classify_bag
from avf_ros.sensing.conventions import Conventions

AVF = [sys.executable, "-m", "avf_ros.cli"]


def avf(*arguments, status=0):
    done = subprocess.run([*AVF, *map(str, arguments)], capture_output=True, text=True, timeout=900)
    assert done.returncode == status, done.stderr
    return done


def another_model(folder):
    """It differs from the demo model only in its hash."""
    other = shutil.copytree(DEMO_MODEL, folder / "other_model")
    with (other / "manifest.json").open("a") as file:
        file.write("\n")
    return other


def refusal(*arguments):
    """The one line that a refused command prints."""
    (line,) = avf(*arguments, status=2).stderr.splitlines()
    return line


def failures(done):
    """What `avf check` says of each subject that fails."""
    lines = (line.removeprefix("FAIL  ") for line in done.stdout.splitlines() if line[:4] == "FAIL")
    return dict(line.split(": ", 1) for line in lines)


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def agreement(rows, truth):
    return np.mean([a["label"] == b["label"] for a, b in zip(rows, truth, strict=True)])


def share_right(bundle, table, raster, sensors=None):
    answers = predict(bundle, table, raster, sensors)
    return np.mean([a.label == row.label for a, row in zip(answers, table.rows, strict=True)])


def recorded_grids(path):
    with AnyReader([path]) as reader:
        return {
            connection.topic.lstrip("/"): decode_occupancy_grid(reader.deserialize(raw, kind))
            for connection, _, raw in reader.messages()
            if (kind := connection.msgtype).endswith("OccupancyGrid")
        }


def bag_messages(path):
    with read_bag(path) as bag:
        return [(recorded.input, recorded.time_ns, bag.deserialize(recorded)) for recorded in bag]


def classified(bundle, path, **conventions):
    with read_bag(path) as bag:
        chart = Chart(bundle.manifest.bathymetry, Conventions(**conventions))
        return classify_bag(bundle, bag, chart).observations


def mapped(bundle, depth):
    (mapper := Mapper(bundle)).set_depth(depth)
    return mapper


def image_message(pixels, encoding="rgb8", stamp_ns=1, padding=0, make=make, **changes):
    rows = np.pad(pixels.reshape(len(pixels), -1), ((0, 0), (0, padding)))
    fields = {
        "header": encode_header(make, stamp_ns, "camera"),
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": encoding,
        "is_bigendian": 0,
        "step": rows.shape[1],
        "data": rows.ravel(),
    }
    return make("sensor_msgs/msg/Image", **{**fields, **changes})
