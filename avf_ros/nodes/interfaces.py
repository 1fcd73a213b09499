"""ROS names and types, and the QoS profiles of our topics."""

import array
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.exceptions import InvalidTopicNameException
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.validate_topic_name import validate_topic_name

from avf_ros.messages.clouds import POINT_CLOUD
from avf_ros.messages.grids import GRID_MAP
from avf_ros.messages.headers import Message
from avf_ros.messages.images import COMPRESSED_IMAGE, IMAGE
from avf_ros.sensing.refusal import Refusal

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ANSWERS = QoSProfile(depth=100)
PLAN_SURVEY = "avf_ros/srv/PlanSurvey"
SET_QUERY = "avf_ros/srv/SetQuery"


@cache
def ros_type(name: str) -> Any:
    """The class for `package/msg/Name`. Optional packages are needed only when they are used."""
    package, kind, class_name = name.split("/")
    try:
        return getattr(import_module(f"{package}.{kind}"), class_name)
    except ImportError as error:
        raise Refusal(
            f"the ROS package {package} is not found; build or install it, and source the "
            "workspace (after `make setup`: source tools/activate.sh)"
        ) from error


def topic_name(name: str) -> str:
    """An input's topic, before remapping."""
    return f"/{name}" if name.startswith("tf") else name


def remappings(topics: Mapping[str, str]) -> list[str]:
    """The ROS arguments that give inputs these topics."""
    return [w for name, t in topics.items() for w in ("-r", f"{topic_name(name)}:={ros_name(t)}")]


def queue_depth(type_name: str) -> int:
    return {IMAGE: 5, COMPRESSED_IMAGE: 5, GRID_MAP: 1, POINT_CLOUD: 100}.get(type_name, 500)


def ros_name(name: str) -> str:
    """A namespace or topic name that a user typed, or a refusal."""
    trimmed = name.rstrip("/")
    try:
        if trimmed:  # empty is the root namespace
            validate_topic_name(trimmed)
    except InvalidTopicNameException as error:
        raise Refusal(f"{name!r} is no ROS name; use letters, digits, _ and /") from error
    return trimmed


def make(type_name: str, /, **fields: Any) -> Message:
    """The `Make` for messages that rclpy publishes."""
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            # rclpy checks any other sequence element by element.
            fields[name] = array.array(value.dtype.char, value.tobytes())
    return ros_type(type_name)(**fields)
