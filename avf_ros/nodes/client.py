"""A node on the other side of the topics: it hears the answers, sets queries and asks for paths."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from avf_ros.autonomy.survey_request import Point
from avf_ros.messages.grids import OCCUPANCY_GRID, decode_occupancy_grid
from avf_ros.messages.habitat import HABITAT_CLASSIFICATION, decode_observation
from avf_ros.messages.headers import Message, stamp_ns
from avf_ros.messages.images import encode_compressed_image
from avf_ros.messages.paths import PATH, decode_path
from avf_ros.messages.poses import encode_point
from avf_ros.messages.sounds import encode_hydrophone
from avf_ros.nodes.interfaces import (
    ANSWERS,
    LATCHED,
    PLAN_SURVEY,
    SET_QUERY,
    make,
    remappings,
    ros_name,
    ros_type,
)
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array, Observation, Sound
from avf_ros.sensing.refusal import Refusal

GRIDS = ("habitat_grid", "utility_grid", "cost_grid")
MAX_KEPT = 100_000
TIMEOUT_S = 90.0
ASK_AGAIN_S = 15.0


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
    """For a planner of your own: it keeps the answers, the grids and the path that a node hears.

    The node has to spin on another thread, as one from `spinning_node` does.
    """

    def __init__(self, node: Node, on_answer: Callable[[Observation], None] | None = None) -> None:
        self.observations: deque[Observation] = deque(maxlen=MAX_KEPT)
        self.grids: dict[str, Grid] = {}
        """The latest on each of `GRIDS`."""
        self.stamps_ns: dict[str, int] = {}
        """Of each: the time of the last answer in it. One far behind the vehicle's is stale."""
        self.path: Array | None = None
        """The latest `survey_path`: [n, 3] with z up."""
        self._on_answer = on_answer
        node.create_subscription(ros_type(HABITAT_CLASSIFICATION), "habitat", self._hear, ANSWERS)
        node.create_subscription(ros_type(PATH), "survey_path", self._hear_path, LATCHED)
        for topic in GRIDS:

            def keep(message: Message, topic: str = topic) -> None:
                self.stamps_ns[topic] = stamp_ns(message)
                self.grids[topic] = decode_occupancy_grid(message)

            node.create_subscription(ros_type(OCCUPANCY_GRID), topic, keep, LATCHED)
        self._set_query = node.create_client(ros_type(SET_QUERY), "set_query")
        self._plan_survey = node.create_client(ros_type(PLAN_SURVEY), "plan_survey")

    def _hear(self, message: Message) -> None:
        self.observations.append(observation := decode_observation(message))
        if self._on_answer:
            self._on_answer(observation)

    def _hear_path(self, message: Message) -> None:
        self.path = decode_path(message)

    def set_query(self, *photos: bytes, sound: Sound | None = None, **fields: Any) -> str:
        """By photo files' bytes, a sound, or `class_name`, `current_view` or `explore`.

        Returns the mapper's reply, or raises `Refusal`.
        """
        if sound:
            fields["sound"] = encode_hydrophone(make, sound)
        messages = [encode_compressed_image(make, photo) for photo in photos]
        return str(_accepted(self._set_query, photos=messages, **fields).message)

    def plan_survey(
        self,
        budget_m: float,
        start: Point | None = None,
        end: Point | None = None,
        boundary: Sequence[Point] = (),
        replan: bool = True,
        **limits_m: float,
    ) -> Array:
        """[n, 3] waypoints with z up, or a `Refusal`. With no start, from the vehicle."""

        def points(*given: Point | None) -> list[Message]:
            return [encode_point(make, *point, 0) for point in given if point is not None]

        numbers = {name: float(value) for name, value in {**limits_m, "budget_m": budget_m}.items()}
        where = {"start": points(start), "end": points(end), "boundary": points(*boundary)}
        return decode_path(_accepted(self._plan_survey, replan=replan, **where, **numbers).path)

    def grid(self, topic: str) -> Grid:
        """The latest, once there is one."""
        if not wait_until(lambda: topic in self.grids, TIMEOUT_S):
            raise Refusal(f"no {topic} came within {TIMEOUT_S:g} s; see the mapper's diagnostics")
        return self.grids[topic]


def call(service: Any, **fields: Any) -> Message:
    """It may ask again: DDS drops a reply to a client that the server has yet to discover."""
    if not service.wait_for_service(TIMEOUT_S):
        raise Refusal(f"nobody offered {service.srv_name} within {TIMEOUT_S:g} s; start the nodes")
    replies = []
    for _ in range(round(TIMEOUT_S / ASK_AGAIN_S)):
        replies.append(service.call_async(service.srv_type.Request(**fields)))
        if wait_until(lambda: any(reply.done() for reply in replies), ASK_AGAIN_S):
            return next(reply.result() for reply in replies if reply.done())
    raise Refusal(f"{service.srv_name} did not answer within {TIMEOUT_S:g} s; see its log")


def _accepted(service: Any, **fields: Any) -> Message:
    if not (reply := call(service, **fields)).accepted:
        raise Refusal(reply.message)
    return reply
