"""Starts the nodes as processes, for machines without `ros2 launch`."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from avf_ros.nodes.interfaces import remappings, ros_name

STOP_TIMEOUT_S = 10.0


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
        processes = []
        for name in names:
            command = [sys.executable, "-m", f"avf_ros.nodes.{name}", *arguments]
            processes.append(subprocess.Popen(command))
            stack.callback(_stop, processes[-1])
        yield processes


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(STOP_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
