"""What a survey path has to keep to."""

from dataclasses import dataclass, fields
from math import inf, isfinite

from avf_ros.sensing.conventions import setting
from avf_ros.sensing.refusal import Refusal

MAX_BUDGET_M = 500_000
MAX_CORNERS = 10_000

Point = tuple[float, float]


@dataclass(frozen=True)
class Limits:
    """Each is a field of the service, and an option of `avf plan`."""

    min_depth_m: float = setting(0.0, "The shallowest seabed to pass over")
    max_depth_m: float = setting(0.0, "The deepest seabed to pass over; 0 for no limit")
    altitude_m: float = setting(2.0, "The height above the shallowest seabed nearby")
    clearance_m: float = setting(5.0, "How far from the path that seabed is sought")
    turning_radius_m: float = setting(10.0, "The tightest turn")

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(Limits)):
            if not 0 <= (value := getattr(self, name)) <= 20_000:
                raise Refusal(f"{name} is {value:g}; give 0 to 20,000 metres, with depths positive")
        if self.min_depth_m >= (self.max_depth_m or inf):
            raise Refusal("min_depth_m is not above max_depth_m; swap them")


@dataclass(frozen=True)
class SurveyRequest:
    """In the map's frame. `budget_m` is measured along the path, in three dimensions."""

    start: Point
    budget_m: float
    limits: Limits
    end: Point | None = None
    boundary: tuple[Point, ...] = ()
    heading_rad: float | None = None
    """At the start, anticlockwise from east; None leaves it free."""
    swath_m: float = 0.0
    """The width that a pass sees; at least a cell."""

    def __post_init__(self) -> None:
        if not 0 < self.budget_m <= MAX_BUDGET_M:
            raise Refusal(f"the budget is {self.budget_m:g} m; give over 0, up to {MAX_BUDGET_M:,}")
        if self.boundary and not 3 <= len(self.boundary) <= MAX_CORNERS:
            raise Refusal(
                f"the boundary has {len(self.boundary)} corners; give 3 to {MAX_CORNERS:,}"
            )
        points = [self.start, self.end or self.start, *self.boundary]
        if not isfinite(sum(map(sum, points)) + (self.heading_rad or 0)):
            raise Refusal("the start, the end and the boundary are not all finite; check them")
