"""Work on several cores. ONNX Runtime, OpenCV and NumPy all release Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0
) -> Iterator[Result]:
    """`map(work, items)`. With `threads` at 0, there is one for each core."""
    threads = threads or os.cpu_count() or 1
    with ThreadPoolExecutor(threads) as pool:
        yield from in_order((pool.submit(work, item) for item in items), threads + 1)


def in_order(futures: Iterable[Future[Result]], ahead: int) -> Iterator[Result]:
    """Their results. Only `ahead` more are started than are taken, which bounds the memory."""
    started: deque[Future[Result]] = deque()
    for future in futures:
        started.append(future)
        if len(started) > ahead:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()
