"""Subscriptions that take their type and QoS from whoever publishes."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from avf_ros.messages.headers import Message
from avf_ros.messages.inputs import DECODERS, Decoder
from avf_ros.nodes.interfaces import ros_type
from avf_ros.sensing.refusal import Refusal

_DEPTHS = {"image": 5, "bathymetry": 1, "audio": 500, "pose": 500}


class MatchedSubscription:
    """A reliable subscriber hears nothing from a best-effort publisher, a best-effort one loses
    most large frames, and a volatile one misses a latched map. So no fixed profile will do.
    """

    def __init__(self, node: Node, name: str, deliver: Callable[[Decoder, Message], None]) -> None:
        self.topic = node.resolve_topic_name(name)
        self.problem = "nobody publishes it"
        """Why nothing can arrive; empty while subscribed to a publisher."""
        self._node = node
        self._name = name
        self._deliver = deliver
        self._offer: tuple[str, bool, bool] | None = None
        self._subscription: Any = None

    def match(self) -> None:
        """Look at the publishers, and subscribe again if what they offer has changed."""
        decoders = DECODERS[self._name]
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        types = sorted({publisher.topic_type for publisher in publishers})
        if not (type_name := next((name for name in types if name in decoders), None)):
            self.problem = "nobody publishes it"
            if types:
                self.problem = f"it carries {types[0]}; publish {' or '.join(decoders)}"
            return
        offered = [p.qos_profile for p in publishers if p.topic_type == type_name]
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
        # Only a map is still true when it is old.
        latched = self._name == "bathymetry" and all(
            qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offered
        )
        try:
            if (type_name, reliable, latched) != self._offer:
                self._subscribe(type_name, reliable, latched)
            self.problem = ""
        except Refusal as refusal:
            self.problem = str(refusal)

    def _subscribe(self, type_name: str, reliable: bool, latched: bool) -> None:
        self.close()
        qos = QoSProfile(
            depth=_DEPTHS[self._name],
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        decode = DECODERS[self._name][type_name]
        self._subscription = self._node.create_subscription(
            ros_type(type_name), self._name, lambda message: self._deliver(decode, message), qos
        )
        self._offer = (type_name, reliable, latched)

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._offer = None
