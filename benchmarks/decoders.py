"""Each decoder's time for one message, beside the bare NumPy or OpenCV calls at its heart."""

import timeit
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from avf_ros.files.message_types import make
from avf_ros.messages.grids import encode_grid_map
from avf_ros.messages.images import ENCODINGS, encode_compressed_image
from avf_ros.messages.inputs import Decoder
from avf_ros.messages.sounds import encode_hydrophone
from avf_ros.sensing.bayer import FILTERS, LARGE_SIDE_PX, PATTERNS
from avf_ros.sensing.conventions import Conventions
from avf_ros.sensing.records import Sound
from avf_ros.simulation.photos import paint_photo
from avf_ros.simulation.seabed import REEF, generate_terrain
from benchmarks.camera import HEIGHT, WIDTH
from test import vehicles

Case = tuple[str, Any, Callable[[], object]]
RNG = np.random.default_rng(0)


def frames(width: int, height: int) -> Iterator[Case]:
    rgb = cv2.resize(paint_photo(RNG, REEF), (width, height))
    names = "rgb8 bgr8 bgra8 mono8 mono16 rgb16 bgr16 bayer_rggb8 bayer_rggb16 uyvy yuyv"
    for name, big_endian in [*((name, False) for name in names.split()), ("bgr16", True)]:
        message = vehicles.raw_frame(rgb, name, big_endian=big_endian)
        size, channels, code = ENCODINGS[name]
        code = PATTERNS.get(code, code)
        stored = message.data.view(f"u{size}").reshape(height, width, channels)

        def bare(pixels=stored, code=code, swap=big_endian) -> object:
            pixels = pixels.view(">u2").astype(np.uint16) if swap else pixels
            pixels = cv2.convertScaleAbs(pixels, alpha=1 / 257) if pixels.itemsize == 2 else pixels
            if code in PATTERNS.values() and height < LARGE_SIDE_PX:
                return [cv2.filter2D(pixels, -1, kernel) for kernel in FILTERS]
            return pixels if code is None else cv2.cvtColor(pixels, code)

        yield f"{name}{', big-endian' * big_endian}, {width} x {height}", message, bare
    for suffix in (".jpg", ".png"):
        data = cv2.imencode(suffix, rgb)[1]
        message = encode_compressed_image(make, data.tobytes())
        yield f"{suffix}, {width} x {height}", message, lambda data=data: cv2.imdecode(data, 1)


def sounds(count: int) -> Iterator[Case]:
    samples = RNG.uniform(-1, 1, count).astype(np.float32)
    whole = (samples * 32767).astype(np.int16)
    message = encode_hydrophone(make, Sound(1, 48_000, samples))
    yield f"HydrophoneSamples, {count:,}", message, lambda: np.isfinite(samples).all()
    for name, message in (
        ("AudioStamped, int16", vehicles.audio_stamped(1, 48_000, whole)),
        ("AudioDataStamped, S16LE", vehicles.audio_data(whole.tobytes(), 1)),
    ):
        yield f"{name}, {count:,}", message, lambda: whole.astype(np.float32) / 32768


def seabeds(side: int) -> Iterator[Case]:
    depth = generate_terrain(RNG, side, side)
    depth.values[: side // 4] = np.nan
    message = replace(encode_grid_map(make, depth, 1), outer_start_index=7, inner_start_index=9)
    stored = message.data[0].data.reshape(side, side)

    def bare() -> object:
        return -np.roll(stored, (-9, -7), (0, 1))[::-1, ::-1]

    yield f"GridMap, {side} x {side}", message, bare
    cloud = vehicles.cloud(1, "sonar", RNG.normal(0, 50, (side**2, 3)), offsets=(0, 4, 8), step=16)
    points = cloud.data.view([(name, "f4") for name in "xyzi"])[["x", "y", "z"]]
    yield f"PointCloud2, {side**2:,}", cloud, lambda: structured_to_unstructured(points, float)


def poses() -> Iterator[Case]:
    for kind in ("Odometry", "PoseStamped", "PoseWithCovarianceStamped"):
        yield kind, vehicles.pose(kind, 1, "map_ned", (1, 2, 3)), lambda: None
    yield "NavSatFix", vehicles.fix(1, -33.0, 115.0), lambda: None
    yield (
        "TFMessage of 5",
        vehicles.tf(1, *[("a", "b", (1, 2, 3), vehicles.LEVEL)] * 5),
        lambda: None,
    )


def milliseconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=3, repeat=15)) / 3 * 1e3


def run(subject: object) -> None:
    print("\nDecoders: ms a message, the bare calls' ms, and the limit of 1.5 times that plus 0.1")
    decoder = Decoder(Conventions())
    decoder.decode("audio_info", "audio_common_msgs/msg/AudioInfo", vehicles.audio_info(48_000), 1)
    sized = (frames(WIDTH, HEIGHT), frames(640, 480), sounds(960), sounds(384_000))
    for cases in (*sized, seabeds(32), seabeds(1000), poses()):
        for name, message, bare in cases:
            ours = milliseconds(lambda m=message: decoder.decode("", m.__msgtype__, m, 1))
            theirs = milliseconds(bare)
            verdict = "within" if ours <= 1.5 * theirs + 0.1 else "OVER"
            print(f"  {name}: {ours:.3f}, {theirs:.3f}, {verdict}", flush=True)
