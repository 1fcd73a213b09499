"""The path that collects the most utility, by a beam search over short legs.

Every leg is checked as it is tried, so whatever is found keeps to the request. Routing solvers do
not fit: they give a prize for a node, where here each leg collects the ground that it passes first.
"""

from dataclasses import dataclass
from math import asin, ceil, inf, pi
from typing import NamedTuple

import numpy as np

from avf_ros.autonomy.outlook import Outlook
from avf_ros.autonomy.survey_request import SurveyRequest
from avf_ros.autonomy.waters import Waters
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

MAX_LEGS = 600
WIDTH = 96
HOMING_WIDTH = 32
OUTLOOKS = 12  # times in a search that the outlook is told what has been collected
STEERING = np.array([0, -0.15, 0.15, -0.5, 0.5, -1, 1])
TURN_COST = 0.1  # of the richest cell, for each radian: enough to keep a transit straight
SEEN_SIDE = 256  # a path remembers the cells that it has passed on a torus of this many


@dataclass(frozen=True, eq=False)
class Plan:
    points: Array
    """Float64 [n, 3] in the map's frame, with z up; straight legs join them."""
    frame_id: str
    utility: float
    """The sum over the distinct cells, a swath wide, that it passes."""

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm(np.diff(self.points, axis=0), axis=1).sum())


class _Paths(NamedTuple):
    """The last leg of each path in the beam."""

    parent: Array
    at: Array
    heading: Array
    leg_z: Array
    """The lowest z for that leg; NaN before the first."""
    flown_m: Array
    """With the climb that the next leg may ask of this one still to be added."""
    behind_z: Array
    """The z at the leg's start."""
    collected: Array

    def take(self, chosen: Array) -> "_Paths":
        return _Paths(*(values[chosen] for values in self))


def plan_survey(utility: Grid, depth: Grid, request: SurveyRequest) -> Plan:
    """`utility` is 0 for worthless ground, or NaN. Raises `Refusal` with the reason for no path."""
    waters = Waters(depth, request)
    search = _Search(waters, _rewards(utility, waters.free, request.swath_m), request)
    # Long legs bound the work. Where they find no way, short ones may.
    shortest_m = max(2 * depth.resolution_m, request.limits.turning_radius_m / 2)
    leg_m = min(max(shortest_m, request.budget_m / MAX_LEGS), request.budget_m / 1.5)
    for length_m, homing in ((leg_m, False), (leg_m, True), (min(shortest_m, leg_m) / 2, True)):
        if found := search.run(length_m, homing):
            return Plan(found[0], depth.frame_id, found[1])
    raise Refusal(
        f"no path of up to {request.budget_m:,.0f} m {'reaches the end' if request.end else 'fits'}"
        f" with turns of {request.limits.turning_radius_m:g} m; raise it, or relax the limits"
    )


def _rewards(utility: Grid, free: Grid, swath_m: float) -> Grid:
    """On cells a swath wide."""
    x_m, y_m = free.centres(np.arange(free.rows)[:, None], np.arange(free.columns))
    values = np.nan_to_num(utility.at(x_m, y_m, 0).astype(np.float32))
    rewards = free.with_values(np.maximum(values, 0) * free.values)
    return rewards.pooled(max(1, round(swath_m / free.resolution_m)))


class _Search:
    def __init__(self, waters: Waters, rewards: Grid, request: SurveyRequest) -> None:
        self._waters, self._rewards, self._request = waters, rewards, request
        self._end = complex(*request.end) if request.end else None
        self._to_end = waters.distances_to(request.end, request.start) if request.end else None
        if self._to_end and (least_m := self._to_end.at(*request.start)) > request.budget_m:
            raise Refusal(
                f"the way round to the end is over {least_m:,.0f} m, and the budget is "
                f"{request.budget_m:,.0f} m; raise it"
            )

    def run(self, leg_m: float, homing: bool) -> tuple[Array, float] | None:
        """The best waypoints, and what they collect. `homing` seeks only the end."""
        request, radius_m = self._request, self._request.limits.turning_radius_m
        self._leg_m = leg_m
        # The circle through three waypoints, and the arc that fits between two legs, both hold.
        self._turn = min(2 * np.arctan2(leg_m, 2 * radius_m), 2 * asin(0.87)) * 0.999
        free_heading = request.heading_rad is None
        headings = np.arange(16) * pi / 8 if free_heading else np.array([request.heading_rad])
        if free_heading and self._end is not None:
            headings = np.append(headings, np.angle(self._end - complex(*request.start)))
        zeros = np.zeros(len(headings))
        start = zeros + complex(*request.start)
        beams = [
            _Paths(zeros.astype(int), start, headings, zeros + np.nan, zeros, zeros + np.nan, zeros)
        ]
        seen = np.zeros((len(headings), SEEN_SIDE**2 // 8), np.uint8)
        best: tuple[float, int, int, float] | None = None
        outlook = Outlook(self._rewards, self._waters.free, self._to_end)
        turn_cost = TURN_COST * max(float(self._rewards.values.max()), 1e-9)
        steps = min(int(request.budget_m / leg_m), 4 * MAX_LEGS)
        for step in range(steps + 1):
            paths = beams[-1]
            if (ending := self._best_ending(paths, step)) and (not best or ending[0] > best[0]):
                best = (ending[0], step, *ending[1:])
                if homing and self._end is not None:
                    break
            if step % ceil((steps + 1) / OUTLOOKS) == 0 and not homing:
                outlook.update(
                    self._less(self._route(beams, step, 0)[0]), request.budget_m - step * leg_m
                )
            tried = self._extended(paths)
            if not len(tried.at):
                break
            places, bits, gains = self._passed(paths.at[tried.parent], tried.at)
            fresh = seen[tried.parent[:, None], places] & bits == 0
            turned = np.abs(tried.heading - paths.heading[tried.parent])
            gained = (gains * fresh).sum(1) - turn_cost * turned
            tried = tried._replace(collected=tried.collected + gained)
            left_m = request.budget_m - (step + 1) * leg_m
            promise = None if homing else tried.collected + outlook.at(tried.at, max(left_m, 0))
            chosen = self._survivors(tried, promise)
            beams.append(tried.take(chosen))
            seen = seen[beams[-1].parent]
            np.bitwise_or.at(seen, (np.arange(len(chosen))[:, None], places[chosen]), bits[chosen])
        if best is None:
            return None
        route, z_m = self._route(beams, *best[1:3])
        if self._end is not None:
            route, z_m = np.append(route, self._end), np.append(z_m, best[3])
        z_m = np.fmax(z_m, np.append(z_m[1:], np.nan))
        collected = (self._rewards.values - self._less(route).values).sum(dtype=float)
        return np.column_stack([route.real, route.imag, z_m]), float(collected)

    def _extended(self, paths: _Paths) -> _Paths:
        """Every allowed next leg that leaves enough of the budget to reach the end."""
        turns = np.tile(STEERING * self._turn, (len(paths.at), 1))
        if self._end is not None:
            turns = np.column_stack(
                [turns, np.clip(self._off_course(paths), -self._turn, self._turn)]
            )
        parent = np.arange(len(turns)).repeat(turns.shape[1])
        before = paths.take(parent)
        heading = before.heading + turns.ravel()
        at = before.at + self._leg_m * np.exp(1j * heading)
        allowed, leg_z = self._waters.legs(before.at, at)
        flown_m, joint_z = self._flown(before, leg_z, self._leg_m)
        needed_m = self._to_end.at(at.real, at.imag, inf) if self._to_end else 0
        tried = _Paths(parent, at, heading, leg_z, flown_m, joint_z, before.collected)
        return tried.take(allowed & (flown_m + needed_m <= self._request.budget_m - 1e-6))

    def _flown(self, before: _Paths, leg_z: Array, leg_m: Array | float) -> tuple[Array, Array]:
        """The length with one more leg, and the z where it begins: the higher of the two."""
        with np.errstate(invalid="ignore"):
            joint_z = np.fmax(before.leg_z, leg_z)
            was, now = (np.hypot(self._leg_m, z - before.behind_z) for z in (before.leg_z, joint_z))
            return before.flown_m + np.nan_to_num(now - was) + np.hypot(
                leg_m, joint_z - leg_z
            ), joint_z

    def _off_course(self, paths: _Paths) -> Array:
        assert self._end is not None
        return np.angle((self._end - paths.at) * np.exp(-1j * paths.heading))

    def _best_ending(self, paths: _Paths, step: int) -> tuple[float, int, float] | None:
        """The merit, index and last z of the best path that may stop, or run to the end."""
        merit = paths.collected + 1e-9 * step
        if self._end is None:
            return (float(merit.max()), int(merit.argmax()), np.nan) if step else None
        away_m = np.abs(self._end - paths.at)
        # A shorter last leg allows less of a turn before it.
        aimed = np.abs(self._off_course(paths)) <= self._turn * np.minimum(away_m / self._leg_m, 1)
        able = np.flatnonzero(
            aimed & (away_m > 1e-6) & (paths.flown_m + away_m <= self._request.budget_m)
        )
        if not len(able := able[np.argsort(-merit[able])[:4]]):
            return None
        allowed, leg_z = self._waters.legs(paths.at[able], np.full(len(able), self._end))
        allowed &= self._flown(paths.take(able), leg_z, away_m[able])[0] <= self._request.budget_m
        found = zip(merit[able[allowed]], able[allowed], leg_z[allowed], strict=True)
        return next(found, None)

    def _passed(self, starts: Array, ends: Array) -> tuple[Array, Array, Array]:
        """Along each leg, a swath apart: the cell's byte and bit in `seen`, and its reward."""
        rewards = self._rewards
        count = max(1, round(self._leg_m / rewards.resolution_m))
        points = starts[:, None] + (ends - starts)[:, None] * (np.arange(1, count + 1) / count)
        rows, columns, _ = rewards.cells(points.real, points.imag)
        keys = rows % SEEN_SIDE * SEEN_SIDE + columns % SEEN_SIDE
        gains = rewards.values[rows, columns]
        gains[:, 1:] *= keys[:, 1:] != keys[:, :-1]
        return keys >> 3, (1 << (keys & 7)).astype(np.uint8), gains

    def _survivors(self, tried: _Paths, promise: Array | None) -> Array:
        """The most promising, and some that are nearest to the end; no two in the same place."""
        spot = np.round(tried.at / self._leg_m)
        turn = np.round(tried.heading % (2 * pi) / max(self._turn / 2, 0.2))
        keys = (spot.real * 1e6 + spot.imag) * 64 + turn

        def distinct(cost: Array, count: int) -> Array:
            order = np.argsort(cost, kind="stable")
            return order[np.sort(np.unique(keys[order], return_index=True)[1])[:count]]

        chosen = [] if promise is None else [distinct(-promise, WIDTH)]
        if self._to_end:
            away_m = np.maximum(
                self._to_end.at(tried.at.real, tried.at.imag), np.abs(self._end - tried.at)
            )
            chosen.append(distinct(away_m, 8 * HOMING_WIDTH if promise is None else HOMING_WIDTH))
        return np.concatenate(chosen or [distinct(-tried.collected, 4 * WIDTH)])

    @staticmethod
    def _route(beams: list[_Paths], step: int, index: int) -> tuple[Array, Array]:
        """Its complex points, and the z of the leg that arrives at each."""
        points, z_m = [], []
        for paths in beams[step::-1]:
            points.append(paths.at[index])
            z_m.append(paths.leg_z[index])
            index = paths.parent[index]
        return np.array(points[::-1]), np.array(z_m[::-1])

    def _less(self, route: Array) -> Grid:
        """The rewards that a route leaves."""
        along_m = np.r_[0, np.abs(np.diff(route)).cumsum()]
        points = np.interp(np.arange(0, along_m[-1], self._rewards.resolution_m), along_m, route)
        values = self._rewards.values.copy()
        values[self._rewards.cells(points.real, points.imag)[:2]] = 0
        return self._rewards.with_values(values)
