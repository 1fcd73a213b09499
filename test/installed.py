"""For `colcon test`: the installed nodes start from where they lie, and answer over DDS."""

import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_LOCALHOST_ONLY"] = str(int(os.environ.get("ROS_DISTRO") == "humble"))

import numpy as np

import avf_ros.sensing
from avf_ros.messages.headers import encode_header
from avf_ros.nodes.client import Client, spinning_node
from avf_ros.nodes.interfaces import PLAN_SURVEY, make, ros_type

programs, namespace = Path(sys.argv[1]), f"/test_{uuid.uuid4().hex}"
model = Path(avf_ros.sensing.__file__).parents[1] / "demo_model"
arguments = [
    "--ros-args",
    "-r",
    f"__ns:={namespace}",
    "-p",
    f"model:={model}",
    "-p",
    "state_dir:=none",
]
nodes = [
    subprocess.Popen([programs / name, *arguments]) for name in ("classifier", "mapper", "planner")
]
try:
    with spinning_node("tester", namespace) as node:
        client, size = Client(node), {"height": 64, "width": 64, "step": 192, "encoding": "rgb8"}
        pixels = np.random.default_rng(0).integers(256, size=64 * 192, dtype=np.uint8)
        frame = make("sensor_msgs/msg/Image", data=pixels, **size)
        camera, deadline = node.create_publisher(type(frame), "image", 1), time.monotonic() + 60
        while not client.observations:
            assert time.monotonic() < deadline, "the classifier gave no answer"
            frame.header = encode_header(make, time.time_ns(), "camera")
            camera.publish(frame)
            time.sleep(0.2)
        assert client.observations[0].sensors == ("image",)
        assert "kelp" in client.set_query(class_name="kelp")
        assert node.create_client(ros_type(PLAN_SURVEY), "plan_survey").wait_for_service(60)
finally:
    for process in nodes:
        process.terminate()
assert [process.wait(30) for process in nodes] == [0, 0, 0]
