"""Rao's visual features: dense SIFT, sparse coding, spatial pyramid pooling, random projection."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from avf_ros.training.optimise import Run

ORIENTATIONS = 8
CELL_PX = 4  # a descriptor is 4 x 4 cells, and one starts at every second cell
ATOMS = 256
SPARSITY_COST = 0.15
CODING_ITERATIONS = 10
RHO, RELAXATION = 5.0, 1.7  # of ADMM: with these, ten steps come within 2% of the optimum
PYRAMID = (1, 2, 4)
PROJECTED = 1024
LEARNED_DESCRIPTORS = 100_000
MIN_SIDE_PX = 48  # the finest level of the pyramid needs 4 x 4 descriptors


class ScSPM(nn.Module):
    """Takes [n, channels, height, width], and like SIFT sees only brightness."""

    def __init__(self) -> None:
        super().__init__()
        angles = torch.arange(ORIENTATIONS) * 2 * torch.pi / ORIENTATIONS
        self.directions = nn.Buffer(torch.stack([angles.cos(), angles.sin()], 1)[..., None, None])
        tent = torch.bartlett_window(2 * CELL_PX + 1, periodic=False)[1:-1] / CELL_PX
        self.tent = nn.Buffer(tent.outer(tent).repeat(ORIENTATIONS, 1, 1, 1))
        atoms = nn.functional.normalize(torch.rand(ATOMS, 16 * ORIENTATIONS))
        self.atoms = nn.Parameter(atoms, requires_grad=False)
        self.ridge = nn.Buffer(_ridge(atoms))
        pooled = ATOMS * sum(side**2 for side in PYRAMID)
        self.projection = nn.Buffer(torch.randn(pooled, PROJECTED) / PROJECTED**0.5)

    def descriptors(self, planes: Tensor) -> Tensor:
        """SIFT on a grid: [n, rows, columns, 128]."""
        grey = planes.mean(1, keepdim=True)
        across = grey[..., 1:-1, 2:] - grey[..., 1:-1, :-2]
        down = grey[..., 2:, 1:-1] - grey[..., :-2, 1:-1]
        # A clamp, because the exporter takes the addition of a tiny number for a no-op.
        size = (across * across + down * down).sqrt().clamp(min=1e-4)
        cosine = nn.functional.conv2d(torch.cat([across, down], 1) / size, self.directions).relu()
        # The eighth power shares a gradient between its two nearest orientations.
        for _ in range(3):
            cosine = cosine * cosine
        cells = nn.functional.conv2d(size * cosine, self.tent, stride=CELL_PX, groups=ORIENTATIONS)
        rows, columns = cells.shape[2] - 3, cells.shape[3] - 3
        parts = [
            cells[..., i : i + rows : 2, j : j + columns : 2] for i in range(4) for j in range(4)
        ]
        unit = nn.functional.normalize(torch.cat(parts, 1).permute(0, 2, 3, 1), dim=3, eps=0.01)
        return nn.functional.normalize(unit.clamp(max=0.2), dim=3, eps=0.1)

    def codes(self, descriptors: Tensor) -> Tensor:
        """The lasso, by a fixed number of ADMM steps so that it exports."""
        dense = target = descriptors @ (RELAXATION * self.atoms.T @ self.ridge)
        pull, threshold = RELAXATION * RHO * self.ridge, SPARSITY_COST / RHO
        for _ in range(CODING_ITERATIONS - 1):
            slack = dense.clamp(-threshold, threshold)
            codes = dense - slack
            dense = target + (codes - slack) @ pull + dense - RELAXATION * codes
        return dense - dense.clamp(-threshold, threshold)

    def forward(self, planes: Tensor) -> Tensor:
        sizes = self.codes(self.descriptors(planes)).abs()
        rows, columns = sizes.shape[1:3]
        pooled = [
            sizes[
                :,
                i * rows // side : (i + 1) * rows // side,
                j * columns // side : (j + 1) * columns // side,
            ].amax((1, 2))
            for side in PYRAMID
            for i in range(side)
            for j in range(side)
        ]
        return nn.functional.normalize(torch.cat(pooled, 1), eps=1e-6) @ self.projection

    def learn_atoms(self, draw: Callable[[], Tensor], run: Run) -> None:
        """The dictionary, from batches of pictures with no labels."""
        found: list[Tensor] = []
        while sum(map(len, found)) < LEARNED_DESCRIPTORS:
            found.append(self.descriptors(draw()).flatten(0, 2))
        descriptors = torch.cat(found)

        @torch.no_grad()
        def settle(step: int = 0) -> None:
            self.atoms.copy_(nn.functional.normalize(self.atoms))
            self.ridge.copy_(_ridge(self.atoms))

        def loss() -> Tensor:
            batch = descriptors[torch.randint(len(descriptors), (512,))]
            with torch.no_grad():
                codes = self.codes(batch)
            return (codes @ self.atoms - batch).square().sum(1).mean()

        self.atoms.add_(100 * descriptors[torch.randint(len(descriptors), (ATOMS,))])
        settle()
        groups = [{"params": [self.atoms.requires_grad_()], "lr": 5e-3}]
        run.descend("Sparse coding", self, loss, 300, groups, settle)
        self.atoms.requires_grad_(False)


def _ridge(atoms: Tensor) -> Tensor:
    return torch.linalg.inv(atoms @ atoms.T + RHO * torch.eye(len(atoms)))
