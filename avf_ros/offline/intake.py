"""Messages to records, with a count of those that could not be used."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

from avf_ros.autonomy.chart import Chart
from avf_ros.autonomy.navigation import Unrelated
from avf_ros.files.bags import BagReader, Recorded
from avf_ros.messages.headers import Message
from avf_ros.messages.inputs import Decoder
from avf_ros.sensing.records import Progress, Record, no_progress
from avf_ros.sensing.refusal import Refusal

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
        self._decoder = Decoder(chart.conventions)

    def hear(self, name: str, type_name: str, read: Callable[[], Message], arrival_ns: int) -> None:
        try:
            message = read()
            for record in self._decoder.decode(name, type_name, message, arrival_ns):
                self._take(record, message, arrival_ns)
        except Refusal as refusal:
            self._drop(name, refusal)
        self._count_soundings()

    def read(
        self, bag: BagReader, order: Iterable[Recorded], progress: Progress = no_progress
    ) -> None:
        """All of a bag's messages, in this order."""
        for done, recorded in enumerate(order, start=1):
            name, read = recorded.input, partial(bag.deserialize, recorded)
            self.hear(name, bag.type_of(recorded), read, recorded.time_ns)
            progress("Reading the bag", done, bag.message_count)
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
        return [
            f"{n} {name} messages dropped: {self.causes[name]}" for name, n in self.dropped.items()
        ]

    @property
    def unrelated(self) -> Unrelated | None:
        """The error if the pose, or the sonar, never could be laid on the map."""
        cause = self.causes.get("bathymetry")
        if isinstance(cause, Unrelated) and not self._chart.version:
            return cause
        return self._chart.unrelated
