"""Past a limit comes a refusal, in a process with too little memory to have tried."""

import resource
import subprocess
import sys

import cv2
import numpy as np
import pytest
import rasterio

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.message_types import make
from avf_ros.messages.sounds import encode_hydrophone
from avf_ros.sensing.records import Sound
from test.helpers import AVF
from test.vehicles import cloud, record


def sparse_raster(folder):
    shape = {"width": 60_000, "height": 60_000, "count": 1, "dtype": "float32"}
    place = {"crs": "EPSG:32755", "transform": rasterio.Affine(5, 0, 3e5, 0, -5, 5e6)}
    rasterio.open(folder / "huge.tif", "w", tiled=True, sparse_ok=True, **shape, **place).close()
    return ["map", DEMO_MODEL, folder / "huge.tif"]


def huge_photo(folder):
    data = cv2.imencode(".jpg", np.zeros((16, 16, 3), np.uint8))[1].tobytes()
    (folder / "a.jpg").write_bytes(data.replace(b"\x08\x00\x10\x00\x10", b"\x08\x70\x00\x70\x00"))
    (folder / "table.csv").write_text("image\na.jpg\n")
    return ["predict", DEMO_MODEL, folder / "table.csv"]


def long_table(folder):
    (folder / "table.csv").write_text("x,y\n" + "1,2\n" * 2_000_000)
    return ["predict", DEMO_MODEL, folder / "table.csv"]


def in_bag(folder, topic, message):
    return ["replay", DEMO_MODEL, record(folder / "bag", [(topic, 1, message)])]


def fast_sound(folder):
    sound = Sound(1, 2_000_000_000, np.zeros(8, np.float32))
    return in_bag(folder, "audio", encode_hydrophone(make, sound))


def huge_cloud(folder):
    (message := cloud(1, "map", np.ones((4, 3)))).width = 2_000_000_000
    return in_bag(folder, "bathymetry", message)


@pytest.mark.parametrize("command", [sparse_raster, huge_photo, long_table, fast_sound, huge_cloud])
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, command):
    done = subprocess.run(
        [*AVF, *command(tmp_path), "--out", tmp_path / "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)),
        capture_output=True,
        text=True,
        timeout=60,
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and ("over the limit" in line or "is outside" in line)


def test_a_replay_opens_no_socket(world, tmp_path):
    code = (
        "import os, sys; from avf_ros.cli.__main__ import main;"
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and os._exit(9)); main()"
    )
    command = ["replay", DEMO_MODEL, world / "dive", "--out", tmp_path, "--start", "600"]
    assert subprocess.run([sys.executable, "-c", code, *command]).returncode == 0
