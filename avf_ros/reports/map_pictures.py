"""Maps for a page: a picture of a grid, and the geometry to draw on top of it."""

from dataclasses import dataclass
from math import ceil, floor, log10

import cv2
import numpy as np

from avf_ros.reports.pictures import data_url, ramp
from avf_ros.sensing.colours import class_colours
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array

WIDTH, MAX_HEIGHT = 860, 640
MAX_SIDE_CELLS = 1000
DOT_PX = 5
UNKNOWN = (255, 255, 255)


@dataclass(frozen=True)
class Sheet:
    """The ground that a map shows. Its own coordinates are pixels, with north up."""

    x_min_m: float
    y_max_m: float
    width_m: float
    height_m: float

    @staticmethod
    def of(grid: Grid) -> "Sheet":
        return Sheet.around(np.array([(grid.x_min_m, grid.y_min_m), (grid.x_max_m, grid.y_max_m)]))

    @staticmethod
    def around(points: Array, margin: float = 0.0) -> "Sheet":
        """`points` is [n, 2]. A long thin survey gets room on its sides."""
        low, high = points.min(0), points.max(0)
        sides = np.maximum(high - low, max(*(high - low), 40) * np.array([0.5, 0.3])) * (1 + margin)
        x_m, y_m = (low + high) / 2
        return Sheet(x_m - sides[0] / 2, y_m + sides[1] / 2, *sides)

    @property
    def px_per_m(self) -> float:
        return min(WIDTH / self.width_m, MAX_HEIGHT / self.height_m)

    @property
    def size(self) -> tuple[int, int]:
        return round(self.width_m * self.px_per_m), round(self.height_m * self.px_per_m)

    @property
    def scale_bar(self) -> tuple[float, float]:
        """A round length in metres, and in pixels."""
        power = 10 ** floor(log10(self.width_m / 4))
        length_m = max(n * power for n in (1, 2, 5) if n * power <= self.width_m / 3.9)
        return length_m, round(length_m * self.px_per_m, 1)

    def pixels(self, points: Array) -> Array:
        """[n, 2] from [n, 2 or more] metres."""
        return ((points[:, :2] - (self.x_min_m, self.y_max_m)) * (1, -1) * self.px_per_m).round(1)

    def line(self, points: Array) -> str:
        """An SVG path."""
        return "M" + " ".join(f"{x:g},{y:g}" for x, y in self.pixels(points).tolist())

    def dots(self, points: Array, labels: Array) -> dict[int, str]:
        """For each label, an SVG path that shows as dots, with round line caps.

        Where points crowd, one dot stands for the commonest label, so that none hides the others.
        """
        spots = self.pixels(points)
        _, first, bins = np.unique(spots // DOT_PX, axis=0, return_index=True, return_inverse=True)
        names, which = np.unique(labels, return_inverse=True)
        np.add.at(votes := np.zeros((len(first), len(names)), np.int32), (bins.ravel(), which), 1)
        shown, winners = spots[first], names[votes.argmax(1)]
        return {
            int(label): "".join(f"M{x:g} {y:g}h0" for x, y in shown[winners == label].tolist())
            for label in np.unique(winners)
        }

    def cut(self, grid: Grid, unknown: float) -> Array:
        """The grid's values over the sheet, with the northern row first."""
        step_m = max(grid.resolution_m / 2, max(self.width_m, self.height_m) / MAX_SIDE_CELLS)
        x, y = (
            (np.arange(n := ceil(s / step_m)) + 0.5) * s / n for s in (self.width_m, self.height_m)
        )
        return grid.at(self.x_min_m + x, self.y_max_m - y[:, None], unknown)


def shaded(sheet: Sheet, depth: Grid) -> str:
    """Lit from the north-west. Slopes are scaled to the site, so a flat one shows relief too."""
    depths = sheet.cut(depth, np.nan)
    level = np.nan_to_num(depths, nan=float(np.nanmean(depth.values)))
    known = np.isfinite(depths).astype(np.float32)
    level = cv2.GaussianBlur(level * known, (0, 0), 1.2) / cv2.GaussianBlur(
        known, (0, 0), 1.2
    ).clip(1e-6)
    facing = -sum(np.gradient(level)) * known
    facing = np.tanh(facing / max(float(np.percentile(np.abs(facing), 95)), 1e-6))
    grey = (190 + 50 * facing).astype(np.uint8)
    return data_url(
        np.where(np.isnan(depths)[..., None], np.uint8(255), grey[..., None].repeat(3, 2)), ".jpg"
    )


def classes_picture(sheet: Sheet, indices: Grid, count: int) -> str:
    palette = np.vstack([class_colours(count), UNKNOWN]).astype(np.uint8)
    return data_url(palette[sheet.cut(indices, -1)])


def ramp_picture(values: Array, colour_map: int) -> str:
    """Of values from 0 to 100, and -1 for unknown."""
    palette = np.vstack([ramp(colour_map, 101), UNKNOWN]).astype(np.uint8)
    return data_url(palette[values], ".jpg" if values.size > 250_000 else ".png")
