"""The vehicle's recent positions, interpolated by stamp."""

from bisect import bisect_left
from dataclasses import replace
from operator import attrgetter

from avf_ros.sensing.records import NS_PER_S, Position

HISTORY_NS = 30 * NS_PER_S
MAX_POSITIONS = 10_000
NEAR_NS = 100_000_000  # an AUV moves about 0.2 m in this time

_stamp = attrgetter("stamp_ns")


class PoseHistory:
    """Never extrapolates, and never interpolates across more than `max_gap_ns`."""

    def __init__(self, max_gap_ns: int) -> None:
        self._max_gap_ns = max_gap_ns
        self._positions: list[Position] = []

    def add(self, position: Position) -> None:
        known = self._positions
        if known and (
            position.frame_id != known[-1].frame_id
            or position.stamp_ns < known[0].stamp_ns - self._max_gap_ns  # a bag looped
        ):
            known.clear()
        index = bisect_left(known, position.stamp_ns, key=_stamp)
        repeated = index < len(known) and known[index].stamp_ns == position.stamp_ns
        known[index : index + repeated] = [position]
        expired = bisect_left(known, known[-1].stamp_ns - HISTORY_NS, key=_stamp)
        del known[: max(expired, len(known) - MAX_POSITIONS)]

    def covers(self, stamp_ns: int) -> bool:
        """Whether a position at or after this stamp has arrived."""
        return bool(self._positions) and self._positions[-1].stamp_ns >= stamp_ns

    def at(self, stamp_ns: int) -> Position | None:
        index = bisect_left(self._positions, stamp_ns, key=_stamp)
        around = self._positions[max(0, index - 1) : index + 1]
        if len(around) == 2 and around[1].stamp_ns - around[0].stamp_ns <= self._max_gap_ns:
            before, after = around
            share = (stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
            return Position(
                stamp_ns,
                before.frame_id,
                before.x_m + share * (after.x_m - before.x_m),
                before.y_m + share * (after.y_m - before.y_m),
                before.z_m + share * (after.z_m - before.z_m),
            )
        near = [known for known in around if abs(known.stamp_ns - stamp_ns) <= NEAR_NS]
        return replace(near[0], stamp_ns=stamp_ns) if near else None
