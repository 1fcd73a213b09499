"""Listens to the input topics for a while, as the classifier would."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from avf_ros.messages.headers import Message
from avf_ros.messages.inputs import Offer
from avf_ros.nodes.client import spinning_node
from avf_ros.nodes.inbox import Inbox
from avf_ros.nodes.subscriptions import MATCH_PERIOD_S, Arrival
from avf_ros.sensing.records import Progress

MAX_QUEUED = 100


def listen(
    names: Iterable[str],
    topics: Mapping[str, str],
    namespace: str,
    seconds: float,
    hear: Callable[[str, str, Message, int], None],
    progress: Progress,
) -> dict[str, Offer]:
    """`hear` runs on this thread and the inputs are read on another, so its work loses none."""
    arrived: queue.Queue[Arrival] = queue.Queue()
    start = time.monotonic()

    def gather() -> None:
        while time.monotonic() - start < seconds:
            inbox.wait(inbox.inputs, 0.1)
            for each in inbox.take(newest_frame_only=False):
                if each.name != "image" or arrived.qsize() < MAX_QUEUED:
                    arrived.put(each)

    with spinning_node("deck_check", namespace, topics) as node:
        inbox = Inbox(node, names)
        for subscription in inbox.inputs.values():
            node.create_timer(MATCH_PERIOD_S, subscription.match)
        (reader := threading.Thread(target=gather, daemon=True)).start()
        while reader.is_alive():
            progress("Listening", int(10 * (time.monotonic() - start)), int(10 * seconds))
            with suppress(queue.Empty):
                each = arrived.get(timeout=0.1)
                hear(each.name, each.type_name, each.message, each.wall_ns)
        return {name: subscription.offer for name, subscription in inbox.inputs.items()}
