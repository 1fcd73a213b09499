"""A node's process, from start to a clean stop."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from avf_ros.nodes.model_node import SUCCESS, ModelNode
from avf_ros.nodes.processes import PARENT_VARIABLE, REFUSED
from avf_ros.sensing.memory import share_one_heap
from avf_ros.sensing.refusal import Refusal


def give_way() -> None:
    """From now on this process interrupts no other, and gets a tenth of a core that one wants."""
    os.nice(10)
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def run_node(create: Callable[[], ModelNode[Any]]) -> int:
    """Spin until SIGINT or SIGTERM. The exit status is 2 if the node cannot start itself."""
    # rclpy's own handlers would close the context under a worker that is still publishing.
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    share_one_heap()
    with ExitStack() as stack:
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            stack.callback(rclpy.shutdown)
            node = create()
        except (Refusal, RuntimeError) as refusal:  # rclpy's, for a broken parameter file
            print(refusal, file=sys.stderr)
            return REFUSED
        stack.callback(node.destroy_node)
        stack.callback(node.on_cleanup, None)
        if node.get_parameter("autostart").value and not (
            node.trigger_configure() == SUCCESS and node.trigger_activate() == SUCCESS
        ):
            return REFUSED
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        parent = os.environ.get(PARENT_VARIABLE)
        while not stopped.is_set() and parent in (None, str(os.getppid())):
            executor.spin_once()  # the diagnostics timer ends every wait within a second
    return 0
