"""Usage: python -m benchmarks.fuzz messages|table|manifest SECONDS.

Coverage-guided. Any exception but a `Refusal` stops it, and leaves the input as crash-HASH.
"""

import json
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

import atheris
import cv2
import numpy as np
from rosbags.serde import SerdeError

with atheris.instrument_imports(include=["avf_ros"]):
    from avf_ros.autonomy.chart import Chart
    from avf_ros.autonomy.classifier import Classifier
    from avf_ros.cli.demo import DEMO_MODEL
    from avf_ros.files.message_types import make, typestore
    from avf_ros.files.survey_table import read_survey_table
    from avf_ros.messages.grids import encode_grid_map
    from avf_ros.messages.images import encode_compressed_image
    from avf_ros.messages.inputs import INPUTS, Decoder
    from avf_ros.messages.sounds import encode_hydrophone
    from avf_ros.models.bundle import Bundle
    from avf_ros.sensing.conventions import Conventions
    from avf_ros.sensing.grid import Grid
    from avf_ros.sensing.records import Frame, Sound
    from avf_ros.sensing.refusal import Refusal
    from test import vehicles

Target = tuple[Callable[[bytes], object], list[bytes]]
"""What is tried, and the inputs to start from."""
PIXELS = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
NOISE = np.random.default_rng(0).normal(0, 0.1, 64).astype(np.float32)


def messages(folder: Path) -> Target:
    """The first byte picks the type. Each message goes on through a classifier."""
    examples = [
        *(vehicles.raw_frame(PIXELS, name) for name in ("rgb8", "bayer_rggb16", "yuyv")),
        *(
            encode_compressed_image(make, cv2.imencode(s, PIXELS)[1].tobytes())
            for s in (".jpg", ".png", ".tif")
        ),
        encode_hydrophone(make, Sound(1, 16_000, NOISE)),
        vehicles.audio_info(16_000),
        vehicles.audio_data(NOISE.tobytes(), 1),
        vehicles.audio_stamped(1, 16_000, NOISE),
        encode_grid_map(make, Grid(20 + NOISE.reshape(8, 8), 0, 0, 5), 1),
        vehicles.cloud(1, "map", NOISE[:12].reshape(4, 3) - 20),
        vehicles.pose("Odometry", 1, "map", (10, 10, -5)),
        vehicles.fix(1, -33.0, 115.0),
        vehicles.tf(1, ("map", "base_link", (1, 2, 3), vehicles.LEVEL)),
    ]
    types, bundle = [each.__msgtype__ for each in examples], Bundle(DEMO_MODEL)
    stores = [typestore("portaudio") if t.endswith("/AudioStamped") else typestore() for t in types]

    def attempt(data: bytes) -> None:
        kind = types[number := sum(data[:1]) % len(types)]
        try:
            message = stores[number].deserialize_cdr(data[1:], kind)
        except (SerdeError, AssertionError):  # DDS would not have delivered it
            return
        decoder, classifier = (
            Decoder(Conventions()),
            Classifier(bundle, Chart(bundle.manifest.bathymetry)),
        )
        given = [examples[7], examples[10], message, examples[8], examples[12], examples[0]]
        for each in given:
            name = next(name for name in INPUTS if each.__msgtype__ in INPUTS[name])
            for record in decoder.decode(name, each.__msgtype__, each, 1):
                classifier.add(record)
        classifier.stop_waiting()

    seeds = (s.serialize_cdr(m, t) for s, m, t in zip(stores, examples, types, strict=True))
    return attempt, [bytes([number]) + bytes(seed) for number, seed in enumerate(seeds)]


def table(folder: Path) -> Target:
    def attempt(data: bytes) -> None:
        (folder / "survey.csv").write_bytes(data)
        read_survey_table(folder / "survey.csv")

    return attempt, [
        b'image,audio,latitude,longitude,label,group\na.jpg,"b c.wav",-33.5,115.2,sand,one\n',
        b"\xef\xbb\xbfa\r\nX (m);y;Class;image\r\n1,5;2;Kelp;C:\\photos\\a.jpg\r\n;;;~/b.png\r\n",
    ]


def manifest(folder: Path) -> Target:
    """A bundle that opens has to answer."""
    model = copytree(DEMO_MODEL, folder / "model")
    fields = json.loads((model / "manifest.json").read_bytes())

    def attempt(data: bytes) -> None:
        (model / "manifest.json").write_bytes(data)
        (bundle := Bundle(model)).warm_up()
        classifier = Classifier(bundle, Chart(bundle.manifest.bathymetry))
        classifier.add(Sound(0, 16_000, np.resize(NOISE, 20_000)))
        for answer in classifier.add(Frame(10**9, "", PIXELS)) + classifier.stop_waiting():
            assert answer.label in answer.classes

    return attempt, [json.dumps({**fields, "trained_on": {}}).encode()]


def fuzz(name: str, seconds: str) -> None:
    with TemporaryDirectory() as scratch:
        attempt, seeds = {"messages": messages, "table": table, "manifest": manifest}[name](
            Path(scratch)
        )
        (corpus := Path(scratch, "corpus")).mkdir()
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(seed)

        def one(data: bytes) -> None:
            with suppress(Refusal):
                attempt(data)

        limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=3000"]
        atheris.Setup([sys.argv[0], str(corpus), *limits], one)
        atheris.Fuzz()


if __name__ == "__main__":
    fuzz(*sys.argv[1:])
