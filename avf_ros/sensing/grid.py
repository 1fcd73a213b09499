"""All arithmetic between cells and world coordinates.

north (y)
  ^   [1, 0] [1, 1] [1, 2]      values[row, column]
  |   [0, 0] [0, 1] [0, 2]      row 0 is the southern edge, as in an OccupancyGrid
  o------> east (x)             o is (x_min_m, y_min_m), the outer corner of cell [0, 0]
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

MAX_CELLS = 50_000_000


def check_cell_count(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise Refusal(
            f"a grid of {columns:,} x {rows:,} cells is over the limit of {MAX_CELLS:,}; "
            "crop it to the dive site"
        )


@dataclass(frozen=True, eq=False)
class Grid:
    """Square cells in an east-north-up frame; `values` is [rows, columns] or [rows, columns, n]."""

    values: Array
    x_min_m: float
    y_min_m: float
    resolution_m: float
    frame_id: str = "map"

    @property
    def rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def columns(self) -> int:
        return int(self.values.shape[1])

    @property
    def x_max_m(self) -> float:
        return self.x_min_m + self.columns * self.resolution_m

    @property
    def y_max_m(self) -> float:
        return self.y_min_m + self.rows * self.resolution_m

    def with_values(self, values: Array) -> "Grid":
        return replace(self, values=values)

    def same_as(self, other: "Grid") -> bool:
        return (
            (self.x_min_m, self.y_min_m, self.resolution_m, self.frame_id)
            == (other.x_min_m, other.y_min_m, other.resolution_m, other.frame_id)
        ) and np.array_equal(self.values, other.values, equal_nan=True)

    def centres(self, rows: ArrayLike, columns: ArrayLike) -> tuple[Array, Array]:
        """The x and y of cell centres."""
        return (
            self.x_min_m + (np.asarray(columns) + 0.5) * self.resolution_m,
            self.y_min_m + (np.asarray(rows) + 0.5) * self.resolution_m,
        )

    def cells(self, x_m: ArrayLike, y_m: ArrayLike) -> tuple[Array, Array, Array]:
        """Rows, columns, and whether each point is on the grid; the others get cell [0, 0]."""
        rows = np.floor((np.asarray(y_m, np.float64) - self.y_min_m) / self.resolution_m)
        columns = np.floor((np.asarray(x_m, np.float64) - self.x_min_m) / self.resolution_m)
        inside = (rows >= 0) & (rows < self.rows) & (columns >= 0) & (columns < self.columns)
        return (
            np.where(inside, rows, 0).astype(np.intp),
            np.where(inside, columns, 0).astype(np.intp),
            inside,
        )

    def resampled(self, resolution_m: float) -> "Grid":
        """The same ground at another spacing. NaN cells never enter an average."""
        scale = self.resolution_m / resolution_m
        size = (int(np.ceil(self.columns * scale)), int(np.ceil(self.rows * scale)))
        check_cell_count(size[1], size[0])
        # OpenCV rounds the size; a margin of unknown cells keeps it from losing the far edges.
        margin = 2 * int(np.ceil(1 / scale))
        values = np.pad(self.values, (0, margin), constant_values=np.nan)
        known = np.isfinite(values)
        # Averaging over a fraction of a cell would ripple a slope, and ripples read as rock.
        block = max(1, int(1 / scale + 1e-9))

        def resized(layer: Array) -> Array:
            for factor, method in ((1 / block, cv2.INTER_AREA), (scale * block, cv2.INTER_LINEAR)):
                layer = cv2.resize(layer, None, fx=factor, fy=factor, interpolation=method)
            return layer[: size[1], : size[0]]

        total = resized(np.where(known, values, np.float32(0)))
        weight = resized(known.astype(np.float32))
        mean = np.divide(total, weight, out=np.full_like(total, np.nan), where=weight > 1e-3)
        return replace(self, values=mean, resolution_m=resolution_m)

    def values_under(self, other: "Grid") -> Array:
        """This grid's values at the cell centres of a grid that it covers."""
        x_m, y_m = other.centres(np.arange(other.rows), np.arange(other.columns))
        rows = self.cells(self.x_min_m, y_m)[0]
        columns = self.cells(x_m, self.y_min_m)[1]
        return self.values[np.ix_(rows, columns)]
