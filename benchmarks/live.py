"""The classifier node at a camera's full rate, over DDS."""

import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
import psutil
from rclpy.qos import QoSProfile, qos_profile_sensor_data

from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import read_bathymetry
from avf_ros.messages.headers import encode_header
from avf_ros.messages.poses import encode_odometry
from avf_ros.messages.sounds import HYDROPHONE_SAMPLES, encode_hydrophone
from avf_ros.nodes.client import Client, spinning_node, wait_until
from avf_ros.nodes.interfaces import make, ros_type
from avf_ros.nodes.processes import running_nodes
from avf_ros.sensing.records import NS_PER_S, Observation, Position, Sound

if TYPE_CHECKING:  # the camera's process has no use for PyTorch
    from benchmarks.subject import Subject

FRAMES, FRAME_HZ, WIDTH, HEIGHT, SOUND_HZ = 300, 30, 1360, 1024, 48_000
LEAD_IN = 2 * FRAME_HZ  # ticks of pose and sound before the first frame
PROFILE = Path(__file__).parents[1] / "config" / "fastdds.xml"


def run(subject: "Subject") -> None:
    print(f"\nLive: {FRAMES} frames of {WIDTH} x {HEIGHT} at {FRAME_HZ} Hz, with 48 kHz sound")
    _measure(subject, "reliable camera", False)
    _measure(subject, "best-effort camera with fastdds.xml", True)


def _measure(subject: "Subject", name: str, best_effort: bool) -> None:
    namespace, raster = f"/bench_{os.getpid()}", subject.folder / "bathymetry.tif"
    parameters = {"model": subject.folder / "model", "bathymetry": raster, "device": "cpu"}
    with running_nodes(["classifier"], parameters, namespace) as (node,):
        # Fast DDS reads its profile once for each process, so each camera gets a new one.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            flight = pool.submit(_fly, subject.folder, namespace, best_effort, node.pid)
            latencies_ms, cpu_s = flight.result()
        status = Path(f"/proc/{node.pid}/status").read_text()
    peak_mb = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6
    median, p99 = np.percentile(latencies_ms, [50, 99])
    print(
        f"  {name}: {len(latencies_ms)} answered from all three sensors; peak {peak_mb:.0f} MB; "
        f"{cpu_s / FRAMES * 1e3:.1f} ms of CPU a frame; latency {median:.0f} ms, p99 {p99:.0f} ms"
    )


def _fly(folder: Path, namespace: str, best_effort: bool, pid: int) -> tuple[list[float], float]:
    """Play the vehicle. Returns each complete answer's latency, and the node's CPU time."""
    if best_effort:
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(PROFILE)
    depth = read_bathymetry(folder / "bathymetry.tif").depth
    x_m, y_m = map(float, depth.centres(depth.rows // 2, depth.columns // 2))
    pixels = cv2.resize(read_photo(folder / "query.jpg"), (WIDTH, HEIGHT))
    size = {"height": HEIGHT, "width": WIDTH, "step": 3 * WIDTH}
    frame = make("sensor_msgs/msg/Image", encoding="rgb8", data=pixels.ravel(), **size)
    noise = np.random.default_rng(0).normal(0, 0.01, (FRAME_HZ, SOUND_HZ // FRAME_HZ))
    latencies_ms = []

    def note(answer: Observation) -> None:
        if len(answer.sensors) == 3:
            latencies_ms.append((time.time_ns() - answer.stamp_ns) / 1e6)

    with spinning_node("vehicle", namespace) as node:
        Client(node, note)
        qos = qos_profile_sensor_data if best_effort else QoSProfile(depth=10)
        camera = node.create_publisher(type(frame), "image", qos)
        hydrophone = node.create_publisher(ros_type(HYDROPHONE_SAMPLES), "audio", 100)
        navigation = node.create_publisher(ros_type("nav_msgs/msg/Odometry"), "pose", 100)
        assert wait_until(camera.get_subscription_count, 60)
        time.sleep(2)
        start_ns, period_ns = time.time_ns(), NS_PER_S // FRAME_HZ
        for tick in range(LEAD_IN + FRAMES):
            stamp_ns = start_ns + tick * period_ns
            time.sleep(max(0, stamp_ns - time.time_ns()) / NS_PER_S)
            if tick == LEAD_IN:
                cpu_s = sum(psutil.Process(pid).cpu_times()[:2])
            chunk = Sound(stamp_ns - period_ns, SOUND_HZ, noise[tick % FRAME_HZ].astype("f"))
            hydrophone.publish(encode_hydrophone(make, chunk))
            position = Position(stamp_ns, "map", x_m + 1.5 * tick / FRAME_HZ, y_m, -10)
            navigation.publish(encode_odometry(make, position))
            if tick >= LEAD_IN:
                frame.header = encode_header(make, stamp_ns, "camera")
                camera.publish(frame)
        wait_until(lambda: len(latencies_ms) >= FRAMES, 5)
        return latencies_ms, sum(psutil.Process(pid).cpu_times()[:2]) - cpu_s
