"""Plays a bag to the nodes' input topics."""

import logging
import os
import threading
import time
from pathlib import Path

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from avf_ros.autonomy.pairing import Pairing
from avf_ros.files.bags import BagReader, frames_last
from avf_ros.messages.grids import GRID_MAP
from avf_ros.messages.habitat import HABITAT_CLASSIFICATION
from avf_ros.nodes.client import wait_until
from avf_ros.nodes.interfaces import ANSWERS, queue_depth, ros_type, topic_name
from avf_ros.sensing.records import NS_PER_S, Progress, no_progress
from avf_ros.sensing.refusal import Refusal

MATCHING_S = 2.0  # after the classifier appears, for the rest of its subscriptions
ANSWER_TIMEOUT_S = 5.0
LOCKSTEP_PAUSE_S = 0.001  # after each other message, so that no queue on the way overflows

_log = logging.getLogger(__name__)


def make_room_for_frames() -> None:
    """Before this process makes a node: use our Fast DDS profile, unless the user has one.

    Otherwise each raw frame pushes the poses and sound out of the publishers' shared memory.
    """
    if os.environ.get("ROS_LOCALHOST_ONLY") != "1":  # a profile's own UDP transport would evade it
        profile = Path(__file__).with_name("fastdds.xml")
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(profile))


def play(
    node: Node,
    bag: BagReader,
    rate: float | None = 1.0,
    wait_s: float = 60.0,
    progress: Progress = no_progress,
) -> int:
    """Publish at `rate` times the recorded speed, once the classifier is listening.

    With a rate of None it plays in lockstep: each frame follows the answer to the one before.
    Returns the number of messages.
    """
    publishers = {}
    for name, type_name in bag.types.items():
        qos = QoSProfile(depth=queue_depth(type_name))
        if type_name == GRID_MAP or name in ("tf_static", "audio_info"):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        publishers[name] = node.create_publisher(ros_type(type_name), topic_name(name), qos)
    answered = threading.Event()
    if rate is None:
        if "image" not in publishers:
            raise Refusal(f"{bag.path}: it has no frames to step through; play it with --rate")
        answers = ros_type(HABITAT_CLASSIFICATION)
        node.create_subscription(answers, "habitat", lambda _: answered.set(), ANSWERS)
    first = next(publishers[n] for n in ("image", "pose", "audio", "bathymetry") if n in publishers)
    if wait_s and not wait_until(first.get_subscription_count, wait_s):
        raise Refusal(
            f"nobody subscribed to {first.topic_name} within {wait_s:g} s; "
            "start the nodes, or add --wait 0"
        )
    time.sleep(MATCHING_S)
    origin: tuple[int, float] | None = None
    order = bag if rate else frames_last(bag, round(Pairing.max_wait_s * NS_PER_S))
    done = 0
    for done, recorded in enumerate(order, start=1):
        if rate:
            origin = origin or (recorded.time_ns, time.monotonic())
            due = origin[1] + (recorded.time_ns - origin[0]) / NS_PER_S / rate
            time.sleep(max(0.0, due - time.monotonic()))
        answered.clear()
        publishers[recorded.input].publish(bag.as_ros2(recorded))
        if rate is None and recorded.input != "image":
            time.sleep(LOCKSTEP_PAUSE_S)
        elif rate is None and not answered.wait(ANSWER_TIMEOUT_S):
            _log.warning("%s: no answer to the frame recorded at %d", bag.path, recorded.time_ns)
        progress("Playing", done, bag.message_count)
    time.sleep(0.5)  # a publisher that is destroyed takes its unsent messages with it
    return done
