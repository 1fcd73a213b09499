"""One request, planned again as the map learns and the vehicle spends its budget."""

import json
from dataclasses import asdict, replace
from math import dist, isnan

from avf_ros.autonomy.planner import Plan, plan_survey
from avf_ros.autonomy.survey_request import Limits, SurveyRequest
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.pose_history import is_jump
from avf_ros.sensing.records import Position

STRIDE_M = 2.0  # a shorter move may be the pose's noise
ARRIVAL_M = 25.0


class Mission:
    """The budget is spent from when the vehicle first comes near the start."""

    def __init__(self, request: SurveyRequest) -> None:
        self.request = request
        self.flown_m = 0.0
        self._counted: tuple[float, float, float] | None = None
        self._last: Position | None = None
        self._now = request

    def move(self, to: Position, heading_rad: float | None) -> None:
        point = (to.x_m, to.y_m, 0.0 if isnan(to.z_m) else to.z_m)
        before, self._last = self._last, to
        if before and self._counted and is_jump(before, to):
            self._counted = point  # a correction of the navigation spends none of the budget
        if self._counted is None:
            if dist(point[:2], self.request.start) > ARRIVAL_M:
                return
            self._counted = point
        if (step_m := dist(point, self._counted)) >= STRIDE_M:
            self.flown_m, self._counted = self.flown_m + step_m, point
        self._now = replace(self.request, start=point[:2], heading_rad=heading_rad)

    def saved(self) -> str:
        """As JSON, for `restored`."""
        return json.dumps([asdict(self.request), self.flown_m, self._counted])

    @staticmethod
    def restored(saved: str) -> "Mission":
        fields, flown_m, counted = json.loads(saved)
        mission = Mission(SurveyRequest(**{**fields, "limits": Limits(**fields["limits"])}))
        mission.flown_m, mission._counted = flown_m, counted
        return mission

    @property
    def left_m(self) -> float:
        return self.request.budget_m - self.flown_m

    def plan(self, utility: Grid, depth: Grid) -> Plan:
        """From where the vehicle is now. Raises `Refusal` if there is no path."""
        return plan_survey(utility, depth, replace(self._now, budget_m=self.left_m))
