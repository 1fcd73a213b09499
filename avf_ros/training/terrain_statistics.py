"""Terrain at several scales: height above its neighbours, slope, spread and roughness."""

import torch
from torch import Tensor, nn

from avf_ros.sensing.terrain import PATCH_CELLS

NEAR_SIDES = (3, 7, 15)
WIDE_SIDES = (7, 15)  # in samples of the surroundings
RAMPS = 4
SMALLEST_M = 1e-3  # under each logarithm


class Windows(nn.Module):
    """[n, 4 * sides] statistics of squares about a patch's centre; turning it changes none."""

    def __init__(self, sides: tuple[int, ...]) -> None:
        super().__init__()
        steps = torch.arange(PATCH_CELLS) - PATCH_CELLS // 2
        north, east = torch.cartesian_prod(steps, steps).T[..., None]
        ring = north.abs().maximum(east.abs())
        inside = (ring <= torch.tensor(sides) // 2).float()
        mean = inside / inside.sum(0)
        self.centre = PATCH_CELLS**2 // 2
        self.mean = nn.Buffer(mean)
        self.moments = nn.Buffer(torch.cat([mean, mean * north, mean * east], 1))
        bump = torch.full((1, 1, 3, 3), -1 / 9)
        bump[..., 1, 1] += 1
        self.bump = nn.Buffer(bump)
        inner = inside[ring[:, 0] < PATCH_CELLS // 2]
        self.inner_mean = nn.Buffer(inner / inner.sum(0))

    def forward(self, patches: Tensor) -> Tensor:
        patches = patches - patches[:, self.centre, None]
        mean, north, east = (patches @ self.moments).chunk(3, 1)
        bumps = nn.functional.conv2d(patches.reshape(-1, 1, PATCH_CELLS, PATCH_CELLS), self.bump)
        sizes = [
            bumps.flatten(1).abs() @ self.inner_mean,
            (north * north + east * east).sqrt(),
            ((patches * patches) @ self.mean - mean * mean).relu().sqrt(),
        ]
        return torch.cat([mean, (torch.cat(sizes, 1) + SMALLEST_M).log()], 1)


class Ramps(nn.Module):
    """Each column as steps between its quantiles. A regression on them bends, and levels off."""

    def __init__(self, columns: Tensor) -> None:
        super().__init__()
        knots = columns.quantile(torch.linspace(0.02, 0.98, RAMPS + 1), 0)
        self.starts = nn.Buffer(knots[:-1])
        # A ramp has some width even where many rows are equal, so rounding cannot flip it.
        self.gains = nn.Buffer(1 / knots.diff(dim=0).clamp(min=0.01))

    def forward(self, columns: Tensor) -> Tensor:
        return ((columns[:, None] - self.starts) * self.gains).clamp(0, 1).flatten(1)


class TerrainStatistics(nn.Module):
    def __init__(self, relief: Tensor, surroundings: Tensor, depth: Tensor) -> None:
        """The patches of the training rows set the ramps."""
        super().__init__()
        self.near, self.wide = Windows(NEAR_SIDES), Windows(WIDE_SIDES)
        self.ramps = Ramps(self._columns(relief, surroundings, depth))

    def _columns(self, relief: Tensor, surroundings: Tensor, depth: Tensor) -> Tensor:
        return torch.cat([depth[:, None], self.near(relief), self.wide(surroundings)], 1)

    def forward(self, relief: Tensor, surroundings: Tensor, depth: Tensor) -> Tensor:
        return self.ramps(self._columns(relief, surroundings, depth))
