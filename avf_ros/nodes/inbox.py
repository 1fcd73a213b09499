"""A node's inputs, read together by one thread, which sleeps through those that can wait."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from operator import attrgetter

from rclpy.exceptions import InvalidHandle
from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from avf_ros.nodes.subscriptions import Arrival, MatchedSubscription
from avf_ros.sensing.records import NS_PER_S


class Inbox:
    def __init__(self, node: Node, names: Iterable[str]) -> None:
        self.inputs = {name: MatchedSubscription(node, name) for name in sorted(names)}
        self._overtaken: Counter[str] = Counter()
        self._bell = GuardCondition(None, None, node.context)
        handle = node.context.handle
        self._waits = rclpy_implementation.WaitSet(len(self.inputs), 1, 0, 0, 0, 0, handle)

    def wait(self, names: Iterable[str], timeout_s: float) -> None:
        """Until one of these inputs has a message, or the bell is rung."""
        self._waits.clear_entities()
        self._waits.add_guard_condition(self._bell.handle)
        with ExitStack() as held:
            for name in self.inputs.keys() & names:
                if subscription := self.inputs[name].subscription:
                    with suppress(InvalidHandle):  # it has just been replaced
                        held.enter_context(subscription.handle)
                        self._waits.add_subscription(subscription.handle)
            self._waits.wait(int(timeout_s * NS_PER_S))

    def ring(self) -> None:
        self._bell.trigger()

    def take(self, newest_frame_only: bool = True) -> list[Arrival]:
        """In their order of arrival, but frames last: all that came before a frame is then here."""
        frames = self.inputs["image"].take() if "image" in self.inputs else []
        if newest_frame_only and frames[1:]:
            self._overtaken["image"] += len(frames) - 1
            frames = frames[-1:]
        others = [
            a for name, source in self.inputs.items() if name != "image" for a in source.take()
        ]
        return sorted(others, key=attrgetter("wall_ns")) + frames

    def skipped(self, name: str) -> int:
        """Messages that there was no time for."""
        return self._overtaken[name] + self.inputs[name].overwritten

    def close(self) -> None:
        for source in self.inputs.values():
            source.close()
        self._waits.destroy_when_not_in_use()
        self._bell.destroy()
