"""New ROS 2 bags, written without ROS."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from avf_ros.files.message_types import typestore
from avf_ros.messages.audio_common import AUDIO_STAMPED
from avf_ros.messages.headers import Message

_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, time_ns: int, message: Message, latched: bool = False) -> None:
        serialized = typestore().serialize_cdr(message, message.__msgtype__)
        self.write_serialized(topic, message.__msgtype__, time_ns, serialized, latched)

    def write_serialized(
        self, topic: str, type_name: str, time_ns: int, serialized: Any, latched: bool = False
    ) -> None:
        if topic not in self._connections:
            store = typestore("portaudio") if type_name == AUDIO_STAMPED else typestore()
            self._connections[topic] = self._writer.add_connection(
                topic, type_name, typestore=store, offered_qos_profiles=[_LATCHED] * latched
            )
        self._writer.write(self._connections[topic], time_ns, serialized)


@contextmanager
def write_bag(path: Path) -> Iterator[BagWriter]:
    """A new MCAP bag."""
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        yield BagWriter(writer)
