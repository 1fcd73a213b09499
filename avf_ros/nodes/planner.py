"""The planner node: `utility_grid`, bathymetry and a request in, `survey_path` out."""

import time
from concurrent.futures import Future, TimeoutError
from dataclasses import fields

import numpy as np

from avf_ros.autonomy.mapper import reward
from avf_ros.autonomy.mission import Mission
from avf_ros.autonomy.survey_request import Limits, SurveyRequest
from avf_ros.messages.grids import decode_occupancy_grid
from avf_ros.messages.headers import Message, stamp_ns
from avf_ros.messages.inputs import NAVIGATION
from avf_ros.messages.paths import encode_path
from avf_ros.models.bundle import Bundle
from avf_ros.nodes.interfaces import make
from avf_ros.nodes.keeper import Keeper
from avf_ros.nodes.model_node import ModelNode
from avf_ros.nodes.parameters import PlannerParameters
from avf_ros.nodes.spinning import give_way, run_node
from avf_ros.sensing.records import NS_PER_S, Position, Record
from avf_ros.sensing.refusal import Refusal

ANSWER_TIMEOUT_S = 60.0
STALE_POSE_S = 5.0
STALE_GRID_S = 60.0
LAST_STRETCH_M = 50.0  # with less than this left, the last path stands


class PlannerNode(ModelNode[PlannerParameters]):
    graphs = ()

    def __init__(self) -> None:
        super().__init__("planner", PlannerParameters)

    def configure(self, bundle: Bundle, parameters: PlannerParameters) -> None:
        self._settings = parameters
        self._utility: Message = None
        self._planned_on: Message = None
        self._mission: Mission | None = None
        self._vehicle: tuple[Position, float | None, float] | None = None
        """Its position and heading, and when they were heard."""
        self._next_plan, self._plans, self._problem = 0.0, 0, ""
        self._publish = self.output("survey_path").publish
        self.listen("utility_grid", self._hear_utility)
        self.serve("plan_survey", self._plan_survey)
        self._keeper = Keeper(self.get_fully_qualified_name(), bundle.hash, self.chart, parameters)
        self.forget_at_cleanup("_keeper", "_utility", "_planned_on")

    def begin(self, bundle: Bundle) -> set[str]:
        return {*NAVIGATION} if self.has_raster else {"bathymetry", *NAVIGATION}

    def _hear_utility(self, message: Message) -> None:
        self._utility = message

    def take(self, record: Record) -> None:
        navigation = self.chart.navigation
        before_ns = navigation.latest_ns
        self.chart.add(record)
        # The stamp before the latest, so that tf has caught up.
        if before_ns is not None and navigation.latest_ns != before_ns:
            position = navigation.locate(before_ns)
            if position and position.frame_id == navigation.map_frame:
                self._vehicle = (position, navigation.heading(before_ns), time.monotonic())
                if self._mission:
                    self._mission.move(*self._vehicle[:2])

    def _keep(self, at_once: bool = False) -> None:
        saved = self._mission.saved() if self._mission else ""
        self._keeper.keep(saved, lambda: {"mission": np.array(saved)}, at_once)

    def end(self) -> None:
        """An orderly stop ends the mission. Only a crash or a power cut resumes it."""
        self._mission = None
        self._keep(at_once=True)

    def tick(self) -> None:
        for state in self._keeper.recall():
            if "grid" in state and (saved := str(state["mission"])) and not self._plans:
                self._mission = Mission.restored(saved)
                self._vehicle = None  # so that no plan is made until the mission has heard a pose
        self._keep()
        due = self._utility is not self._planned_on and time.monotonic() >= self._next_plan
        if due and (mission := self._mission) and mission.left_m > LAST_STRETCH_M:
            try:
                if mission.flown_m:
                    self._fresh_vehicle()
                self._plan(mission)
            except Refusal as refusal:
                self._problem = f"the last path stands, as {refusal}"
            self._next_plan = time.monotonic() + self._settings.replan_period_s

    def _plan(self, mission: Mission) -> Message:
        self._planned_on = message = self._utility
        if message is None or (depth := self.chart.depth) is None:
            raise Refusal("there is no utility_grid or no bathymetry yet; set a query, and wait")
        percent = decode_occupancy_grid(message)
        if percent.frame_id != depth.frame_id:
            raise Refusal("utility_grid is in another frame; give both nodes the same map_frame")
        plan = mission.plan(reward(percent), depth.in_system(self.chart.navigation.system))
        self._publish(path := encode_path(make, plan.points, plan.frame_id, self.now_ns))
        self._plans, self._problem = self._plans + 1, ""
        return path

    def _fresh_vehicle(self) -> tuple[Position, float | None]:
        if not self._vehicle or time.monotonic() - self._vehicle[2] > STALE_POSE_S:
            raise Refusal("the vehicle has no fresh position on the map; give a start")
        return self._vehicle[:2]

    def _begin_mission(self, asked: Message) -> Message:
        start, heading_rad = (asked.start[0].x, asked.start[0].y) if asked.start else None, None
        if start is None:
            position, heading_rad = self._fresh_vehicle()
            start = (position.x_m, position.y_m)
        request = SurveyRequest(
            start,
            asked.budget_m,
            Limits(**{each.name: getattr(asked, each.name) for each in fields(Limits)}),
            (asked.end[0].x, asked.end[0].y) if asked.end else None,
            tuple((corner.x, corner.y) for corner in asked.boundary),
            heading_rad,
            self._settings.swath_m,
        )
        path = self._plan(mission := Mission(request))
        self._mission = mission if asked.replan else None
        self._next_plan = time.monotonic() + self._settings.replan_period_s
        self._keep(at_once=True)
        return path

    def _plan_survey(self, request: Message, response: Message) -> None:
        if not self.worker:
            raise Refusal("the planner is not active; activate it")
        planned: Future[Message] = Future()

        def job() -> None:
            try:
                planned.set_result(self._begin_mission(request))
            except Exception as error:
                planned.set_exception(error)

        self.worker.post("plan", job, urgent=True)
        try:
            response.path = planned.result(ANSWER_TIMEOUT_S)
        except TimeoutError as error:
            raise Refusal("still planning; the path will come on survey_path") from error
        response.message = f"{len(response.path.poses)} waypoints"

    def describe(self) -> tuple[dict[str, str], dict[str, object]]:
        left = f"{self._mission.left_m:.0f}" if self._mission else "none"
        problems = {"plan": self._problem, "disk": self._keeper.problem}
        if (grid := self._utility) and (vehicle := self._vehicle):
            age_s = (vehicle[0].stamp_ns - stamp_ns(grid)) / NS_PER_S
            if age_s > STALE_GRID_S:
                problems["utility_grid"] = (
                    f"it is {age_s:.0f} s old; see the other nodes' diagnostics"
                )
        values = {
            "plans": self._plans,
            "budget left (m)": left,
            "saved state": self._keeper.outcome,
        }
        return problems, values


def main() -> int:
    give_way()  # a search must never delay a frame
    return run_node(PlannerNode)


if __name__ == "__main__":
    raise SystemExit(main())
