"""What is left to collect from each place: the guide that leads a path to distant good ground."""

from math import ceil

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array

SIDE_CELLS = 120
MAX_MOVES = 400
_MOVES = (np.ones((3, 3), np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))


class Outlook:
    """Dynamic programming on a coarse grid, where ground may be counted twice.

    So that this does not overrate a small rich spot, the utility is first spread over an area
    like the one that the path can cover.
    """

    def __init__(self, reward: Grid, free: Grid, to_end: Grid | None) -> None:
        """`reward` is what passing each of its cells collects."""
        self._block = ceil(max(reward.rows, reward.columns) / SIDE_CELLS)
        self._grid = coarse = reward.pooled(self._block)
        self._move_m = 1.1 * coarse.resolution_m  # on average, along eight directions
        self._passable = _passable(free, round(coarse.resolution_m / free.resolution_m))
        centres = coarse.centres(*np.indices(coarse.values.shape))
        self._away_m = to_end.at(*centres, np.inf) if to_end else 0 * coarse.values
        self._values: list[Array] = []

    def update(self, reward: Grid, left_m: float) -> None:
        passable, coarse = self._passable, reward.pooled(self._block)
        spread = 0.15 * (left_m * reward.resolution_m) ** 0.5 / coarse.resolution_m + 0.3
        rich, weight = (
            cv2.GaussianBlur(layer.astype(np.float32), (0, 0), spread)
            for layer in (coarse.values * passable, passable)
        )
        gain = rich / np.maximum(weight, 0.5) * self._move_m / reward.resolution_m
        value = -np.minimum(self._away_m, left_m) * 2 * gain.max() / self._move_m
        self._values = []
        for move in range(min(ceil(left_m / self._move_m) + 1, MAX_MOVES)):
            # A wall takes the value of its poorer side, so that nothing is drawn against it.
            poorer = cv2.erode(np.where(passable, value, value.max()), _MOVES[0])
            self._values.append(np.where(passable, value, poorer))
            value = cv2.dilate(np.where(passable, value, value.min()), _MOVES[move % 2]) + gain

    def at(self, points: Array, left_m: float) -> Array:
        """For complex points, with this far still to go."""
        grid, value = (
            self._grid,
            self._values[min(int(left_m / self._move_m), len(self._values) - 1)],
        )
        cells = (
            np.array([points.imag - grid.y_min_m, points.real - grid.x_min_m]) / grid.resolution_m
        )
        return map_coordinates(value, cells - 0.5, order=1, mode="nearest")


def _passable(free: Grid, block: int) -> Array:
    """Coarse cells that no wall crosses. Where few are left, as along a swath, all with water."""
    _, parts, boxes, _ = cv2.connectedComponentsWithStats((~free.values).view(np.uint8))
    walls = (boxes[:, 2:4].max(1) > 2 * block)[parts] & ~free.values
    walls = cv2.dilate(walls.view(np.uint8), np.ones((2, 2), np.uint8))
    walled, wet = (
        free.with_values(v.astype(np.float32)).pooled(block).values > 0
        for v in (walls, free.values)
    )
    return wet & ~walled if (wet & ~walled).sum() > wet.sum() / 2 else wet
