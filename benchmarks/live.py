"""The classifier node at a camera's full rate, over DDS."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from avf_ros.files.rasters import read_bathymetry
from avf_ros.messages.poses import encode_odometry
from avf_ros.messages.sounds import HYDROPHONE_SAMPLES, encode_hydrophone
from avf_ros.nodes.client import Client, spinning_node, wait_until
from avf_ros.nodes.interfaces import make, ros_type
from avf_ros.nodes.processes import running_nodes
from avf_ros.sensing.records import NS_PER_S, Observation, Position, Sound
from benchmarks.camera import FRAME_HZ, FRAMES, HEIGHT, WIDTH
from benchmarks.subject import Subject

SOUND_HZ, CHUNK_HZ = 48_000, 50  # poses come as often as sound chunks
PROFILE = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(Path(__file__).parents[1] / "config/fastdds.xml")}
CAMERAS = {
    "reliable camera": ("reliable", {}),
    "reliable camera with fastdds.xml": ("reliable", PROFILE),
    "best-effort camera with fastdds.xml": ("best_effort", PROFILE),
}


def run(subject: Subject) -> None:
    print(f"\nLive: {FRAMES} frames of {WIDTH} x {HEIGHT} at {FRAME_HZ} Hz, with 48 kHz sound")
    for name, (reliability, environment) in CAMERAS.items():
        print(f"  {name}: {_measure(subject.folder, reliability, environment)}", flush=True)


def _measure(folder: Path, reliability: str, environment: dict[str, str]) -> str:
    namespace, raster = f"/bench_{time.time_ns()}", folder / "bathymetry.tif"
    parameters = {"model": folder / "model", "bathymetry": raster, "device": "cpu"}
    depth = read_bathymetry(raster).depth
    x_m, y_m = map(float, depth.centres(depth.rows // 2, depth.columns // 2))
    noise = np.random.default_rng(0).normal(0, 0.01, (CHUNK_HZ, SOUND_HZ // CHUNK_HZ))
    answers: list[tuple[float, int, float]] = []

    def note(answer: Observation) -> None:
        if answer.frame_id == "camera":
            latency_ms = (time.time_ns() - answer.stamp_ns) / 1e6
            answers.append((latency_ms, len(answer.sensors), sum(process.cpu_times()[:2])))

    with (
        running_nodes(["classifier"], parameters, namespace) as (classifier,),
        spinning_node("vehicle", namespace) as node,
    ):
        process = psutil.Process(classifier.pid)
        Client(node, note)
        hydrophone = node.create_publisher(ros_type(HYDROPHONE_SAMPLES), "audio", 100)
        navigation = node.create_publisher(ros_type("nav_msgs/msg/Odometry"), "pose", 100)
        assert wait_until(hydrophone.get_subscription_count, 60)
        command = [sys.executable, "-m", "benchmarks.camera", namespace, reliability, folder]
        with subprocess.Popen(command, env={**os.environ, **environment}) as camera:
            start_ns, period_ns, tick = time.time_ns(), NS_PER_S // CHUNK_HZ, 0
            while camera.poll() is None:
                stamp_ns, tick = start_ns + tick * period_ns, tick + 1
                time.sleep(max(0, stamp_ns - time.time_ns()) / NS_PER_S)
                chunk = Sound(stamp_ns - period_ns, SOUND_HZ, noise[tick % CHUNK_HZ].astype("f"))
                hydrophone.publish(encode_hydrophone(make, chunk))
                position = Position(stamp_ns, "map", x_m + 1.5 * tick / CHUNK_HZ, y_m, -10)
                navigation.publish(encode_odometry(make, position))
        status = Path(f"/proc/{classifier.pid}/status").read_text()
    peak_mb = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6
    latency_ms, sensors, cpu_s = np.array(answers).T
    return (
        f"{len(answers)} answered, {np.sum(sensors == 3)} from all three sensors; "
        f"peak {peak_mb:.0f} MB; {np.ptp(cpu_s) / len(answers) * 1e3:.1f} ms of CPU a frame; "
        "latency {:.0f} ms, p99 {:.0f} ms".format(*np.percentile(latency_ms, [50, 99]))
    )
