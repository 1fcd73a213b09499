"""The thread that does a node's work. The executor only serves requests and reports."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol

from avf_ros.nodes.inbox import Inbox
from avf_ros.nodes.subscriptions import Arrival

MAX_QUEUED = 2000
TICK_S = 0.1
FLOOD = 50  # messages in a tick; at more, as from a fast bag, a queue may soon overflow

Job = Callable[[], object]


class Work(Protocol):
    is_busy: bool

    def awaited(self) -> Iterable[str]: ...
    def hear(self, arrival: Arrival) -> None: ...
    def tick(self) -> None: ...
    def count_drop(self, name: str, error: Exception) -> None: ...


class Worker:
    """Each round hears what has arrived, runs the posted jobs, and ticks."""

    def __init__(self, inbox: Inbox, work: Work) -> None:
        self.stopping = False
        self._inbox, self._work = inbox, work
        self._jobs: deque[tuple[str, Job]] = deque(maxlen=MAX_QUEUED)
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    def post(self, name: str, job: Job, urgent: bool = False) -> None:
        """Unless it is `urgent`, it may wait for a tick."""
        self._jobs.append((name, job))
        if urgent:
            self._inbox.ring()

    def stop(self) -> None:
        """Abandon the waiting jobs, and return when the running one has ended."""
        self.stopping = True
        self._inbox.ring()
        self._thread.join()

    def _run(self) -> None:
        jobs: list[tuple[str, Job]] = []
        while not self.stopping:
            pause_s = 0 if self._work.is_busy else TICK_S / (20 if len(jobs) > FLOOD else 1)
            jobs = []
            self._try("input", partial(self._gather, jobs, pause_s))
            jobs += [self._jobs.popleft() for _ in range(len(self._jobs))]
            for name, job in (*jobs, ("model", self._work.tick)):
                if not self.stopping:
                    self._try(name, job)

    def _gather(self, jobs: list[tuple[str, Job]], pause_s: float) -> None:
        self._inbox.wait(self._work.awaited(), pause_s)
        jobs += [(each.name, partial(self._work.hear, each)) for each in self._inbox.take()]

    def _try(self, name: str, job: Job) -> None:
        try:
            job()
        except Exception as error:  # nobody is aboard: one bad message must not end a dive
            if not self.stopping:
                self._work.count_drop(name, error)
