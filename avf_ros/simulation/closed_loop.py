"""A simulated vehicle that flies the real classifier, mapper and planner, and its rivals."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from avf_ros.autonomy.chart import Chart
from avf_ros.autonomy.classifier import Classifier
from avf_ros.autonomy.mapper import Mapper, reward
from avf_ros.autonomy.planner import plan_survey
from avf_ros.autonomy.queries import make_query
from avf_ros.autonomy.survey_request import Limits, SurveyRequest
from avf_ros.models.bundle import Bundle
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import NS_PER_S, Array, Frame, Pose
from avf_ros.sensing.refusal import Refusal
from avf_ros.simulation.photos import paint_photo
from avf_ros.simulation.seabed import CLASSES, KELP, REEF, lay_habitats

BUDGET_M = 3000.0
STEP_M = 5.0  # between frames
REPLAN_M = 200.0
BOX_M = 600.0  # the side of the lawnmower's square
LIMITS = Limits()

Track = Array
"""Complex points x + iy, `STEP_M` apart."""


@dataclass(frozen=True)
class Trial:
    depth: Grid
    truth: Grid
    target: int
    start: complex
    seed: int

    def found(self, track: Track) -> int:
        """The distinct cells of the target that lie beneath a track."""
        rows, columns, inside = self.truth.cells(track.real, track.imag)
        hits = inside & (self.truth.values[rows, columns] == self.target)
        return len(np.unique((rows * self.truth.columns + columns)[hits]))


def make_trial(depth: Grid, seed: int, wrong_prior: bool = False) -> Trial:
    """The target is the rarer of kelp and reef. With a wrong prior, the two change places."""
    rng = np.random.default_rng(seed)
    truth = lay_habitats(rng, depth)
    if wrong_prior:
        rock = np.isin(truth.values, (KELP, REEF))
        truth.values[rock] = KELP + REEF - truth.values[rock]
    target = min((KELP, REEF), key=lambda habitat: np.count_nonzero(truth.values == habitat))
    margin = round(BOX_M / 2 / depth.resolution_m) + 4
    inner = np.argwhere(np.isfinite(depth.values[margin:-margin, margin:-margin])) + margin
    return Trial(depth, truth, target, complex(*depth.centres(*rng.choice(inner))), seed)


class Vehicle:
    """It has a camera, and learns from each frame."""

    def __init__(self, bundle: Bundle, trial: Trial, mapper: Mapper | None = None) -> None:
        self.trial, self.track = trial, [trial.start]
        self.mapper = mapper or Mapper(bundle)
        self.mapper.set_depth(trial.depth)
        self.query = make_query(bundle, class_name=CLASSES[trial.target])
        self._classifier = Classifier(bundle, Chart(bundle.manifest.bathymetry, raster=trial.depth))
        self._rng = np.random.default_rng(trial.seed)

    @property
    def left_m(self) -> float:
        return BUDGET_M - STEP_M * (len(self.track) - 1)

    @property
    def heading_rad(self) -> float | None:
        return float(np.angle(self.track[-1] - self.track[-2])) if self.track[1:] else None

    def utility(self) -> Grid:
        """As the planner node gets it."""
        return reward(self.mapper.percent(self.query))

    def fly(self, points: Track) -> None:
        for point in points[: round(self.left_m / STEP_M)].tolist():
            self.track.append(point)
            if (habitat := int(self.trial.truth.at(point.real, point.imag, -1))) < 0:
                continue
            stamp_ns = 3 * NS_PER_S * len(self.track)
            self._classifier.add(Pose(stamp_ns, "map", point.real, point.imag, 0.0))
            answers = self._classifier.add(Frame(stamp_ns, "", paint_photo(self._rng, habitat)))
            for answer in answers + self._classifier.stop_waiting():
                self.mapper.learn(answer)


def _sampled(corners: Array) -> Track:
    along_m = np.r_[0, np.abs(np.diff(corners)).cumsum()]
    return np.interp(np.arange(0, min(along_m[-1], BUDGET_M) + 1e-6, STEP_M), along_m, corners)


def _planned(
    utility: Grid, depth: Grid, start: complex, left_m: float, heading: float | None
) -> Track:
    request = SurveyRequest((start.real, start.imag), left_m, LIMITS, heading_rad=heading)
    points = plan_survey(utility, depth, request).points
    return _sampled(points[:, 0] + 1j * points[:, 1])


def replanning(vehicle: Vehicle) -> Track:
    """As the nodes do it: where no new path is found, the last one stands."""
    ahead = np.empty(0, complex)
    while vehicle.left_m > 0:
        where = vehicle.track[-1], vehicle.left_m, vehicle.heading_rad
        with suppress(Refusal):
            ahead = _planned(vehicle.utility(), vehicle.trial.depth, *where)[1:]
        if not len(ahead):
            break
        now, ahead = np.split(ahead, [round(REPLAN_M / STEP_M)])
        vehicle.fly(now)
    return np.array(vehicle.track)


def prior_only(vehicle: Vehicle) -> Track:
    return _planned(vehicle.utility(), vehicle.trial.depth, vehicle.trial.start, BUDGET_M, None)


def oracle(vehicle: Vehicle) -> Track:
    """The same planner, given the true map."""
    trial = vehicle.trial
    truth = trial.truth.with_values((trial.truth.values == trial.target).astype(np.float32))
    return _planned(truth, trial.depth, trial.start, BUDGET_M, None)


def lawnmower(vehicle: Vehicle) -> Track:
    """Even lines over a square about the start. It is placed at a corner for free."""
    lines = round(BUDGET_M / BOX_M)
    across = np.linspace(-0.5, 0.5, lines).repeat(2)
    along = np.resize([-0.5, 0.5, 0.5, -0.5], 2 * lines)
    return _sampled(vehicle.trial.start + BOX_M * (along + 1j * across))


def greedy(vehicle: Vehicle) -> Track:
    """On the same learning map, it chases the nearest of the best cells that it can turn onto."""
    radius_m, heading = LIMITS.turning_radius_m, 0.0
    while vehicle.left_m > 0:
        utility = vehicle.utility()
        x_m, y_m = utility.centres(*np.nonzero(utility.values >= 0.9 * utility.values.max()))
        best, at, points = x_m + 1j * y_m, vehicle.track[-1], []
        for _ in range(round(REPLAN_M / 4 / STEP_M)):
            seen_from = (best - at) * np.exp(-1j * heading)
            reachable = np.abs(seen_from.real + 1j * (np.abs(seen_from.imag) - radius_m)) > radius_m
            bearing = np.angle(seen_from)
            cost_m = np.where(reachable, np.abs(seen_from) + radius_m * np.abs(bearing), np.inf)
            turn = bearing[cost_m.argmin()] if reachable.any() else 0
            heading += np.clip(turn, -STEP_M / radius_m, STEP_M / radius_m)
            points.append(at := at + STEP_M * np.exp(1j * heading))
            best = best[np.abs(best - at) > STEP_M / 2]
        vehicle.fly(np.array(points))
    return np.array(vehicle.track)


STRATEGIES: dict[str, Callable[[Vehicle], Track]] = {
    "avf_ros": replanning,
    "lawnmower": lawnmower,
    "greedy pursuit": greedy,
    "the prior alone": prior_only,
    "oracle": oracle,
}
