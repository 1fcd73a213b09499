"""A thread that does a node's work, so that the executor only ever moves messages."""

import threading
from collections import Counter, deque
from collections.abc import Callable

MAX_QUEUED = 2000
TICK_S = 0.1

Job = Callable[[], None]


class Worker:
    """Runs jobs in order of arrival, and `tick` after each one and whenever it is idle."""

    def __init__(self, tick: Job, on_failure: Callable[[str, Exception], None]) -> None:
        self.skipped: Counter[str] = Counter()
        self.stopping = False
        self._tick = tick
        self._on_failure = on_failure
        self._queue: deque[tuple[str, Job]] = deque()
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    def post(self, name: str, job: Job, newest_wins: bool = False) -> None:
        """With `newest_wins`, it replaces any job that still waits under this name."""
        with self._changed:
            if newest_wins:
                for stale in [entry for entry in self._queue if entry[0] == name]:
                    self._queue.remove(stale)
                    self.skipped[name] += 1
            elif len(self._queue) >= MAX_QUEUED:
                self.skipped[name] += 1
                return
            self._queue.append((name, job))
            self._changed.notify()

    def stop(self) -> None:
        """Abandon the waiting jobs, and return when the running one has ended."""
        with self._changed:
            self.stopping = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self.stopping, TICK_S)
                if self.stopping:
                    return
                jobs = [self._queue.popleft()] if self._queue else []
            for name, job in (*jobs, ("model", self._tick)):
                try:
                    job()
                except Exception as error:  # nobody is aboard: one bad message must not end a dive
                    if not self.stopping:
                        self._on_failure(name, error)
