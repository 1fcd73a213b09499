"""ROS 2 and ROS 1 bags, read without ROS."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection, QosDurability, QosReliability
from rosbags.serde import SerdeError

from avf_ros.files.bag_parts import open_parts
from avf_ros.files.message_types import typestore
from avf_ros.files.salvage import UNPACKERS
from avf_ros.messages.audio_common import AUDIO_DATA, AUDIO_DATA_STAMPED, AUDIO_INFO, AUDIO_STAMPED
from avf_ros.messages.grids import GRID_MAP
from avf_ros.messages.headers import Message
from avf_ros.messages.inputs import INPUTS, OPTIONAL, Offer, beside
from avf_ros.sensing.records import NS_PER_S
from avf_ros.sensing.refusal import Refusal, blaming

_ZSTD = b"\x28\xb5\x2f\xfd"
_ROS1_TYPES = {"tf/msg/tfMessage": INPUTS["tf"][0]}


class Recorded(NamedTuple):
    input: str
    """A key of `INPUTS`."""
    time_ns: int
    type_name: str
    serialized: bytes


class BagReader:
    """The messages of a bag that feed the inputs."""

    def __init__(
        self,
        path: Path,
        reader: AnyReader,
        chosen: Mapping[str, str],
        wanted: Collection[str],
        start_s: float,
    ) -> None:
        self.path = path
        self.topics: dict[str, str] = {}
        self.types: dict[str, str] = {}
        """The message type of each input that the bag has."""
        self.counts: dict[str, int] = {}
        self.losses: list[str] = []
        """A line for each part that cannot be read."""
        self._reader = reader
        self._connections: list[Connection] = []
        self._store = reader.typestore
        if reader.is2 and any(c.msgtype == AUDIO_STAMPED for c in reader.connections):
            self._store = typestore("portaudio")
        for name in filter(wanted.__contains__, INPUTS):
            fitting = [c for c in reader.connections if c.msgcount and _type_of(c) in INPUTS[name]]
            candidates = {connection.topic: _type_of(connection) for connection in fitting}
            if topic := self._choose(name, candidates, chosen.get(name)):
                connections = [connection for connection in fitting if connection.topic == topic]
                self._connections += connections
                self.topics[name], self.types[name] = topic, candidates[topic]
                self.counts[name] = sum(connection.msgcount for connection in connections)
        if not self.types.keys() - OPTIONAL:
            raise Refusal("no topic holds images, sound, bathymetry or a pose; check the bag")
        if not start_s * NS_PER_S < reader.duration:
            raise Refusal(f"it is only {reader.duration / NS_PER_S:.1f} s long; lower --start")
        self._start_ns = reader.start_time + round(start_s * NS_PER_S)
        self.message_count = sum(self.counts.values())

    def _choose(self, name: str, candidates: dict[str, str], chosen: str | None) -> str | None:
        if chosen == "none":
            return None
        topics = sorted(candidates)
        if chosen:
            if not (same := [t for t in topics if t.lstrip("/") == chosen.lstrip("/")]):
                listed = ", ".join(topics) or "none"
                raise Refusal(f"it has no {name} topic {chosen}; the candidates are: {listed}")
            return same[0]
        if name == "audio_info":
            if self.types.get("audio") not in (AUDIO_DATA, AUDIO_DATA_STAMPED):
                return None
            topics = [t for t in topics if t == beside(self.topics["audio"], name)] or topics
        elif name in OPTIONAL:
            topics = [t for t in topics if t.endswith("_static") == (name == "tf_static")]
            topics = [t for t in topics if t.lstrip("/") == name] or topics
        topics = [t for t in topics if not _repeats_another(t, topics)]
        if len(topics) > 1:
            raise Refusal(
                f"several topics could be the {name} ({', '.join(topics)}); "
                f"add --topic {name}=TOPIC"
            )
        return next(iter(topics), None)

    def __iter__(self) -> Iterator[Recorded]:
        """In the order of recording. First comes what is latched from before the start."""
        names, start_ns = {topic: name for name, topic in self.topics.items()}, self._start_ns

        def read(
            inputs: Collection[str], start: int | None, stop: int | None
        ) -> Iterator[Recorded]:
            if chosen := [c for c in self._connections if names[c.topic] in inputs]:
                for connection, time_ns, data in self._reader.messages(chosen, start, stop):
                    if data[:4] == _ZSTD:  # a bag with no metadata does not say so
                        data = UNPACKERS["zstd"](data)
                    yield Recorded(names[connection.topic], time_ns, connection.msgtype, data)

        time_ns = start_ns
        try:
            yield from (each._replace(time_ns=start_ns) for each in read(["tf_static"], None, None))
            for name in (n for n, kind in self.types.items() if kind in (GRID_MAP, AUDIO_INFO)):
                for last in deque(read([name], None, start_ns), maxlen=1):
                    yield last._replace(time_ns=start_ns)
            for recorded in read(self.types.keys() - {"tf_static"}, start_ns, None):
                time_ns = recorded.time_ns
                yield recorded
        except Exception as error:  # each storage format and codec has exceptions of its own
            after_s = (time_ns - self._reader.start_time) / NS_PER_S
            self.losses.append(f"it is damaged ({error}), and all after {after_s:.1f} s is lost")

    def offer(self, name: str) -> Offer:
        if name not in self.topics:
            return Offer("", problem="the bag has no such topic")
        topic = self.topics[name]
        extras = [connection.ext for connection in self._connections if connection.topic == topic]
        if not (
            offered := [qos for ext in extras for qos in getattr(ext, "offered_qos_profiles", ())]
        ):
            return Offer(topic, self.types[name])
        reliable = all(qos.reliability == QosReliability.RELIABLE for qos in offered)
        latched = all(qos.durability == QosDurability.TRANSIENT_LOCAL for qos in offered)
        return Offer(topic, self.types[name], reliable, latched)

    def type_of(self, recorded: Recorded) -> str:
        """Under its ROS 2 name."""
        return _ROS1_TYPES.get(recorded.type_name, recorded.type_name)

    def deserialize(self, recorded: Recorded) -> Message:
        read = self._store.deserialize_cdr if self._reader.is2 else self._store.deserialize_ros1
        try:
            return read(recorded.serialized, recorded.type_name)
        except (SerdeError, AssertionError) as error:
            raise Refusal(f"not a whole {recorded.type_name}") from error

    def as_ros2(self, recorded: Recorded) -> bytes:
        """What a ROS 2 publisher would send."""
        if self._reader.is2:
            return bytes(recorded.serialized)
        return bytes(typestore().serialize_cdr(self.deserialize(recorded), self.type_of(recorded)))


def _type_of(connection: Connection) -> str:
    return _ROS1_TYPES.get(connection.msgtype, connection.msgtype)


def _repeats_another(topic: str, topics: Sequence[str]) -> bool:
    """image_transport and audio_capture each publish one stream twice."""
    twice = topic.endswith("/compressed") and topic.removesuffix("/compressed") in topics
    return twice or f"{topic}_stamped" in topics or topic.endswith("/compressedDepth")


def frames_last(messages: Iterable[Recorded], delay_ns: int) -> Iterator[Recorded]:
    """Each frame is held back until the poses and sound that it would wait for have gone by."""
    held: deque[Recorded] = deque()
    for recorded in messages:
        while held and recorded.time_ns - held[0].time_ns > delay_ns:
            yield held.popleft()
        if recorded.input == "image":
            held.append(recorded)
        else:
            yield recorded
    yield from held


@contextmanager
def read_bag(
    path: Path,
    topics: Mapping[str, str] | None = None,
    wanted: Collection[str] = INPUTS,
    start_s: float = 0.0,
) -> Iterator[BagReader]:
    """Topics are found by type; `topics` names the one to use where an input has several."""
    with open_parts(path) as (reader, losses):
        with blaming(path):
            bag = BagReader(path, reader, topics or {}, wanted, start_s)
        bag.losses = losses
        yield bag
