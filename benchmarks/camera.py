"""A camera driver for the live benchmark, in a process of its own as on a vehicle."""

import sys
import time
from pathlib import Path

import cv2

from avf_ros.files.photos import read_photo
from avf_ros.messages.headers import encode_header
from avf_ros.nodes.client import spinning_node, wait_until
from avf_ros.nodes.interfaces import make

FRAMES, FRAME_HZ, WIDTH, HEIGHT = 300, 30, 1360, 1024


def publish_frames(namespace: str, folder: str) -> None:
    pixels = cv2.resize(read_photo(Path(folder, "query.jpg")), (WIDTH, HEIGHT))
    size = {"height": HEIGHT, "width": WIDTH, "step": 3 * WIDTH}
    frame = make("sensor_msgs/msg/Image", encoding="rgb8", data=pixels.ravel(), **size)
    with spinning_node("camera", namespace) as node:
        publisher = node.create_publisher(type(frame), "image", 10)
        assert wait_until(publisher.get_subscription_count, 60)
        start = time.monotonic() + 2  # by then the first sound window is full
        for number in range(FRAMES):
            time.sleep(max(0, start + number / FRAME_HZ - time.monotonic()))
            frame.header = encode_header(make, time.time_ns(), "camera")
            publisher.publish(frame)
        time.sleep(2)


if __name__ == "__main__":
    publish_frames(*sys.argv[1:])
