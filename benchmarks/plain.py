"""The baselines: the same networks and inputs, in the program that a competent user would write.

Usage: python -m benchmarks.plain node torch|onnx|limit SUBJECT NAMESPACE, or replay SUBJECT BAG.
"""

import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from avf_ros.files.rasters import read_bathymetry
from avf_ros.models.manifest import read_manifest
from avf_ros.sensing.records import Array
from avf_ros.sensing.spectrogram import spectrogram_columns
from avf_ros.sensing.terrain import Terrain

ANSWER = "p_image_audio_bathymetry"
Model = Callable[[dict[str, Array]], Array]


def onnx_model(folder: Path, threads: int, skipped: tuple[str, ...] = ()) -> Model:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    graphs = {}
    for name in read_manifest(folder / "model").graphs:
        session = onnxruntime.InferenceSession(folder / "model" / f"{name}.onnx", options)
        ends = (session.get_inputs(), session.get_outputs())
        graphs[name] = (session, *([value.name for value in end] for end in ends))
    del graphs["audio_bathymetry"]  # an answer from all three has no use for it

    def run(values: dict[str, Array]) -> Array:
        for name, (session, inputs, outputs) in graphs.items():
            if name not in skipped or outputs[0] not in values:
                results = session.run(None, {needed: values[needed] for needed in inputs})
                values.update(zip(outputs, results, strict=True))
        return values[ANSWER][0]

    return run


def torch_model(folder: Path) -> Model:
    import torch

    from benchmarks.subject import Subject

    network = Subject(folder).network.eval()
    torch.set_num_threads(1)

    @torch.inference_mode()
    def run(values: dict[str, Array]) -> Array:
        known = {name: torch.from_numpy(value) for name, value in values.items()}
        for name in ("novelty_image", "kinds_image", "component_image_bathymetry"):
            network.compute(name, known)
        return network.compute(ANSWER, known)[0].numpy()

    return run


class Inputs:
    """Keeps the latest pose and sound, and prepares every input for every frame."""

    def __init__(self, folder: Path) -> None:
        self.manifest = read_manifest(folder / "model")
        assert self.manifest.bathymetry
        depth = read_bathymetry(folder / "bathymetry.tif").depth
        self._terrain = Terrain(depth, self.manifest.bathymetry)
        self._chunks: deque[Array] = deque()
        self._rate_hz, self._position = 0, None

    def hear(self, message: Any) -> None:
        self._rate_hz = message.sample_rate_hz
        self._chunks.append(np.asarray(message.samples))
        if (len(self._chunks) - 1) * len(message.samples) >= self._length:
            self._chunks.popleft()

    @property
    def _length(self) -> int:
        assert self.manifest.audio
        return round(self.manifest.audio.length_s * self._rate_hz) + 1

    def move(self, message: Any) -> None:
        self._position = message.pose.pose.position

    def prepare(self, message: Any) -> dict[str, Array] | None:
        image, audio = self.manifest.image, self.manifest.audio
        assert image and audio
        if not (self._position and self._chunks):
            return None
        data, size = np.frombuffer(message.data, np.uint8), (image.size_px, image.size_px)
        if hasattr(message, "format"):
            pixels = cv2.resize(cv2.imdecode(data, 1), size, interpolation=cv2.INTER_AREA)
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
        else:
            rgb = data.reshape(message.height, message.width, 3)
            pixels = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        samples = np.resize(np.concatenate(self._chunks)[-self._length :], self._length)
        starts = audio.column_starts(self._rate_hz, 0, len(samples))[: audio.columns]
        patches = self._terrain.patches_at([self._position.x], [self._position.y])
        return {
            "pixels": pixels[None],
            "spectrogram": spectrogram_columns(samples, starts, self._rate_hz, audio)[None],
            **patches.inputs(slice(None)),
        }


def node(kind: str, subject: str, namespace: str) -> None:
    """The limit prepares nothing, hears only frames, and encodes sound only once."""
    import rclpy
    from avf_ros.msg import HabitatClassification, HydrophoneSamples
    from nav_msgs.msg import Odometry
    from sensor_msgs.msg import Image

    from avf_ros.models.bundle import Bundle

    folder = Path(subject)
    cv2.setNumThreads(1)
    inputs, blank = Inputs(folder), Bundle(folder / "model", only=()).blank_inputs()
    skipped = ("audio",) if kind == "limit" else ()
    model = torch_model(folder) if kind == "torch" else onnx_model(folder, 1, skipped)
    model(blank)
    rclpy.init()
    plain = rclpy.create_node("plain", namespace=namespace)
    publisher = plain.create_publisher(HabitatClassification, "habitat", 100)

    def see(frame: Image) -> None:
        if values := blank if kind == "limit" else inputs.prepare(frame):
            answer = HabitatClassification(header=frame.header, classes=inputs.manifest.classes)
            answer.probabilities = model(values).tolist()
            publisher.publish(answer)

    plain.create_subscription(Image, "image", see, 1)
    if kind != "limit":
        plain.create_subscription(HydrophoneSamples, "audio", inputs.hear, 100)
        plain.create_subscription(Odometry, "pose", inputs.move, 100)
    rclpy.spin(plain)


def replay(subject: str, bag: str) -> None:
    """It prints the classes, and makes no map and no report."""
    from rosbags.highlevel import AnyReader

    inputs, model = Inputs(Path(subject)), onnx_model(Path(subject), 0)
    with AnyReader([Path(bag)]) as reader:
        for connection, time_ns, serialized in reader.messages():
            message = reader.deserialize(serialized, connection.msgtype)
            if connection.topic == "/audio":
                inputs.hear(message)
            elif connection.topic == "/pose":
                inputs.move(message)
            elif connection.topic == "/image" and (values := inputs.prepare(message)):
                print(time_ns, model(values).argmax())


if __name__ == "__main__":
    {"node": node, "replay": replay}[sys.argv[1]](*sys.argv[2:])
