"""Messages to records, with a count of those that could not be used."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from avf_ros.autonomy.chart import Chart
from avf_ros.autonomy.navigation import Unrelated
from avf_ros.files.bags import BagReader, Recorded
from avf_ros.messages.headers import Message
from avf_ros.messages.inputs import Decoder
from avf_ros.sensing.records import Frame, Progress, Record, no_progress
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.threads import in_threads

MAX_RUN = 200

Take = Callable[[Record, Message, int], None]
"""Given a record, the message that it came from, and the time of its arrival."""


class Intake:
    """`take` has to pass each record on to `chart`."""

    def __init__(self, chart: Chart, take: Take) -> None:
        self.dropped: Counter[str] = Counter()
        self.causes: dict[str, Refusal] = {}
        """The first for each input."""
        self._chart = chart
        self._take = take
        self._losses: list[str] = []
        self._decoder = Decoder(chart.conventions)

    def hear(self, name: str, type_name: str, message: Message, arrival_ns: int) -> None:
        with self._counting(name):
            for record in self._decoder.decode(name, type_name, message, arrival_ns):
                self._take(record, message, arrival_ns)

    @contextmanager
    def _counting(self, name: str) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self._drop(name, refusal)
        self._count_soundings()

    def read(
        self,
        bag: BagReader,
        order: Iterable[Recorded],
        progress: Progress = no_progress,
        look: Callable[[Frame], Frame] = lambda frame: frame,
    ) -> None:
        """All of a bag's messages, in this order. Frames are decoded and looked at on all cores."""

        def prepared(
            run: list[Recorded],
        ) -> tuple[list[Recorded], tuple[Any, Message] | Refusal | None]:
            if run[-1].input != "image":
                return run, None
            try:
                message = bag.deserialize(run[-1])
                frame: Any = self._decoder.undated(bag.type_of(run[-1]), message)
                return run, (look(frame), message)
            except Refusal as refusal:
                return run, refusal

        done = 0
        for run, frame in in_threads(prepared, _up_to_each_frame(order)):
            for recorded in run:
                name, time_ns = recorded.input, recorded.time_ns
                with self._counting(name):
                    if name != "image":
                        self.hear(name, bag.type_of(recorded), bag.deserialize(recorded), time_ns)
                    elif isinstance(frame, tuple):
                        self._take(self._decoder.dated(name, frame[0], time_ns), frame[1], time_ns)
                    elif frame:
                        raise frame
            progress("Reading the bag", done := done + len(run), bag.message_count)
        self._losses = bag.losses
        self.finish()

    def finish(self) -> None:
        self._chart.place_soundings(give_up=True)
        self._count_soundings()
        if refusal := self._decoder.undescribed_sound:
            self._drop("audio", refusal)

    def _count_soundings(self) -> None:
        while self._chart.dropped:
            self._drop("bathymetry", self._chart.dropped.popleft())

    def _drop(self, name: str, refusal: Refusal) -> None:
        self.dropped[name] += 1
        self.causes.setdefault(name, refusal)

    @property
    def problems(self) -> list[str]:
        drops = (
            f"{n} {key} messages dropped: {self.causes[key]}" for key, n in self.dropped.items()
        )
        return [*drops, *self._losses, *filter(None, [self._decoder.clocks.problem])]

    @property
    def unrelated(self) -> Unrelated | None:
        """The error if the pose, or the sonar, never could be laid on the map."""
        cause = self.causes.get("bathymetry")
        if isinstance(cause, Unrelated) and not self._chart.version:
            return cause
        return self._chart.unrelated


def _up_to_each_frame(messages: Iterable[Recorded]) -> Iterator[list[Recorded]]:
    run: list[Recorded] = []
    for recorded in messages:
        run.append(recorded)
        if recorded.input in ("image", "bathymetry") or len(run) >= MAX_RUN:
            yield run
            run = []
    if run:
        yield run
