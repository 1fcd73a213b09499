"""`avf replay` of a dive with full-size frames, beside a rosbags loop with ONNX Runtime."""

import os
import shutil
from pathlib import Path

import cv2
import numpy as np

from avf_ros.files.bag_writer import write_bag
from avf_ros.files.message_types import make
from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import read_bathymetry
from avf_ros.messages.headers import encode_header
from avf_ros.messages.images import IMAGE, encode_compressed_image
from avf_ros.messages.poses import encode_odometry
from avf_ros.messages.sounds import encode_hydrophone
from avf_ros.sensing.records import NS_PER_S, Position, Sound
from benchmarks.camera import HEIGHT, WIDTH
from benchmarks.meters import AVF, cost_of
from benchmarks.subject import Subject

FRAMES, SOUND_HZ, TICK_HZ, TICKS_A_FRAME = 2400, 48_000, 10, 5


def record(folder: Path, bag: Path, jpeg: bool) -> None:
    depth, rng = read_bathymetry(folder / "bathymetry.tif").depth, np.random.default_rng(0)
    x_m, y_m = map(float, depth.centres(depth.rows // 2, depth.columns // 2))
    paths = sorted((folder / "photos").iterdir())[:10]
    grain = rng.integers(0, 8, (HEIGHT, WIDTH, 3), np.uint8)  # as a sensor's, which a JPEG pays for
    photos = [cv2.add(cv2.resize(read_photo(path), (WIDTH, HEIGHT)), grain) for path in paths]
    encoded = [cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes() for rgb in photos]
    size = {"height": HEIGHT, "width": WIDTH, "step": 3 * WIDTH, "is_bigendian": 0}
    with write_bag(bag) as writer:
        for tick in range(FRAMES * TICKS_A_FRAME):
            now_ns, number = (1000 * TICK_HZ + tick) * NS_PER_S // TICK_HZ, tick // 5 % 10
            noise = rng.normal(0, 0.01, SOUND_HZ // TICK_HZ).astype("f")
            sound = Sound(now_ns - NS_PER_S // TICK_HZ, SOUND_HZ, noise)
            writer.write("/audio", now_ns, encode_hydrophone(make, sound))
            at = Position(now_ns, "map", x_m + 1.5 * tick / TICK_HZ, y_m, -10)
            writer.write("/pose", now_ns, encode_odometry(make, at))
            if tick % TICKS_A_FRAME:
                continue
            frame = encode_compressed_image(make, encoded[number], now_ns, "camera")
            if not jpeg:
                header, data = encode_header(make, now_ns, "camera"), photos[number].ravel()
                frame = make(IMAGE, header=header, encoding="rgb8", data=data, **size)
            writer.write("/image", now_ns, frame)


def run(subject: Subject) -> None:
    print(f"\nReplay: {FRAMES:,} frames of {WIDTH} x {HEIGHT} at 2 Hz, with 48 kHz sound")
    folder, bag = subject.folder, subject.folder / "long_dive"
    for name in ("raw", "JPEG"):
        record(folder, bag, name == "JPEG")
        os.sync()
        options = ("--bathymetry", "bathymetry.tif", "--out", "replayed", "--overwrite")
        ours = cost_of(folder, *AVF, "replay", "model", bag, *options)
        theirs = cost_of(Path.cwd(), "benchmarks.plain", "replay", folder, bag)
        shutil.rmtree(bag)
        print(
            f"  {name}: {ours}; the loop {theirs}, {theirs.seconds / ours.seconds:.2f}x", flush=True
        )
