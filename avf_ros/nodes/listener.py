"""Listens to the input topics for a while, as the classifier would."""

import time
from collections.abc import Callable, Iterable, Mapping

from avf_ros.messages.headers import Message
from avf_ros.messages.inputs import Offer
from avf_ros.nodes.client import spinning_node
from avf_ros.nodes.inbox import Inbox
from avf_ros.nodes.subscriptions import MATCH_PERIOD_S
from avf_ros.sensing.records import Progress


def listen(
    names: Iterable[str],
    topics: Mapping[str, str],
    namespace: str,
    seconds: float,
    hear: Callable[[str, str, Message, int], None],
    progress: Progress,
) -> dict[str, Offer]:
    start = time.monotonic()
    with spinning_node("deck_check", namespace, topics) as node:
        inbox = Inbox(node, names)
        for subscription in inbox.inputs.values():
            node.create_timer(MATCH_PERIOD_S, subscription.match)
        while (passed := time.monotonic() - start) < seconds:
            progress("Listening", int(10 * passed), int(10 * seconds))
            inbox.wait(inbox.inputs, 0.1)
            for each in inbox.take(newest_frame_only=False):
                hear(each.name, each.type_name, each.message, each.wall_ns)
        return {name: subscription.offer for name, subscription in inbox.inputs.items()}
