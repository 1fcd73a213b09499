"""What the commands show: results on standard output, progress bars on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from avf_ros.sensing.records import Progress


def say(line: str) -> None:
    print(line, flush=True)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bars:
        bar = bars.add_task("Starting", total=None)
        current = ""

        def show(task: str, done: int, total: int) -> None:
            nonlocal current
            if task != current:
                current = task
                bars.reset(bar, total=total, description=task)
            bars.update(bar, completed=done)

        yield show
