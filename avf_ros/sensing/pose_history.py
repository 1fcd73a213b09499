"""A frame's recent poses, interpolated by stamp."""

from bisect import bisect_left
from dataclasses import replace
from math import hypot, isnan, nan
from operator import attrgetter

from avf_ros.sensing.records import NS_PER_S, Pose, Position
from avf_ros.sensing.rigid import between

HISTORY_NS = 30 * NS_PER_S
MAX_POSES = 10_000
NEAR_NS = 100_000_000  # an AUV moves about 0.2 m in this time
MAX_SPEED_M_S = 10.0
JUMP_M = 10.0  # beyond that speed: acoustic fixes scatter by metres
SETTLING_NS = 5 * NS_PER_S

_stamp = attrgetter("stamp_ns")


def is_jump(one: Position, other: Position) -> bool:
    """Whether no underwater vehicle could have gone from one to the other."""
    reach_m = JUMP_M + MAX_SPEED_M_S * abs(other.stamp_ns - one.stamp_ns) / NS_PER_S
    return hypot(other.x_m - one.x_m, other.y_m - one.y_m) > reach_m


class PoseHistory:
    """Never extrapolates, and never interpolates across more than `max_gap_ns`.

    After a jump there is no position, until the pose comes back or has kept to its new track.
    """

    def __init__(self, max_gap_ns: int) -> None:
        self._max_gap_ns = max_gap_ns
        self._poses: list[Pose] = []
        self._trusted: Pose | None = None
        self._doubted: tuple[int, Pose] | None = None
        """When the new track began, and its latest pose."""

    @property
    def has_jumped(self) -> bool:
        return self._doubted is not None

    def add(self, pose: Pose) -> None:
        known = self._poses
        if known and (
            pose.frame_id != known[-1].frame_id
            or pose.stamp_ns < known[-1].stamp_ns - self._max_gap_ns  # a bag looped
        ):
            known.clear()
            self._trusted = None
        if not isnan(pose.x_m) and self._doubts(pose):
            pose = replace(pose, x_m=nan, y_m=nan)
        index = bisect_left(known, pose.stamp_ns, key=_stamp)
        repeated = index < len(known) and known[index].stamp_ns == pose.stamp_ns
        known[index : index + repeated] = [pose]
        expired = bisect_left(known, known[-1].stamp_ns - HISTORY_NS, key=_stamp)
        del known[: max(expired, len(known) - MAX_POSES)]

    def _doubts(self, pose: Pose) -> bool:
        if self._trusted and is_jump(self._trusted, pose):
            began_ns, last = self._doubted or (pose.stamp_ns, pose)
            self._doubted = (pose.stamp_ns if is_jump(last, pose) else began_ns, pose)
            if pose.stamp_ns - self._doubted[0] < SETTLING_NS:
                return True
        self._trusted, self._doubted = pose, None
        return False

    def first_within(self, earliest_ns: int, latest_ns: int) -> int:
        """The stamp of a fast stream's first pose in this span; with none, the span's end."""
        index = bisect_left(self._poses, earliest_ns, key=_stamp)
        stamps = [pose.stamp_ns for pose in self._poses[max(index - 1, 0) : index + 1]]
        is_fast = len(stamps) == 2 and stamps[1] - stamps[0] <= 2 * (latest_ns - earliest_ns)
        return min(stamps[1], latest_ns) if is_fast and index else latest_ns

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
