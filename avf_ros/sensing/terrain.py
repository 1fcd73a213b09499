"""Rao's bathymetry input, a zero-mean patch and its mean depth, and a wider view around it."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

PATCH_CELLS = 15
SURROUNDINGS_STRIDE = 5
MIN_KNOWN_SHARE = 0.25  # the corner of a grid still has 28% of its patch
MAX_COARSENING = 4.0  # beyond this, a patch is interpolation rather than seabed
FAIR_COARSENING = 1.25  # beyond this, interpolated ground is smooth enough to change its class
SPACING_TOLERANCE = 0.02


@dataclass(frozen=True)
class TerrainSpec:
    """The spacing and the depths (positive down) that a model was trained on."""

    resolution_m: float
    depth_min_m: float
    depth_max_m: float
    patch_cells: int = PATCH_CELLS
    surroundings_stride: int = SURROUNDINGS_STRIDE

    def __post_init__(self) -> None:
        if not (
            min(self.resolution_m, self.surroundings_stride) > 0
            and self.depth_min_m <= self.depth_max_m
        ):
            raise Refusal("the terrain needs a positive spacing and an ordered depth range")

    @property
    def trusted_depths_m(self) -> tuple[float, float]:
        """The training range, widened on each side by half its span or by 5 m."""
        margin_m = max(5.0, (self.depth_max_m - self.depth_min_m) / 2)
        return max(0.0, self.depth_min_m - margin_m), self.depth_max_m + margin_m

    @property
    def reach_cells(self) -> int:
        """From a patch's centre to the edge of its surroundings."""
        return self.patch_cells // 2 * self.surroundings_stride

    def spacing_for(self, resolution_m: float) -> float:
        """The spacing at which a grid of this one is used, or a refusal."""
        coarsening = resolution_m / self.resolution_m
        if coarsening > MAX_COARSENING:
            raise Refusal(
                f"its {resolution_m:g} m cells are too coarse for a model trained on "
                f"{self.resolution_m:g} m cells; use a finer grid, or train on this one"
            )
        return resolution_m if abs(coarsening - 1) <= SPACING_TOLERANCE else self.resolution_m


class Patches(NamedTuple):
    relief: Array
    """[n, patch_cells²] depths in metres less their mean."""
    surroundings: Array
    """[n, patch_cells²] depths less the centre's, of cells `surroundings_stride` apart."""
    depth: Array
    """[n] mean depth in metres."""
    usable: Array
    """[n] False where too little is known, or the depth is far from the training depths."""

    def inputs(self, chosen: Array | slice) -> dict[str, Array]:
        """The chosen patches, under the names that a model knows them by."""
        return {name: getattr(self, name)[chosen] for name in ("relief", "surroundings", "depth")}


class Terrain:
    """A depth grid (metres, positive down, NaN where unknown), brought to a model's spacing."""

    def __init__(self, depth: Grid, spec: TerrainSpec) -> None:
        self.source = depth
        grid = depth.resampled(spec.spacing_for(depth.resolution_m))
        self.spec = spec
        half, stride, reach = spec.patch_cells // 2, spec.surroundings_stride, spec.reach_cells
        padded = np.pad(grid.values, reach, constant_values=np.nan)
        self.grid = grid.with_values(padded[reach:-reach, reach:-reach])
        """A copy, which no later change to the source reaches."""
        windows = sliding_window_view(padded, (2 * reach + 1, 2 * reach + 1))
        middle = slice(reach - half, reach + half + 1)
        self._near, self._wide = windows[..., middle, middle], windows[..., ::stride, ::stride]

    def patches_at(self, x_m: ArrayLike, y_m: ArrayLike) -> Patches:
        """The patch beneath each point. Points off the surveyed ground are not usable."""
        surveyed = np.isfinite(self.source.at(x_m, y_m))
        patches = self.patches(*self.grid.cells(x_m, y_m)[:2])
        return patches._replace(usable=patches.usable & surveyed)

    def depending_on(self, changed: Array) -> Array:
        """Whether each cell's patch or surroundings hold one of the `changed` cells."""
        if not changed.any():
            return changed
        side, stride = self.spec.patch_cells, self.spec.surroundings_stride
        mask, comb = changed.view(np.uint8), np.zeros((1, 2 * self.spec.reach_cells + 1), np.uint8)
        comb[:, ::stride] = 1
        near = cv2.dilate(mask, np.ones((side, side), np.uint8))
        return np.logical_or(near, cv2.dilate(cv2.dilate(mask, comb), comb.T.copy()))

    def patches(self, rows: Array, columns: Array) -> Patches:
        """The patch centred on each cell of `grid`."""
        centre = self.grid.values[rows, columns]
        relief, known_share = _around(centre, self._near[rows, columns])
        surroundings, _ = _around(centre, self._wide[rows, columns])
        mean = relief.mean(axis=1)
        depth = centre + mean
        shallowest_m, deepest_m = self.spec.trusted_depths_m
        trusted = (depth >= shallowest_m) & (depth <= deepest_m)
        usable = trusted & (known_share >= MIN_KNOWN_SHARE)
        return Patches(relief - mean[:, None], surroundings, depth, usable)


def _around(centre: Array, squares: Array) -> tuple[Array, Array]:
    """Squares of depths as rows less their centre, with holes filled; and the share known."""
    count, side, _ = squares.shape
    relief = squares.reshape(count, side**2)
    # Taking the centre off first keeps float32 sums exact enough at abyssal depths.
    relief -= centre[:, None]
    known_share = np.ones(count)
    if (holed := np.isnan(relief.sum(axis=1))).any():
        known_share[holed] = np.isfinite(relief[holed]).mean(axis=1)
        relief[holed] = _filled(relief[holed], side)
    return relief, known_share


def _filled(relief: Array, side: int) -> Array:
    """Each unknown cell gets the patch's plane, plus the roughness of the cell opposite.

    A level fill would put a step into every slope, and draw a reef along each survey's edge.
    """
    known = np.isfinite(relief)
    relief = np.where(known, relief, 0)
    basis = np.vstack([np.ones(side**2), np.indices((side, side)).reshape(2, -1) - side // 2])
    moments = np.einsum("nc,ijc->nij", known, basis[:, None] * basis) + 1e-6 * np.eye(3)
    fit = np.linalg.solve(moments, np.einsum("nc,ic->ni", relief, basis)[..., None])[..., 0]
    plane = np.einsum("ni,ic->nc", fit, basis)
    roughness = np.where(known, relief - plane, 0)
    return np.where(known, relief, plane + roughness[:, ::-1])
