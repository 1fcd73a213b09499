"""A frame's recent poses, interpolated by stamp."""

from bisect import bisect_left
from dataclasses import replace
from math import isnan
from operator import attrgetter

from avf_ros.sensing.records import NS_PER_S, Pose
from avf_ros.sensing.rigid import between

HISTORY_NS = 30 * NS_PER_S
MAX_POSES = 10_000
NEAR_NS = 100_000_000  # an AUV moves about 0.2 m in this time

_stamp = attrgetter("stamp_ns")


class PoseHistory:
    """Never extrapolates, and never interpolates across more than `max_gap_ns`."""

    def __init__(self, max_gap_ns: int) -> None:
        self._max_gap_ns = max_gap_ns
        self._poses: list[Pose] = []

    def add(self, pose: Pose) -> None:
        known = self._poses
        if known and (
            pose.frame_id != known[-1].frame_id
            or pose.stamp_ns < known[0].stamp_ns - self._max_gap_ns  # a bag looped
        ):
            known.clear()
        index = bisect_left(known, pose.stamp_ns, key=_stamp)
        repeated = index < len(known) and known[index].stamp_ns == pose.stamp_ns
        known[index : index + repeated] = [pose]
        expired = bisect_left(known, known[-1].stamp_ns - HISTORY_NS, key=_stamp)
        del known[: max(expired, len(known) - MAX_POSES)]

    def covers(self, stamp_ns: int) -> bool:
        """Whether a pose at or after this stamp has arrived."""
        return bool(self._poses) and self._poses[-1].stamp_ns >= stamp_ns

    def at(self, stamp_ns: int) -> Pose | None:
        index = bisect_left(self._poses, stamp_ns, key=_stamp)
        around = self._poses[max(0, index - 1) : index + 1]
        if len(around) == 2 and around[1].stamp_ns - around[0].stamp_ns <= self._max_gap_ns:
            before, after = around
            if not isnan(before.x_m + after.x_m):
                return _interpolated(before, after, stamp_ns)
        nearest = min(around, key=lambda known: abs(known.stamp_ns - stamp_ns), default=None)
        if nearest is None or abs(nearest.stamp_ns - stamp_ns) > NEAR_NS or isnan(nearest.x_m):
            return None
        return replace(nearest, stamp_ns=stamp_ns)


def _interpolated(before: Pose, after: Pose, stamp_ns: int) -> Pose:
    share = (stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
    rotation = before.rotation
    if rotation != after.rotation:
        rotation = between(rotation, after.rotation, share) if rotation and after.rotation else None
    return Pose(
        stamp_ns,
        before.frame_id,
        before.x_m + share * (after.x_m - before.x_m),
        before.y_m + share * (after.y_m - before.y_m),
        before.z_m + share * (after.z_m - before.z_m),
        before.child_id,
        rotation,
    )
