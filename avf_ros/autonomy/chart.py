"""The seabed that is known so far, and the vehicle's place on it."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from avf_ros.autonomy.navigation import Navigation, Unrelated
from avf_ros.autonomy.pairing import Pairing
from avf_ros.sensing.conventions import Conventions
from avf_ros.sensing.depths import DEEPEST_M
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.growing_grid import GrowingGrid
from avf_ros.sensing.records import (
    FARTHEST_M,
    NS_PER_S,
    Fix,
    Pose,
    Position,
    Record,
    Soundings,
    Transforms,
)
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.terrain import Patches, Terrain, TerrainSpec

MAX_WAITING = 256
SOUNDINGS_SPACING_M = 1.0  # where no model sets it


class Chart:
    """A raster file, or else GridMaps and soundings as they arrive.

    A GridMap that covers the last replaces it. One that has moved on adds to it, and from then
    the grid has the model's spacing, as it has for soundings.
    """

    def __init__(
        self,
        spec: TerrainSpec | None,
        conventions: Conventions | None = None,
        pairing: Pairing | None = None,
        raster: Grid | None = None,
        spacing_m: float = SOUNDINGS_SPACING_M,
        has_patches: bool = True,
    ) -> None:
        """Without `has_patches` it takes less memory, and `patch_at` is not for use."""
        conventions, pairing = conventions or Conventions(), pairing or Pairing()
        self.conventions = conventions
        self.pairing = pairing
        self.version = 0
        """Rises whenever the depths may have changed."""
        self.dropped: deque[Refusal] = deque(maxlen=MAX_WAITING)
        """Why waiting soundings could not be placed. The owner takes these."""
        self._spec, self._has_patches = spec, has_patches
        self._spacing_m = spec.resolution_m if spec else spacing_m
        self._max_wait_ns = round(pairing.max_wait_s * NS_PER_S)
        self._whole: Grid | None = None
        self._terrain: Terrain | None = None
        self._growing: GrowingGrid | None = None
        self._waiting: deque[Soundings] = deque()
        system = raster.system if raster else ""
        if conventions.crs or conventions.datum:
            from avf_ros.sensing.georeference import map_system, same_system

            stated = map_system(conventions)
            if conventions.datum and raster and not system:
                raise Refusal("--datum needs a georeferenced raster; set --raster-crs")
            system = system if system and same_system(system, stated) else stated
        self.navigation = Navigation(conventions, round(pairing.max_pose_gap_s * NS_PER_S), system)
        if raster:
            self._replace(replace(raster, frame_id=self.navigation.map_frame))

    @property
    def depth(self) -> Grid | None:
        """It may change in place as more arrives. A raster keeps its own reference system."""
        return self._growing.depth if self._growing else self._whole

    @property
    def is_growing(self) -> bool:
        return self._growing is not None

    @property
    def unrelated(self) -> Unrelated | None:
        """The error, while there is a map and a pose that cannot be laid on it."""
        navigation = self.navigation
        if not self.version or navigation.frame_id is None:
            return None
        return None if navigation.reaches(navigation.map_frame) else navigation.unrelated()

    def add(self, record: Record) -> None:
        """Takes poses, tf and bathymetry, and ignores the rest."""
        if isinstance(record, Pose | Fix | Transforms):
            self.navigation.add(record)
        elif isinstance(record, Soundings):
            self._waiting.append(record)
        elif isinstance(record, Grid):
            self._add_grid(record)
        self.place_soundings(give_up=False)

    def _add_grid(self, grid: Grid) -> None:
        known = self.depth
        if known is None or known.frame_id != grid.frame_id or grid.contains(known):
            if not (self._whole and self._whole.same_as(grid)):
                self._replace(grid)
            return
        if self._spec:
            self._spec.spacing_for(grid.resolution_m)
        try:
            self._grow(lambda growing: growing.add_window(grid))
        except Refusal:  # too far from the earlier ground to share a grid with it
            self._replace(grid)

    def add_earlier(self, earlier: Grid) -> None:
        """Ground that had been gathered before a restart, at the model's spacing."""
        if (known := self.depth) and (self.is_growing or not known.contains(earlier)):
            self._growing = GrowingGrid(earlier)
            self._grow(lambda growing: growing.add_window(known))

    def _replace(self, grid: Grid) -> None:
        if self._spec:
            self._spec.spacing_for(grid.resolution_m)
        self._terrain = Terrain(grid, self._spec) if self._spec and self._has_patches else None
        self._whole, self._growing = grid, None
        self.navigation.map_frame = grid.frame_id
        self.version += 1

    def _grow(self, add: Callable[[GrowingGrid], None]) -> None:
        if (growing := self._growing) is None:
            nothing = np.empty((0, 0), np.float32)
            first = Grid(nothing, 0, 0, self._spacing_m, self.navigation.map_frame)
            if whole := self._whole:
                spec, own_m = self._spec, whole.resolution_m
                first = whole.aligned_with(
                    replace(whole, resolution_m=spec.spacing_for(own_m) if spec else own_m)
                )
            growing = GrowingGrid(first)
        add(growing)
        self._growing, self._whole, self._terrain = growing, None, None
        self.version += 1

    def place_soundings(self, give_up: bool) -> None:
        """Each cloud waits for the pose and tf at its stamp, as a frame does."""
        while self._waiting:
            cloud = self._waiting[0]
            later = (self._waiting[-1].stamp_ns, self.navigation.latest_ns or cloud.stamp_ns)
            overtaken = (
                max(abs(stamp_ns - cloud.stamp_ns) for stamp_ns in later) > self._max_wait_ns
            )
            crowded = len(self._waiting) > MAX_WAITING
            if not (give_up or overtaken or crowded or self._can_place(cloud)):
                return
            try:
                self._place(self._waiting.popleft())
            except Refusal as refusal:
                self.dropped.append(refusal)

    def _can_place(self, cloud: Soundings) -> bool:
        navigation = self.navigation
        if cloud.frame_id == navigation.map_frame:
            return True
        frames = {navigation.map_frame, navigation.frame_id or navigation.map_frame}
        related = any(navigation.reaches(frame, cloud.frame_id) for frame in frames)
        return related and navigation.covers(cloud.stamp_ns, cloud.frame_id)

    def _place(self, cloud: Soundings) -> None:
        navigation = self.navigation
        if not self.version and not navigation.reaches(navigation.map_frame, cloud.frame_id):
            navigation.map_frame = navigation.frame_id or navigation.map_frame
        to_map = navigation.sensor_to_map(cloud.stamp_ns, cloud.frame_id)
        # A beam with no return comes as NaN, or as the sonar's own position.
        points = cloud.points[
            cloud.points.any(axis=1) & (np.abs(cloud.points) < FARTHEST_M).all(axis=1)
        ]
        x_m, y_m, z_m = to_map[:3, :3] @ points.T + to_map[:3, 3:]
        if (wet := (z_m < 0) & (z_m > -DEEPEST_M)).any():
            self._grow(lambda growing: growing.add_soundings(x_m[wet], y_m[wet], -z_m[wet]))
        elif len(points):
            raise Refusal(
                f"no sounding is below z = 0 in {navigation.map_frame!r}; put z = 0 at the "
                "surface, and end the name of a north-east-down frame with _ned"
            )

    def degrees(self, position: Position) -> tuple[float, float] | None:
        """Latitude and longitude. With no map, `crs` or `datum` is of the pose's frame."""
        navigation = self.navigation
        on_map = position.frame_id == navigation.map_frame or not self.version
        if not (system := (on_map and navigation.system) or navigation.zone):
            return None
        from avf_ros.sensing.georeference import DEGREES, convert

        longitude, latitude = convert(system, DEGREES, position.x_m, position.y_m)
        return float(latitude), float(longitude)

    def patch_at(self, position: Position) -> Patches:
        """For a position in the map's frame, once there is a map and a model."""
        depth, x_m, y_m = self.depth, [position.x_m], [position.y_m]
        assert depth and self._spec
        if self._terrain:
            return self._terrain.patches_at(
                *depth.own_coordinates(self.navigation.system, x_m, y_m)
            )
        row, column, _ = depth.cells(position.x_m, position.y_m)
        reach = self._spec.reach_cells
        near = depth.window(int(row) - reach, int(column) - reach, 2 * reach + 1, 2 * reach + 1)
        return Terrain(near, self._spec).patches_at(x_m, y_m)
