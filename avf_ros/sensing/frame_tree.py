"""The frames of /tf and /tf_static, and the transforms between them at a stamp."""

from collections import deque
from itertools import pairwise

import numpy as np

from avf_ros.sensing.pose_history import PoseHistory
from avf_ros.sensing.records import Array, Pose, Transforms
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.rigid import TWIN, matrix, twin_of

MAX_FRAMES = 1000

Route = tuple[str, ...]
"""Frames, each next to the one before."""


class FrameTree:
    """`NAME_ned` is the north-east-down twin of `NAME`, unless tf relates the two itself."""

    def __init__(self, max_gap_ns: int) -> None:
        self._max_gap_ns = max_gap_ns
        self._parents: dict[str, str] = {}
        self._fixed: dict[str, Pose] = {}
        self._moving: dict[str, PoseHistory] = {}
        self._routes: dict[tuple[str, str], Route | None] = {}

    def add(self, transforms: Transforms) -> None:
        for pose in transforms.poses:
            child = pose.child_id
            if self._parents.get(child) != pose.frame_id:
                if child not in self._parents and len(self._parents) >= MAX_FRAMES:
                    raise Refusal(f"tf has over {MAX_FRAMES} frames; remap it to the vehicle's own")
                self._parents[child] = pose.frame_id
                self._routes.clear()
            if transforms.static:
                self._fixed[child] = pose
                self._moving.pop(child, None)
            else:
                self._moving.setdefault(child, PoseHistory(self._max_gap_ns)).add(pose)

    def route(self, start: str, end: str) -> Route | None:
        if (start, end) not in self._routes:
            if len(self._routes) > MAX_FRAMES:
                self._routes.clear()
            self._routes[start, end] = self._search(start, end)
        return self._routes[start, end]

    def _search(self, start: str, end: str) -> Route | None:
        by_tf: deque[Route] = deque([(start,)])
        by_twin: deque[Route] = deque()
        seen = set()
        while by_tf or by_twin:
            route = (by_tf or by_twin).popleft()
            if (frame := route[-1]) == end:
                return route
            if frame not in seen:
                seen.add(frame)
                links = [link for link in self._parents.items() if frame in link]
                by_tf.extend((*route, other) for link in links for other in link if other != frame)
                by_twin.append((*route, twin_of(frame)))
        return None

    def carrier(self, frame: str) -> str | None:
        """The topmost frame that `frame` moves in; None if tf shows no motion above it."""
        top = None
        for _ in self._parents:  # as tf may hold a loop
            if frame not in self._parents:
                break
            top, frame = (
                self._parents[frame] if frame in self._moving else top,
                self._parents[frame],
            )
        return top

    def is_carried(self, route: Route) -> bool:
        """Whether the route's end rides on its start, as a sensor does on the vehicle."""
        return not any(a in self._moving and self._parents[a] == b for a, b in pairwise(route))

    def covers(self, route: Route, stamp_ns: int) -> bool:
        """Whether each moving transform on the route has reached this stamp."""
        children = (self._child(*step) for step in pairwise(route))
        return all(self._moving[c].covers(stamp_ns) for c in children if c in self._moving)

    def transform(self, route: Route, stamp_ns: int) -> Array | None:
        """[4, 4] from the coordinates of the route's end to its start's, if known at the stamp."""
        total = np.eye(4)
        for near, far in pairwise(route):
            if (child := self._child(near, far)) is None:
                total = total @ TWIN
                continue
            pose = self._moving[child].at(stamp_ns) if child in self._moving else self._fixed[child]
            if pose is None:
                return None
            total = total @ (matrix(pose) if child == far else np.linalg.inv(matrix(pose)))
        return total

    def _child(self, one: str, other: str) -> str | None:
        """None for twins."""
        if self._parents.get(other) == one:
            return other
        return one if self._parents.get(one) == other else None
