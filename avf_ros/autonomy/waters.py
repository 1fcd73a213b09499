"""Where a survey path may go, and how deep."""

from math import ceil, inf

import cv2
import numpy as np
from scipy.sparse import diags
from scipy.sparse.csgraph import dijkstra

from avf_ros.autonomy.survey_request import Point, SurveyRequest
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

ROUTED_CELLS = 150_000  # larger grids are pooled for the distances to the end
OCTAGON = 0.92  # a true distance is at least this share of one along eight directions


class Waters:
    """Points are complex numbers here: x + iy."""

    def __init__(self, depth: Grid, request: SurveyRequest) -> None:
        """Raises `Refusal`, with the reason, if the start or the end is not allowed."""
        limits, ends = request.limits, {"start": request.start, "end": request.end}
        depth = _within_reach(depth, request)
        side = 2 * ceil(limits.clearance_m / depth.resolution_m) + 1
        known = np.nan_to_num(depth.values, nan=inf)
        self.floor = depth.with_values(cv2.erode(known, np.ones((side, side), np.uint8)))
        """The shallowest known seabed within the clearance of any point in each cell."""
        rules = {
            "off the map, or over ground of unknown depth": np.isfinite(depth.values),
            f"over seabed that is shallower than {limits.min_depth_m:g} m": known
            >= limits.min_depth_m,
            f"over seabed that is deeper than {limits.max_depth_m:g} m": known
            <= (limits.max_depth_m or inf),
            f"too shallow for an altitude of {limits.altitude_m:g} m": self.floor.values
            >= limits.altitude_m,
        }
        if request.boundary:
            rules["outside the boundary, or within a cell of it"] = _inside(depth, request.boundary)
        for name, point in ends.items():
            for fault, allowed in rules.items():
                if point and not depth.with_values(allowed).at(*point, False):
                    raise Refusal(
                        f"the {name} ({point[0]:.1f}, {point[1]:.1f}) is {fault}; move it"
                    )
        _, parts = cv2.connectedComponents(
            np.all([*rules.values()], 0).view(np.uint8), connectivity=4
        )
        self.free = depth.with_values(parts == parts[depth.cells(*request.start)[:2]])
        if request.end and not self.free.at(*request.end, False):
            raise Refusal(
                "unknown ground, the depth limits or the boundary cut the end off from the start; "
                "move it, or relax them"
            )
        self._altitude_m = limits.altitude_m

    def legs(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """Whether each straight leg is wholly allowed, and the lowest z that it may be flown at."""
        count = ceil(np.abs(ends - starts).max() / self.free.resolution_m * 1.01) + 1
        points = starts[:, None] + (ends - starts)[:, None] * np.linspace(0, 1, max(count, 3))
        # A leg along the edge between two cells is in both.
        margin = np.pad(np.full(points.shape[1] - 2, 1e-5), 1)
        x_m, y_m = (
            np.stack([np.minimum(low[:, :-1], low[:, 1:]), np.maximum(high[:, :-1], high[:, 1:])])
            for low, high in ((axis - margin, axis + margin) for axis in (points.real, points.imag))
        )
        # Between two samples, a leg stays in the cells at the corners of the box around them.
        rows, columns, inside = self.free.cells(x_m, y_m)
        rows, columns = np.hstack([*rows[[0, 0, 1, 1]]]), np.hstack([*columns[[0, 1, 0, 1]]])
        allowed = inside.all((0, 2)) & self.free.values[rows, columns].all(1)
        return np.asarray(allowed), self._altitude_m - self.floor.values[rows, columns].min(
            1
        ).astype(float)

    def distances_to(self, end: Point, start: Point) -> Grid:
        """Metres around whatever is in the way, or inf; a little short, so never too long."""
        for block in (ceil((self.free.values.sum() / ROUTED_CELLS) ** 0.5), 1):
            # A pooled cell counts if it is nearly all free, so that no thin wall is lost.
            pooled = self.free.with_values(self.free.values.astype(np.float32)).pooled(block)
            free = np.pad(pooled.values > 0.999, 1)
            ends = [np.add(pooled.cells(*point)[:2], 1) for point in (end, start)]
            for cell in ends:
                free[tuple(cell)] = True
            cells = _octile_distances(free, np.ravel_multi_index(tuple(ends[0]), free.shape))
            if np.isfinite(cells[tuple(ends[1])]):
                break
        cells = cv2.erode(cells, np.ones((3, 3), np.uint8))[1:-1, 1:-1]
        return pooled.with_values(cells * pooled.resolution_m * OCTAGON)


def _octile_distances(free: Array, source: np.intp) -> Array:
    """In cells. `free` has a border that is not."""
    flat, width = free.ravel(), free.shape[1]
    steps = {1: 1, width: 1, width + 1: 2**0.5, width - 1: 2**0.5}
    links = [(flat[:-step] & flat[step:]) * np.float32(length) for step, length in steps.items()]
    graph = diags(links, list(steps), format="csr")
    return dijkstra(graph, directed=False, indices=source).reshape(free.shape).astype(np.float32)


def _within_reach(depth: Grid, request: SurveyRequest) -> Grid:
    reach_m = request.budget_m + request.limits.clearance_m + 2 * depth.resolution_m
    x_m, y_m = np.add.outer(request.start, (-reach_m, reach_m))
    if (
        request.end
        and (apart_m := np.hypot(*np.subtract(request.end, request.start))) > request.budget_m
    ):
        raise Refusal(
            f"the end is {apart_m:,.0f} m from the start, over the budget of "
            f"{request.budget_m:,.0f} m; raise it"
        )
    (top, bottom), (left, right) = np.clip(
        depth.lattice_cells(x_m, y_m), 0, [[depth.rows], [depth.columns]]
    ).astype(int)
    return depth.window(top, left, max(bottom - top, 1), max(right - left, 1))


def _inside(grid: Grid, corners: tuple[Point, ...]) -> Array:
    """The cells that lie wholly within a polygon."""
    x_m, y_m = grid.centres(np.arange(grid.rows), np.arange(grid.columns))
    crossings = np.zeros((grid.rows, grid.columns + 1), np.int32)
    touched = np.zeros_like(crossings)
    half_m = grid.resolution_m / 2
    for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True):
        rows = np.flatnonzero((y_m + half_m >= min(y0, y1)) & (y_m - half_m <= max(y0, y1)))
        # Where the edge enters and leaves each row of cells, and crosses its middle.
        along = np.add.outer([-half_m, half_m, 0], y_m[rows] - y0) / ((y1 - y0) or np.inf)
        x_at = x0 + (x1 - x0) * (np.clip(along, 0, 1) if y1 != y0 else along + np.c_[[0, 1, 0]])
        np.add.at(touched, (rows, np.searchsorted(x_m + half_m, x_at[:2].min(0))), 1)
        np.add.at(touched, (rows, np.searchsorted(x_m - half_m, x_at[:2].max(0), "right")), -1)
        crossed = (y_m[rows] > y0) != (y_m[rows] > y1)
        np.add.at(crossings, (rows[crossed], np.searchsorted(x_m, x_at[2, crossed])), 1)
    return ((crossings.cumsum(1) % 2 == 1) & (touched.cumsum(1) == 0))[:, :-1]
