"""Listens to the input topics for a while, as the classifier would."""

import queue
import time
from collections.abc import Callable, Iterable, Mapping

from avf_ros.messages.headers import Message
from avf_ros.messages.inputs import Offer
from avf_ros.nodes.client import spinning_node
from avf_ros.nodes.subscriptions import MATCH_PERIOD_S, MatchedSubscription
from avf_ros.sensing.records import Progress

MAX_QUEUED = 100


def listen(
    names: Iterable[str],
    topics: Mapping[str, str],
    namespace: str,
    seconds: float,
    hear: Callable[[str, str, Callable[[], Message], int], None],
    progress: Progress,
) -> dict[str, Offer]:
    """`hear` runs on this thread, so that its work does not delay the times of arrival."""
    arrived: queue.Queue[tuple[str, str, Callable[[], Message], int]] = queue.Queue()
    start = time.monotonic()

    def deliver(name: str, type_name: str, message: Message, arrival_ns: int) -> None:
        if name != "image" or arrived.qsize() < MAX_QUEUED:
            arrived.put((name, type_name, lambda: message, arrival_ns))

    with spinning_node("deck_check", namespace, topics) as node:
        inputs = {name: MatchedSubscription(node, name, deliver) for name in sorted(names)}
        for subscription in inputs.values():
            node.create_timer(MATCH_PERIOD_S, subscription.match)
        while (passed := time.monotonic() - start) < seconds:
            progress("Listening", int(10 * passed), int(10 * seconds))
            try:
                hear(*arrived.get(timeout=0.1))
            except queue.Empty:
                continue
        return {name: subscription.offer for name, subscription in inputs.items()}
