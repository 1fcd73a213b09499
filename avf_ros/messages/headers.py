"""Headers, and the factory through which messages are made without importing ROS."""

from typing import Any, Protocol

from avf_ros.sensing.records import NS_PER_S

Message = Any


class Make(Protocol):
    """Builds a message from its type's name and all of its fields; arrays come as NumPy's."""

    def __call__(self, type_name: str, /, **fields: Any) -> Message: ...


def stamp_ns(message: Message) -> int:
    return int(message.header.stamp.sec) * NS_PER_S + int(message.header.stamp.nanosec)


def frame_id(message: Message) -> str:
    # ROS 1 drivers write "/map" for "map".
    return str(message.header.frame_id).lstrip("/")


def encode_header(make: Make, stamp_ns: int, frame_id: str) -> Message:
    sec, nanosec = divmod(stamp_ns, NS_PER_S)
    stamp = make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return make("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)
