"""All arithmetic between cells and world coordinates.

north (y)
  ^   [1, 0] [1, 1] [1, 2]      values[row, column]
  |   [0, 0] [0, 1] [0, 2]      row 0 is the southern edge, as in an OccupancyGrid
  o------> east (x)             o is (x_min_m, y_min_m), the outer corner of cell [0, 0]
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

MAX_CELLS = 50_000_000
THINNEST = 1000


def check_cell_count(rows: int, columns: int, most: int = MAX_CELLS) -> None:
    # A thin grid takes far more than its own cells, once it has its margins.
    if max(rows, THINNEST) * max(columns, THINNEST) > most:
        raise Refusal(
            f"a grid of {columns:,} x {rows:,} cells is over the limit of {most:,}; "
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
    system: str = ""
    """The reference system of a raster file's x and y."""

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

    def lattice_cells(self, x_m: ArrayLike, y_m: ArrayLike) -> tuple[Array, Array]:
        """Rows and columns as whole floats, counted on past the grid's edges."""
        return (
            np.floor((np.asarray(y_m, np.float64) - self.y_min_m) / self.resolution_m),
            np.floor((np.asarray(x_m, np.float64) - self.x_min_m) / self.resolution_m),
        )

    def cells(self, x_m: ArrayLike, y_m: ArrayLike) -> tuple[Array, Array, Array]:
        """Rows, columns, and whether each point is on the grid; the others get cell [0, 0]."""
        rows, columns = self.lattice_cells(x_m, y_m)
        inside = (rows >= 0) & (rows < self.rows) & (columns >= 0) & (columns < self.columns)
        return (
            np.where(inside, rows, 0).astype(np.intp),
            np.where(inside, columns, 0).astype(np.intp),
            inside,
        )

    def at(self, x_m: ArrayLike, y_m: ArrayLike, outside: float = np.nan) -> Array:
        rows, columns, inside = self.cells(x_m, y_m)
        return np.where(inside, self.values[rows, columns], self.values.dtype.type(outside))

    def window(
        self, row: int, column: int, rows: int, columns: int, fill: float = np.nan
    ) -> "Grid":
        """A copy of these cells, which may reach past the edges."""
        values = np.full((rows, columns), fill, self.values.dtype)
        top, left = max(row, 0), max(column, 0)
        part = self.values[top : max(row + rows, 0), left : max(column + columns, 0)]
        values[top - row :, left - column :][: part.shape[0], : part.shape[1]] = part
        x_m, y_m = (float(c) - self.resolution_m / 2 for c in self.centres(row, column))
        return replace(self, values=values, x_min_m=x_m, y_min_m=y_m)

    def offset_on(self, other: "Grid") -> tuple[int, int] | None:
        """The other's row and column of cell [0, 0]; None unless the two share a lattice."""
        shift = np.array([self.y_min_m - other.y_min_m, self.x_min_m - other.x_min_m])
        shift = shift / other.resolution_m
        drift = abs(self.resolution_m / other.resolution_m - 1) * max(self.rows, self.columns)
        if self.frame_id != other.frame_id or max(drift, *abs(shift - shift.round())) > 1e-3:
            return None
        return round(shift[0]), round(shift[1])

    def contains(self, other: "Grid") -> bool:
        near_m = self.resolution_m / 2
        return max(self.x_min_m - other.x_min_m, self.y_min_m - other.y_min_m) < near_m and (
            max(other.x_max_m - self.x_max_m, other.y_max_m - self.y_max_m) < near_m
        )

    def beneath(self, other: "Grid") -> Array:
        """Whether each cell is in the box of those that hold another grid's cell centres."""
        corners = other.centres([0, other.rows - 1], [0, other.columns - 1])
        (top, bottom), (left, right) = np.maximum(self.lattice_cells(*corners), 0).astype(int)
        mask = np.zeros((self.rows, self.columns), bool)
        mask[top : bottom + 1, left : right + 1] = True
        return mask

    def thinned(self, step: int) -> "Grid":
        """The middle cell of each square of `step` cells, as the whole square."""
        if step == 1:
            return self
        rows, columns = (
            np.minimum(np.arange(0, side, step) + step // 2, side - 1)
            for side in (self.rows, self.columns)
        )
        values = self.values[np.ix_(rows, columns)]
        return replace(self, values=values, resolution_m=step * self.resolution_m)

    def packed(self) -> dict[str, Array]:
        """As plain arrays, to be saved."""
        place = np.array([self.x_min_m, self.y_min_m, self.resolution_m])
        return {
            "grid": self.values,
            "place": place,
            "frame": np.array([self.frame_id, self.system]),
        }

    @staticmethod
    def unpacked(saved: Mapping[str, Array]) -> "Grid":
        return Grid(saved["grid"], *saved["place"].tolist(), *saved["frame"].tolist())

    def pooled(self, block: int) -> "Grid":
        """The means of squares of `block` cells, with zeros past the far edges."""
        rows, columns = -(-self.rows // block), -(-self.columns // block)
        whole = self.window(0, 0, rows * block, columns * block, 0).values
        means = cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
        return replace(self, values=means, resolution_m=block * self.resolution_m)

    def resampled(self, resolution_m: float) -> "Grid":
        """The same ground at another spacing, from the same corner, and a little past its edges."""
        return self.aligned_with(replace(self, resolution_m=resolution_m), min_known=1e-3)

    def aligned_with(self, lattice: "Grid", min_known: float = 0.5) -> "Grid":
        """The same ground in the cells of another grid. NaN cells never enter an average."""
        if self.offset_on(lattice):
            return self
        step_m = lattice.resolution_m
        row, column = map(int, lattice.lattice_cells(self.x_min_m + 1e-6, self.y_min_m + 1e-6))
        top, right = map(int, lattice.lattice_cells(self.x_max_m - 1e-6, self.y_max_m - 1e-6))
        check_cell_count(top + 1 - row, right + 1 - column)
        target = lattice.window(row, column, 0, 0)
        x_m, y_m = target.centres(np.arange(top + 1 - row), np.arange(right + 1 - column))
        # Averaging over a fraction of a cell would ripple a slope, and ripples read as rock. So
        # whole blocks are averaged, and always the same ones, wherever this grid begins.
        block = max(1, int(step_m / self.resolution_m + 1e-9))
        shift = np.array([lattice.y_min_m - self.y_min_m, lattice.x_min_m - self.x_min_m])
        first = -(np.floor(0.499 - shift / self.resolution_m).astype(int) % block)
        count = -((first - self.values.shape) // block)
        source = self.window(*first.tolist(), *(count * block).tolist())
        block_m = block * self.resolution_m

        def resized(layer: Array, cubic: bool = False) -> Array:
            layer = cv2.resize(layer, count[::-1].tolist(), interpolation=cv2.INTER_AREA)
            for offsets_m in (y_m - source.y_min_m, x_m - source.x_min_m):
                layer = cv2.transpose(_interpolate_rows(layer, offsets_m / block_m - 0.5, cubic))
            return layer

        known = np.isfinite(source.values)
        level = np.fmin.reduce(source.values, axis=None)  # keeps float32 exact at abyssal depths
        relief = source.values - level
        # Linear interpolation smooths, and smooth ground reads as sand. It is only for the edges.
        values = resized(relief, cubic=True)
        total, weight = resized(np.where(known, relief, np.float32(0))), resized(known.astype("f"))
        np.divide(total, weight, out=values, where=np.isnan(values) & (weight > min_known))
        return target.with_values(values + level)

    def differs_from(self, system: str) -> bool:
        return bool(system) and self.system not in ("", system)

    def own_coordinates(self, system: str, x_m: ArrayLike, y_m: ArrayLike) -> tuple[Any, Any]:
        """Points in another reference system, as this grid's x and y."""
        if not self.differs_from(system):
            return x_m, y_m
        from avf_ros.sensing.georeference import convert

        return convert(system, self.system, x_m, y_m)

    def in_system(self, system: str, outside: float = np.nan) -> "Grid":
        """The nearest cell's value, on cells of the same size in another reference system."""
        if not self.differs_from(system):
            return self
        corners = np.meshgrid([self.x_min_m, self.x_max_m], [self.y_min_m, self.y_max_m])
        target = replace(self, system=system)
        x_m, y_m = target.own_coordinates(self.system, *corners)
        rows, columns = (int(np.ceil(np.ptp(side) / self.resolution_m)) for side in (y_m, x_m))
        check_cell_count(rows, columns)
        target = replace(target, x_min_m=float(x_m.min()), y_min_m=float(y_m.min()))
        centres = target.centres(*np.indices((rows, columns)))
        return target.with_values(self.at(*self.own_coordinates(system, *centres), outside))

    def values_under(self, other: "Grid") -> Array:
        """This grid's values at the cell centres of a grid that it covers."""
        x_m, y_m = other.centres(np.arange(other.rows), np.arange(other.columns))
        rows = self.cells(self.x_min_m, y_m)[0]
        columns = self.cells(x_m, self.y_min_m)[1]
        return self.values[np.ix_(rows, columns)]


def _interpolate_rows(layer: Array, places: Array, cubic: bool) -> Array:
    """Catmull-Rom with NaN beyond the ends, or linear with zeros."""
    places = np.clip(places + 2, 1, len(layer) + 2)
    layer = np.pad(layer, ((2, 3), (0, 0)), constant_values=np.nan if cubic else 0)
    below = places.astype(np.intp)
    t = (places - below).astype(np.float32)[:, None]
    weights = {0: 1 - t, 1: t}
    if cubic:
        before, after = -t * (1 - t) ** 2 / 2, -(1 - t) * t**2 / 2
        weights = {-1: before, 0: 1 - t - 2 * before + after, 1: t + before - 2 * after, 2: after}
    return np.asarray(sum(layer[below + step] * weight for step, weight in weights.items()))
