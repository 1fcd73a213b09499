"""What stamps show of the clocks behind them, when set against the times of arrival."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple, TypeVar

from avf_ros.sensing.records import NS_PER_S, Fix, Frame, Pose, Sound, Soundings
from avf_ros.sensing.refusal import Refusal

MAX_SKEW_NS = 2 * NS_PER_S  # less than this between a stamp and its arrival is only delay
MAX_OFFSET_S = 1.0
STUCK_NS = NS_PER_S // 2
RECENT_NS = 20 * NS_PER_S
STUCK = "its stamps stand still; stamp each message in its driver"
CLOCK_CURE = "stamp every sensor from one clock (chrony or PTP)"

Stamped = TypeVar("Stamped", bound=Frame | Sound | Pose | Fix | Soundings)


class Offset(NamedTuple):
    behind: str
    ahead: str
    seconds: float

    def __str__(self) -> str:
        return f"{self.behind} stamps are {self.seconds:.2f} s behind the {self.ahead}'s"


def largest_offset(delays_ns: Mapping[str, Sequence[int]]) -> Offset | None:
    """From each input's times of arrival less its stamps."""
    delays_s = {name: median(delays) / NS_PER_S for name, delays in delays_ns.items()}
    if len(delays_s) < 2:
        return None
    ahead, *_, behind = sorted(delays_s, key=delays_s.__getitem__)
    return Offset(behind, ahead, delays_s[behind] - delays_s[ahead])


class Clocks:
    def __init__(self) -> None:
        self.skew_ns = 0
        """From the time of arrival to the camera's and the pose's clock, as when a bag plays."""
        self._last: dict[str, tuple[int, int]] = {}
        """Each input's latest stamp, and when that first arrived."""
        self._delays: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=5))

    def dated(self, name: str, record: Stamped, arrival_ns: int) -> Stamped:
        """A driver that leaves its stamps at zero has its records dated by their arrival.

        Any other stamp that stands still says nothing of when or where a record was taken.
        """
        own_ns, length_ns = record.stamp_ns, record.duration_ns if isinstance(record, Sound) else 0
        last_ns, since_ns = self._last.get(name, (None, 0))
        if own_ns != last_ns:
            self._last[name] = (own_ns, arrival_ns)
            if own_ns:
                self._note(name, arrival_ns - own_ns - length_ns)
        elif not own_ns:
            return replace(record, stamp_ns=arrival_ns + self.skew_ns - length_ns)
        elif abs(arrival_ns - since_ns) > STUCK_NS:
            if isinstance(record, Frame):
                return replace(record, is_dated=False)
            raise Refusal(STUCK)
        return record

    def _note(self, name: str, delay_ns: int) -> None:
        self._delays[name].append(delay_ns)
        if name in ("image", "pose") and abs(delay_ns + self.skew_ns) > MAX_SKEW_NS:
            self.skew_ns = -delay_ns if abs(delay_ns) > MAX_SKEW_NS else 0

    @property
    def problem(self) -> str:
        """Which of the inputs that still arrive disagree on the time, and by how much."""
        last, delays = dict(self._last), dict(self._delays)
        now_ns = max((at_ns for _, at_ns in last.values()), default=0)
        recent = {
            n: list(delays[n]) for n in delays.keys() & last if now_ns - last[n][1] < RECENT_NS
        }
        offset = largest_offset({name: found for name, found in recent.items() if found})
        return f"{offset}; {CLOCK_CURE}" if offset and offset.seconds > MAX_OFFSET_S else ""
