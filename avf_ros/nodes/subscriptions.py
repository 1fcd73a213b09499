"""Subscriptions that take their type and QoS from whoever publishes, and are read by the worker."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import median
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.exceptions import InvalidHandle
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from avf_ros.messages.grids import GRID_MAP
from avf_ros.messages.headers import Message, stamp_ns
from avf_ros.messages.images import IMAGE
from avf_ros.messages.inputs import FRAME_LOSS_CURE, INPUTS, Offer, beside
from avf_ros.nodes.health import WARNING_S
from avf_ros.nodes.interfaces import queue_depth, ros_type, topic_name
from avf_ros.sensing.cadence import missing_messages
from avf_ros.sensing.memory import release_memory
from avf_ros.sensing.refusal import Refusal

MATCH_PERIOD_S = 0.25
SILENT_S = 1.5  # with diagnostics once a second, a silence is named within three
SILENT_PERIODS = 1.8
MAX_MISSED = 30


class Arrival(NamedTuple):
    wall_ns: int
    """When DDS received it, by the system's clock."""
    name: str
    type_name: str
    message: Message


class _LeftToTheWorker(ReentrantCallbackGroup):
    """rclpy's executor spends longer on waking for a pose than the classifier does on using it."""

    def can_execute(self, entity: Any) -> bool:
        return False


class MatchedSubscription:
    """A reliable subscriber hears nothing from a best-effort publisher, a best-effort one loses
    most large frames, and a volatile one misses a latched map. So no fixed profile will do.
    """

    def __init__(self, node: Node, name: str) -> None:
        self._offer = Offer(_resolved_topic(node, name), problem="nobody publishes it")
        self.subscription: Any = None
        self.received = self.lost = self.overwritten = 0
        """Lost on the way; or overwritten here, unread in a full queue."""
        self._node, self._name, self._group = node, name, _LeftToTheWorker()
        self._profile: tuple[str, bool, bool] | None = None
        self._type_name, self._publishers = "", 0
        self._heard_at = self._looked_at = self._subscribed_at = self._overrun_at = 0.0
        self._gaps_s: deque[float] = deque(maxlen=5)
        self._lost_at = -WARNING_S
        self._number = self._missed_before = 0
        self._stamps: deque[tuple[float, int]] = deque(maxlen=200)

    def match(self) -> None:
        """Look at the publishers, and subscribe again if what they offer has changed."""
        accepted, topic = INPUTS[self._name], self._offer.topic
        publishers = self._node.get_publishers_info_by_topic(topic)
        types, self._publishers = sorted({each.topic_type for each in publishers}), len(publishers)
        if not (type_name := next((name for name in accepted if name in types), None)):
            wrong = types and f"it carries {types[0]}; publish {' or '.join(accepted)}"
            self._offer = Offer(topic, problem=wrong or "nobody publishes it")
            return
        offered = [p.qos_profile for p in publishers if p.topic_type == type_name]
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
        latched = [qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offered]
        # Static transforms are sent once, so one volatile publisher must not hide the others'.
        profile = (type_name, reliable, any(latched) if self._name == "tf_static" else all(latched))
        try:
            if profile != self._profile or (reliable and not profile[2] and self._is_clogged):
                self._subscribe(*profile)
            self._offer = Offer(topic, *profile)
        except Refusal as refusal:
            self._offer = Offer(topic, problem=str(refusal))

    @property
    def _is_clogged(self) -> bool:
        """Until it closes, a Fast DDS reader keeps a full queue's memory, and what it missed."""
        has_calmed = self._subscribed_at < self._overrun_at < time.monotonic() - SILENT_S
        return has_calmed or self.lost + self.overwritten - self._missed_before > MAX_MISSED

    def _subscribe(self, type_name: str, reliable: bool, latched: bool) -> None:
        self.close()
        release_memory()
        self._missed_before = self.lost + self.overwritten
        qos = QoSProfile(
            depth=queue_depth(type_name),
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self._type_name, self._number, self._subscribed_at = type_name, 0, time.monotonic()
        self.subscription = self._node.create_subscription(
            ros_type(type_name),
            self._offer.topic,
            lambda _: None,
            qos,
            callback_group=self._group,
        )
        self._profile = (type_name, reliable, latched)

    def take(self) -> list[Arrival]:
        """What has come since the last call. DDS's is the only queue, and bounds the memory."""
        subscription, type_name, taken = self.subscription, self._type_name, list[Any]()
        self._looked_at, depth = time.monotonic(), queue_depth(type_name)
        if subscription:
            with suppress(InvalidHandle), subscription.handle:  # `match` may have just replaced it
                take = partial(subscription.handle.take_message, subscription.msg_type, False)
                taken += islice(iter(take, None), depth)
        if taken:
            self._note([info.get("publication_sequence_number") or 0 for _, info in taken], depth)
            if self._name == "image":
                self._stamps.extend((self._heard_at, stamp_ns(message)) for message, _ in taken)
        return [
            Arrival(info["received_timestamp"] or time.time_ns(), self._name, type_name, message)
            for message, info in taken
        ]

    def _note(self, numbers: list[int], depth: int) -> None:
        """A lone publisher's numbers show what is missing, where the middleware passes them on."""
        if self._heard_at:
            self._gaps_s.append(self._looked_at - self._heard_at)
        self._heard_at, self.received = self._looked_at, self.received + len(numbers)
        missing = numbers[-1] - self._number - len(numbers) if self._number else 0
        self._number = numbers[-1] if self._publishers == 1 else 0
        if self._number and missing > 0:
            if len(numbers) == depth:
                self.overwritten, self._overrun_at = self.overwritten + missing, self._heard_at
            else:
                self.lost, self._lost_at = self.lost + missing, self._heard_at

    @property
    def offer(self) -> Offer:
        return replace(self._offer, lost=self.lost)

    @property
    def trouble(self) -> str:
        """Why messages cannot arrive, have stopped, or are being lost; empty if none of these."""
        now, is_camera, is_map = (
            time.monotonic(),
            self._name == "image",
            self._type_name == GRID_MAP,
        )
        if self._offer.problem:
            return self._offer.problem
        silent_s = self._looked_at - max(self._heard_at, self._subscribed_at)
        if self._heard_at < self._subscribed_at and silent_s > SILENT_S:
            cure = f"; if frames are being sent, they are being lost: {FRAME_LOSS_CURE}" * is_camera
            cure += "; publish it transient-local" * is_map
            return f"it has a publisher, but nothing has arrived{cure}"
        if not is_map and silent_s > max(SILENT_S, SILENT_PERIODS * median([*self._gaps_s] or [0])):
            cause = (
                f"nothing has arrived for {silent_s:.0f} s; its sensor or its driver has stopped"
            )
            return cause + f", or its frames are lost: {FRAME_LOSS_CURE}" * (
                self._type_name == IMAGE
            )
        recent = [stamp for at, stamp in list(self._stamps) if now - at < WARNING_S]
        if now - self._lost_at < WARNING_S or missing_messages(recent) > len(recent) / 20:
            return (
                f"frames are being lost; {FRAME_LOSS_CURE}"
                if is_camera
                else "messages are being lost"
            )
        return ""

    def close(self) -> None:
        subscription, self.subscription, self._profile = self.subscription, None, None
        if subscription:
            self._node.destroy_subscription(subscription)


def _resolved_topic(node: Node, name: str) -> str:
    """After remapping. Unless it is remapped itself, AudioInfo is sought beside the sound."""
    topic = node.resolve_topic_name(topic_name(name))
    if name == "audio_info" and topic == node.resolve_topic_name(name, only_expand=True):
        return beside(node.resolve_topic_name("audio"), name)
    return topic
