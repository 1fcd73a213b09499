"""The classifier node over DDS, beside plain rclpy nodes with the same networks."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from avf_ros.files.rasters import read_bathymetry
from avf_ros.messages.habitat import HABITAT_CLASSIFICATION
from avf_ros.messages.headers import stamp_ns
from avf_ros.messages.poses import encode_odometry
from avf_ros.messages.sounds import HYDROPHONE_SAMPLES, encode_hydrophone
from avf_ros.nodes.client import spinning_node, wait_until
from avf_ros.nodes.interfaces import make, ros_type
from avf_ros.nodes.processes import running_nodes
from avf_ros.sensing.records import NS_PER_S, Position, Sound
from benchmarks.camera import FRAME_HZ, FRAMES, HEIGHT, WIDTH
from benchmarks.meters import cpu_s, peak_mb
from benchmarks.subject import Subject

SOUND_HZ, CHUNK_HZ = 48_000, 50  # poses come as often as sound chunks
PROFILE = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(Path(__file__).parents[1] / "config/fastdds.xml")}
RIVALS = {"torch": "plain PyTorch", "onnx": "plain ONNX Runtime", "limit": "the limit"}


class Result(NamedTuple):
    answers: int
    peak_mb: float
    cpu_ms: float
    median_ms: float
    p99_ms: float

    def __str__(self) -> str:
        return (
            "{} answered; {:.0f} MB; {:.2f} ms of CPU a frame; latency {:.1f} ms, p99 {:.1f} ms"
        ).format(*self)


def run(subject: Subject) -> None:
    print(f"\nLive: {FRAMES} frames of {WIDTH} x {HEIGHT} at {FRAME_HZ} Hz, with 48 kHz sound")
    print(f"  avf_ros: {(ours := measure(subject.folder, 'avf_ros'))}", flush=True)
    for kind, name in RIVALS.items():
        theirs = measure(subject.folder, kind)
        cpu, p99 = theirs.cpu_ms / ours.cpu_ms, theirs.p99_ms / ours.p99_ms
        print(f"  {name}: {theirs}; {cpu:.2f}x our CPU, {p99:.2f}x our p99", flush=True)
    print(f"  avf_ros, while a map is indexed: {measure(subject.folder, 'indexing')}")


@contextmanager
def _started(folder: Path, kind: str, namespace: str) -> Iterator[int]:
    """Yields the process id."""
    parameters = {"bathymetry": folder / "bathymetry.tif", "device": "cpu", "state_dir": "none"}
    with ExitStack() as stack:
        if kind in RIVALS:
            command = [sys.executable, "-m", "benchmarks.plain", "node", kind, folder, namespace]
            process = stack.enter_context(subprocess.Popen(command))
            stack.callback(process.kill)
        else:
            ours = running_nodes(
                ["classifier"], {**parameters, "model": folder / "model"}, namespace
            )
            (process,) = stack.enter_context(ours)
        if kind == "indexing":  # the published equations take longer than the frames last
            slow = {**parameters, "model": folder / "published"}
            stack.enter_context(running_nodes(["mapper"], slow, namespace, {"habitat": "none"}))
        yield process.pid


def measure(folder: Path, kind: str) -> Result:
    namespace, depth = f"/bench_{time.time_ns()}", read_bathymetry(folder / "bathymetry.tif").depth
    x_m, y_m = map(float, depth.centres(depth.rows // 2, depth.columns // 2))
    noise = np.random.default_rng(0).normal(0, 0.01, (CHUNK_HZ, SOUND_HZ // CHUNK_HZ))
    answers: list[tuple[float, float]] = []

    def note(answer: Any) -> None:
        if answer.header.frame_id == "camera":
            answers.append(((time.time_ns() - stamp_ns(answer)) / 1e6, cpu_s(pid)))

    with _started(folder, kind, namespace) as pid, spinning_node("auv", namespace) as node:
        node.create_subscription(ros_type(HABITAT_CLASSIFICATION), "habitat", note, 100)
        hydrophone = node.create_publisher(ros_type(HYDROPHONE_SAMPLES), "audio", 100)
        navigation = node.create_publisher(ros_type("nav_msgs/msg/Odometry"), "pose", 100)
        assert wait_until(lambda: node.count_publishers("habitat"), 60)
        command = [sys.executable, "-m", "benchmarks.camera", namespace, folder]
        with subprocess.Popen(command, env={**os.environ, **PROFILE}) as camera:
            start_ns, period_ns, tick = time.time_ns(), NS_PER_S // CHUNK_HZ, 0
            while camera.poll() is None:
                now_ns, tick = start_ns + tick * period_ns, tick + 1
                time.sleep(max(0, now_ns - time.time_ns()) / NS_PER_S)
                chunk = Sound(now_ns - period_ns, SOUND_HZ, noise[tick % CHUNK_HZ].astype("f"))
                hydrophone.publish(encode_hydrophone(make, chunk))
                position = Position(now_ns, "map", x_m + 1.5 * tick / CHUNK_HZ, y_m, -10)
                navigation.publish(encode_odometry(make, position))
        peak = peak_mb(pid)
    latency_ms, used_s = np.array(answers).T
    cpu_ms = np.ptp(used_s) / (len(answers) - 1) * 1e3
    return Result(len(answers), peak, cpu_ms, *np.percentile(latency_ms, [50, 99]))
