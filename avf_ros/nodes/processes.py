"""Starts the nodes as processes, for machines without `ros2 launch`."""

import json
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from avf_ros.nodes.interfaces import remappings, ros_name

STOP_TIMEOUT_S = 10.0
RESTART_PAUSE_S = 0.5
REFUSED = 2
PARENT_VARIABLE = "AVF_ROS_PARENT"
"""A node that is given this process id stops if that process is killed."""
_log = logging.getLogger(__name__)


@contextmanager
def running_nodes(
    names: Sequence[str],
    parameters: Mapping[str, object],
    namespace: str = "",
    topics: Mapping[str, str] | None = None,
    parameter_file: Path | None = None,
) -> Iterator[list[subprocess.Popen[bytes]]]:
    """Run the named nodes until the block ends. None leaves a parameter unset."""
    namespace = "/" + ros_name(namespace).lstrip("/")
    given = {"ros__parameters": {k: v for k, v in parameters.items() if v is not None}}
    with ExitStack() as stack:
        # Unlike -p, a last section under the node's full name wins over the user's file.
        ours = stack.enter_context(NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8"))
        sections = {f"{namespace.rstrip('/')}/{name}": given for name in names}
        json.dump(sections, ours, default=str, ensure_ascii=False)
        ours.flush()
        arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
        for path in filter(None, (parameter_file, ours.name)):
            arguments += ["--params-file", str(path)]
        arguments += remappings(topics or {})
        processes = [
            _start([sys.executable, "-m", f"avf_ros.nodes.{n}", *arguments]) for n in names
        ]
        stack.callback(_stop, processes)
        yield processes


def _start(command: Any) -> subprocess.Popen[bytes]:
    # It inherits the mask. A Ctrl-C while it is still importing would print a traceback.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return subprocess.Popen(command, env={**os.environ, PARENT_VARIABLE: str(os.getpid())})
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def keep_running(processes: list[subprocess.Popen[bytes]]) -> int:
    """Start again each node that ends. Returns only if one refuses its first start."""
    restarted: set[int] = set()
    while True:
        time.sleep(RESTART_PAUSE_S)
        for number, process in enumerate(processes):
            if (status := process.poll()) == REFUSED and number not in restarted:
                return REFUSED
            if status is not None:
                _log.warning("A node ended with status %d, and is started again", status)
                processes[number] = _start(process.args)
                restarted.add(number)


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        try:
            process.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
