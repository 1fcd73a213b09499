"""Where the vehicle and its sensors were at a stamp, from the pose and tf."""

from math import isnan
from typing import NamedTuple

import numpy as np

from avf_ros.sensing.conventions import Conventions
from avf_ros.sensing.frame_tree import FrameTree, Route
from avf_ros.sensing.pose_history import PoseHistory
from avf_ros.sensing.records import Array, Fix, Pose, Position, Transforms
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.rigid import NED_SUFFIX, matrix


class Unrelated(Refusal):
    """Two frames that nothing relates."""

    def __init__(self, what: str, frame_id: str, other: str, other_id: str, cure: str) -> None:
        super().__init__(
            f"{what} is in frame {frame_id!r} and {other} in {other_id!r}, "
            f"which cannot be related; {cure}"
        )


class _Vehicle(NamedTuple):
    frame_id: str
    transform: Array
    has_rotation: bool


class Navigation:
    def __init__(self, conventions: Conventions, max_gap_ns: int, system: str = "") -> None:
        """`system` is the map frame's reference system, where one is known."""
        self.map_frame = conventions.map_frame.lstrip("/").removesuffix(NED_SUFFIX)
        """Its owner changes this to the frame of the map, once there is one."""
        self.system = system
        self.camera_note = "no frame has been placed yet"
        """Why the last position was the vehicle's, and not the camera's."""
        self.zone = ""
        """The system of fixes where the map frame has none, and so the name of their frame."""
        self.latest_ns: int | None = None
        """The stamp of the last news of the vehicle's place."""
        self._base_frame = conventions.base_frame.lstrip("/")
        self._poses = PoseHistory(max_gap_ns)
        self._tree = FrameTree(max_gap_ns)
        self._last: Pose | None = None
        self._geographic = False

    def add(self, record: Pose | Fix | Transforms) -> None:
        if isinstance(record, Transforms):
            self._tree.add(record)
            if not (self._last or record.static) and record.poses and self.frame_id:
                self.latest_ns = record.poses[0].stamp_ns
        else:
            self._geographic = isinstance(record, Fix)
            self._last = self._projected(record) if isinstance(record, Fix) else record
            self._poses.add(self._last)
            self.latest_ns = record.stamp_ns

    def _projected(self, fix: Fix) -> Pose:
        """In the map frame's system. With none, in the UTM zone of the first fix."""
        from avf_ros.sensing.georeference import DEGREES, convert, metric_system

        x_m = y_m = np.nan
        if not isnan(fix.latitude):
            if not (self.system or self.zone):
                self.zone = metric_system(fix.longitude, fix.latitude)
            target = self.system or self.zone
            x_m, y_m = map(float, convert(DEGREES, target, fix.longitude, fix.latitude))
        return Pose(fix.stamp_ns, self.zone, x_m, y_m, fix.altitude_m)

    @property
    def has_pose(self) -> bool:
        return self._last is not None

    @property
    def has_jumped(self) -> bool:
        return self._poses.has_jumped

    def first_pose_within(self, earliest_ns: int, latest_ns: int) -> int:
        return self._poses.first_within(earliest_ns, latest_ns)

    @property
    def frame_id(self) -> str | None:
        """The east-north-up frame that the vehicle is known in. With no pose, tf may place it."""
        if self._last is None:
            top = self._tree.carrier(self._base_frame)
            return top and top.removesuffix(NED_SUFFIX)
        return self.map_frame if self._geographic and self.system else self._last.frame_id

    def reaches(self, frame_id: str, sensor_id: str = "") -> bool:
        """Whether the vehicle, or else a frame that is not on it, can be placed in `frame_id`."""
        start = self.frame_id if self._mount(sensor_id) or not sensor_id else sensor_id
        return start is not None and self._tree.route(frame_id, start) is not None

    def covers(self, stamp_ns: int, sensor_id: str) -> bool:
        """Whether all that places this sensor has reached the stamp."""
        if (frame_id := self.frame_id) is None:
            return False
        routes = [
            self._tree.route(self.map_frame, frame_id),
            self._mount(sensor_id) or self._tree.route(self.map_frame, sensor_id),
            None if self._last else self._tree.route(frame_id, self._base_frame),
        ]
        posed = self._last is None or self._poses.covers(stamp_ns)
        return posed and all(self._tree.covers(route, stamp_ns) for route in routes if route)

    def locate(self, stamp_ns: int, camera_id: str = "") -> Position | None:
        """The camera, or else the vehicle: in the map's frame if that can be, else in its own."""
        if (vehicle := self._vehicle(stamp_ns)) is None:
            return None
        mount, frame_id, point = self._mount(camera_id), vehicle.frame_id, vehicle.transform[:, 3]
        offset = self._tree.transform(mount, stamp_ns) if mount else None
        if offset is not None and vehicle.has_rotation:
            self.camera_note, point = "", vehicle.transform @ offset[:, 3]
        else:
            cause = f"no transform from {self._body_id!r} to the camera's frame {camera_id!r}"
            cause = cause if offset is None else "the pose has no orientation"
            self.camera_note = f"{cause}, so the camera's position is the vehicle's"
        route = self._tree.route(self.map_frame, frame_id)
        if route and len(route) > 1:
            if (to_map := self._tree.transform(route, stamp_ns)) is None:
                return None
            frame_id, point = self.map_frame, to_map @ point
        return Position(stamp_ns, frame_id, *point[:3].tolist())

    def heading(self, stamp_ns: int) -> float | None:
        """Of the vehicle in the map's frame, anticlockwise from east."""
        try:
            east, north = self.sensor_to_map(stamp_ns, self._body_id)[:2, 0]
        except Refusal:
            return None
        return float(np.arctan2(north, east))

    def unrelated(self) -> Unrelated:
        """The error for a vehicle that cannot be placed in the map's frame."""
        cure = "publish the transform on /tf, or lay a raster in the pose's frame with --map-frame"
        if self._geographic:
            cure = "a fix needs the map frame's --crs, or its --datum"
        return Unrelated("the pose", self.frame_id or "", "the map", self.map_frame, cure)

    def sensor_to_map(self, stamp_ns: int, sensor_id: str) -> Array:
        """[4, 4] from a sonar's frame, or from one that stands still. Never a guess."""
        steps: list[Array | None] = []
        start = sensor_id
        if mount := self._mount(sensor_id):
            if (vehicle := self._vehicle(stamp_ns)) is None:
                raise Refusal("there is no pose near its stamp")
            if not vehicle.has_rotation:
                raise Refusal("the pose has no orientation; soundings need Odometry or a pose")
            start = vehicle.frame_id
            steps = [vehicle.transform, self._tree.transform(mount, stamp_ns)]
        if (route := self._tree.route(self.map_frame, start)) is None:
            if mount:
                raise self.unrelated()
            cure = "publish the transform on /tf_static, or name a fixed frame as --map-frame"
            raise Unrelated("the sonar", sensor_id, "the vehicle", self._body_id, cure)
        total = np.eye(4)
        for step in (self._tree.transform(route, stamp_ns), *steps):
            if step is None:
                raise Refusal("tf has no transform near its stamp")
            total = total @ step
        return total

    @property
    def _body_id(self) -> str:
        return (self._last and self._last.child_id) or self._base_frame

    def _mount(self, sensor_id: str) -> Route | None:
        """The way from the vehicle to a frame that rides on it."""
        route = self._tree.route(self._body_id, sensor_id)
        fixed = {self.map_frame, self.frame_id}
        return route if route and self._tree.is_carried(route) and not fixed & {*route} else None

    def _vehicle(self, stamp_ns: int) -> _Vehicle | None:
        if (frame_id := self.frame_id) is None:
            return None
        if self._last:
            if (pose := self._poses.at(stamp_ns)) is None:
                return None
            return _Vehicle(frame_id, matrix(pose), bool(pose.rotation))
        route = self._tree.route(frame_id, self._base_frame)
        transform = self._tree.transform(route, stamp_ns) if route else None
        return None if transform is None else _Vehicle(frame_id, transform, True)
