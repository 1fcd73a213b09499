"""Subscriptions that take their type and QoS from whoever publishes."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from avf_ros.messages.grids import GRID_MAP
from avf_ros.messages.headers import Message, stamp_ns
from avf_ros.messages.inputs import FRAME_LOSS_CURE, INPUTS, Offer, beside
from avf_ros.nodes.health import WARNING_S
from avf_ros.nodes.interfaces import queue_depth, ros_type, topic_name
from avf_ros.sensing.cadence import missing_messages
from avf_ros.sensing.refusal import Refusal

MATCH_PERIOD_S = 0.25
SILENT_S = 3.0

Deliver = Callable[[str, str, Message, int], None]
"""Given the input's name, the message's type, the message, and the node's time as it arrived."""


class MatchedSubscription:
    """A reliable subscriber hears nothing from a best-effort publisher, a best-effort one loses
    most large frames, and a volatile one misses a latched map. So no fixed profile will do.
    """

    def __init__(self, node: Node, name: str, deliver: Deliver) -> None:
        self.offer = Offer(_resolved_topic(node, name), problem="nobody publishes it")
        self._node = node
        self._name = name
        self._deliver = deliver
        self._subscription: Any = None
        self._profile: tuple[str, bool, bool] | None = None
        self._silent_since: float | None = None
        self._lost_at = -WARNING_S
        self._stamps: deque[tuple[float, int]] = deque(maxlen=200)

    def match(self) -> None:
        """Look at the publishers, and subscribe again if what they offer has changed."""
        accepted, topic, lost = INPUTS[self._name], self.offer.topic, self.offer.lost
        publishers = self._node.get_publishers_info_by_topic(topic)
        types = sorted({publisher.topic_type for publisher in publishers})
        if not (type_name := next((name for name in accepted if name in types), None)):
            wrong = types and f"it carries {types[0]}; publish {' or '.join(accepted)}"
            self.offer = Offer(topic, lost=lost, problem=wrong or "nobody publishes it")
            return
        offered = [p.qos_profile for p in publishers if p.topic_type == type_name]
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
        latched = [qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offered]
        # Static transforms are sent once, so one volatile publisher must not hide the others'.
        profile = (type_name, reliable, any(latched) if self._name == "tf_static" else all(latched))
        try:
            if profile != self._profile:
                self._subscribe(*profile)
            self.offer = Offer(topic, *profile, lost)
        except Refusal as refusal:
            self.offer = Offer(topic, lost=lost, problem=str(refusal))

    def _subscribe(self, type_name: str, reliable: bool, latched: bool) -> None:
        def receive(message: Message) -> None:
            self._silent_since = None
            if self._name == "image":
                self._stamps.append((time.monotonic(), stamp_ns(message)))
            self._deliver(self._name, type_name, message, self._node.get_clock().now().nanoseconds)

        self.close()
        qos = QoSProfile(
            depth=queue_depth(type_name),
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        events = SubscriptionEventCallbacks(message_lost=self._count_lost)
        self._subscription = self._node.create_subscription(
            ros_type(type_name), self.offer.topic, receive, qos, event_callbacks=events
        )
        self._profile, self._silent_since = (type_name, reliable, latched), time.monotonic()

    def _count_lost(self, status: Any) -> None:
        self.offer = replace(self.offer, lost=self.offer.lost + status.total_count_change)
        self._lost_at = time.monotonic()

    @property
    def trouble(self) -> str:
        """Why messages cannot arrive, or are being lost; empty if neither."""
        now, is_camera = time.monotonic(), self._name == "image"
        if self.offer.problem:
            return self.offer.problem
        if self._silent_since and now - self._silent_since > SILENT_S:
            cure = f"; if frames are being sent, they are being lost: {FRAME_LOSS_CURE}" * is_camera
            cure += "; publish it transient-local" * (self.offer.type_name == GRID_MAP)
            return f"it has a publisher, but nothing has arrived{cure}"
        recent = [stamp for at, stamp in self._stamps if now - at < WARNING_S]
        if now - self._lost_at < WARNING_S or missing_messages(recent) > len(recent) / 20:
            return (
                f"frames are being lost; {FRAME_LOSS_CURE}"
                if is_camera
                else "messages are being lost"
            )
        return ""

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._profile = None


def _resolved_topic(node: Node, name: str) -> str:
    """After remapping. Unless it is remapped itself, AudioInfo is sought beside the sound."""
    topic = node.resolve_topic_name(topic_name(name))
    if name == "audio_info" and topic == node.resolve_topic_name(name, only_expand=True):
        return beside(node.resolve_topic_name("audio"), name)
    return topic
