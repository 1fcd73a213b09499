"""ROS 2 bags, read and written without ROS."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader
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
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from avf_ros.messages.headers import Message
from avf_ros.messages.inputs import DECODERS
from avf_ros.sensing.refusal import Refusal, blaming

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


@cache
def _typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    types = {}
    for package in (Path(__file__).parent / "definitions").iterdir():
        for path in package.glob("msg/*.msg"):
            name = f"{package.name}/msg/{path.stem}"
            types.update(get_types_from_msg(path.read_text(encoding="utf-8"), name))
    store.register(types)
    return store


def make(type_name: str, /, **fields: Any) -> Message:
    """The `Make` for messages that go into a bag."""
    return _typestore().types[type_name](**fields)


class Recorded(NamedTuple):
    input: str
    """`image`, `audio`, `bathymetry` or `pose`."""
    time_ns: int
    type_name: str
    serialized: bytes


class BagReader:
    """The messages of a bag that feed the four inputs."""

    def __init__(self, path: Path, reader: AnyReader, chosen: Mapping[str, str]) -> None:
        self.path = path
        self._reader = reader
        self._connections: list[Connection] = []
        self._inputs: dict[str, str] = {}
        self.types: dict[str, str] = {}
        """The message type of each input that the bag has."""
        for name, decoders in DECODERS.items():
            fitting = [c for c in reader.connections if c.msgtype in decoders and c.msgcount]
            if topic := _choose_topic(name, {c.topic for c in fitting}, chosen.get(name)):
                self._connections += [c for c in fitting if c.topic == topic]
                self._inputs[topic] = name
                self.types[name] = self._connections[-1].msgtype
        if not self._connections:
            raise Refusal("no topic holds images, sound, a GridMap or odometry; check the bag")
        self.message_count = sum(connection.msgcount for connection in self._connections)

    def __iter__(self) -> Iterator[Recorded]:
        """In the order of recording."""
        with _reading(self.path):
            for connection, time_ns, serialized in self._reader.messages(self._connections):
                name = self._inputs[connection.topic]
                yield Recorded(name, time_ns, connection.msgtype, serialized)

    def deserialize(self, recorded: Recorded) -> Message:
        try:
            return self._reader.deserialize(recorded.serialized, recorded.type_name)
        except SerdeError as error:
            raise Refusal(f"not a whole {recorded.type_name}") from error


def _choose_topic(name: str, candidates: set[str], chosen: str | None) -> str | None:
    listed = ", ".join(sorted(candidates)) or "none"
    if chosen is None and len(candidates) > 1:
        raise Refusal(f"several topics could be the {name} ({listed}); add --topic {name}=TOPIC")
    if chosen is None:
        return next(iter(candidates), None)
    matching = [topic for topic in candidates if topic.lstrip("/") == chosen.lstrip("/")]
    if not matching:
        raise Refusal(f"it has no {name} topic {chosen}; the candidates are: {listed}")
    return matching[0]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each storage format and codec has exceptions of its own
        raise Refusal(
            f"{path}: not a whole ROS 2 bag ({error}); give the folder that holds metadata.yaml"
        ) from error


@contextmanager
def read_bag(path: Path, topics: Mapping[str, str] | None = None) -> Iterator[BagReader]:
    """Topics are found by type; `topics` names the one to use where an input has several."""
    with _reading(path):
        reader = AnyReader([path], default_typestore=_typestore())
        reader.open()
    try:
        with blaming(path):
            if not reader.is2:
                raise Refusal("a ROS 1 bag; convert it with rosbags-convert")
            bag = BagReader(path, reader, topics or {})
        yield bag
    finally:
        reader.close()


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, time_ns: int, message: Message, latched: bool = False) -> None:
        type_name, store = message.__msgtype__, _typestore()
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, type_name, typestore=store, offered_qos_profiles=[_LATCHED] * latched
            )
        serialized = store.serialize_cdr(message, type_name)
        self._writer.write(self._connections[topic], time_ns, serialized)


@contextmanager
def write_bag(path: Path) -> Iterator[BagWriter]:
    """A new MCAP bag."""
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        yield BagWriter(writer)
