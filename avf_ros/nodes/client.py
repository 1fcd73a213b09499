"""A node on the other side of the topics: it hears the answers and sets queries."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from avf_ros.messages.grids import OCCUPANCY_GRID, decode_occupancy_grid
from avf_ros.messages.habitat import HABITAT_CLASSIFICATION, decode_observation
from avf_ros.messages.headers import Message
from avf_ros.messages.images import encode_compressed_image
from avf_ros.nodes.interfaces import (
    ANSWERS,
    LATCHED,
    SET_QUERY,
    make,
    remappings,
    ros_name,
    ros_type,
)
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Observation
from avf_ros.sensing.refusal import Refusal


@contextmanager
def spinning_node(
    name: str, namespace: str = "", topics: Mapping[str, str] | None = None
) -> Iterator[Node]:
    """A node with a context and an executor thread of its own."""
    with ExitStack() as stack:
        context = rclpy.Context()
        context.init(args=["--ros-args", *remappings(topics or {})])
        stack.callback(context.try_shutdown)
        node = Node(name, namespace=ros_name(namespace), context=context)
        stack.callback(node.destroy_node)
        executor, stopped = SingleThreadedExecutor(context=context), threading.Event()
        executor.add_node(node)
        stack.callback(executor.shutdown)

        def spin() -> None:
            while not stopped.is_set():
                executor.spin_once(timeout_sec=0.1)

        thread = threading.Thread(target=spin, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stopped.set)
        yield node


def wait_until(done: Callable[[], Any], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not done():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    return True


class Client:
    """Keeps every answer, and the latest of each grid, that a spinning node hears."""

    def __init__(self, node: Node, on_answer: Callable[[Observation], None] | None = None) -> None:
        self.observations: list[Observation] = []
        self.grids: dict[str, Grid] = {}
        self._on_answer = on_answer
        node.create_subscription(ros_type(HABITAT_CLASSIFICATION), "habitat", self._hear, ANSWERS)
        for topic in ("habitat_grid", "utility_grid"):

            def keep(message: Message, topic: str = topic) -> None:
                self.grids[topic] = decode_occupancy_grid(message)

            node.create_subscription(ros_type(OCCUPANCY_GRID), topic, keep, LATCHED)
        self._service = node.create_client(ros_type(SET_QUERY), "set_query")

    def _hear(self, message: Message) -> None:
        self.observations.append(observation := decode_observation(message))
        if self._on_answer:
            self._on_answer(observation)

    def set_query(self, photo: bytes = b"", class_name: str = "", timeout_s: float = 60) -> str:
        """Query by a photo file's bytes or by a class. Returns the mapper's reply."""
        if not self._service.wait_for_service(timeout_s):
            raise Refusal(f"no mapper offered set_query within {timeout_s:g} s; start the nodes")
        request = ros_type(SET_QUERY).Request(
            photo=encode_compressed_image(make, photo), class_name=class_name
        )
        reply = self._service.call_async(request)
        if not wait_until(reply.done, timeout_s):
            raise Refusal(f"the mapper did not answer within {timeout_s:g} s; see its log")
        if not reply.result().accepted:
            raise Refusal(reply.result().message)
        return str(reply.result().message)

    def grid(self, topic: str, timeout_s: float = 60) -> Grid:
        if not wait_until(lambda: topic in self.grids, timeout_s):
            raise Refusal(f"no {topic} came within {timeout_s:g} s; see the mapper's diagnostics")
        return self.grids[topic]
