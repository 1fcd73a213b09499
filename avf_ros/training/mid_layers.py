"""Rao's mid layer (section III-C): what the MixRBM sees of the terrain and of a photo."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from avf_ros.sensing.terrain import PATCH_CELLS, TerrainSpec
from avf_ros.training.optimise import Run, crowding
from avf_ros.training.settings import MixRBMSettings

BATCH = 128
MASKED_SHARE = 0.25
MAX_DEPTH_BINS = 200


def fit_denoising_autoencoder(
    task: str,
    draw: Callable[[], Tensor],
    settings: MixRBMSettings,
    run: Run,
    sparsity_cost: float = 0.0,
    hidden: int | None = None,
    corrupt: Callable[[Tensor], Tensor] = lambda clean: clean,
) -> nn.Sequential:
    """The sigmoid encoder of an autoencoder with masking noise, trained on batches from `draw`."""
    width, hidden = draw().shape[1], hidden or settings.features
    encoder = nn.Sequential(nn.Linear(width, hidden), nn.Sigmoid())
    decoder = nn.Linear(hidden, width)

    def loss() -> Tensor:
        clean = draw()
        code = encoder(nn.functional.dropout(corrupt(clean), MASKED_SHARE))
        # The MixRBM's visible units are binary, and the noise of a sampled code pushes it that way.
        noise = (code * (1 - code)).detach().sqrt() * torch.randn_like(code)
        error = nn.functional.mse_loss(decoder(code + noise), clean)
        return error + sparsity_cost * crowding(code.mean(0), settings.sparsity).mean()

    both = nn.ModuleList([encoder, decoder])
    groups = [{"params": both.parameters(), "lr": settings.learning_rate}]
    run.descend(task, both, loss, settings.steps, groups)
    return encoder.requires_grad_(False)


_CELLS = torch.arange(PATCH_CELLS**2).view(PATCH_CELLS, PATCH_CELLS)
_TURNS = torch.stack([side.rot90(n).flatten() for side in (_CELLS, _CELLS.T) for n in range(4)])


def turned(relief: Tensor, turns: Tensor | int) -> Tensor:
    """Patches [n, 225], each under one of the eight rotations and mirrorings of a square."""
    return relief.gather(1, _TURNS[turns % 8].expand_as(relief))


def _whitening(relief: Tensor) -> Tensor:
    """The linear map that keeps slope from drowning roughness. The median patch gets size 1."""
    shapes = nn.functional.normalize(relief)
    variances, axes = torch.linalg.eigh(sum(turned(shapes, n).T.cov() for n in range(8)))
    whitening = (
        axes * (variances.clamp(min=0) + variances.median().clamp(min=1e-6)).rsqrt() @ axes.T
    )
    sizes = (relief @ whitening).square().mean(1).sqrt()
    return whitening / max(float(sizes.median()), float(sizes.mean()) / 10, 1e-3)


class TerrainLayer(nn.Module):
    """x_B: the autoencoder's code for the zero-mean patch, then soft depth bins."""

    def __init__(
        self, spec: TerrainSpec, relief: Tensor, settings: MixRBMSettings, run: Run
    ) -> None:
        super().__init__()
        top_m, bottom_m = math.floor(spec.depth_min_m), math.floor(spec.depth_max_m) + 1
        self.bin_m = math.ceil((bottom_m - top_m) / MAX_DEPTH_BINS)
        self.bin_centres_m = nn.Buffer(torch.arange(top_m, bottom_m, self.bin_m) + self.bin_m / 2)
        self.shallowest_m, self.deepest_m = self.bin_centres_m[[0, -1]].tolist()
        self.whitening = nn.Buffer(_whitening(relief))

        def draw() -> Tensor:
            batch = relief[torch.randint(len(relief), (BATCH,))]
            return self._condition(turned(batch, torch.randint(8, (BATCH,))))

        self.encoder = fit_denoising_autoencoder(
            "Terrain autoencoder", draw, settings, run, sparsity_cost=1.0
        )

    def _condition(self, relief: Tensor) -> Tensor:
        white = relief @ self.whitening
        # An outcrop has a hundred times the relief of sand, and would otherwise own the loss.
        return 1.5 * white * ((white * white).mean(1, keepdim=True).sqrt() + 1) ** -0.7

    def forward(self, relief: Tensor, depth: Tensor) -> Tensor:
        depth = depth.clamp(self.shallowest_m, self.deepest_m)
        # Far bins are held at e^-18: smaller numbers turn denormal, and slow every product.
        distance = ((depth[:, None] - self.bin_centres_m) / self.bin_m).clamp(-9, 9)
        bins = torch.exp(distance * distance * (-0.5 / 1.5**2))
        return torch.cat([self.encoder(self._condition(relief)), bins], 1)


class StreamLayer(nn.Module):
    """x_V, or x_A for sound: the autoencoder's code for an encoder's features."""

    def __init__(self, features: Tensor, settings: MixRBMSettings, run: Run) -> None:
        super().__init__()
        self.mean = nn.Buffer(features.mean(0))
        self.spread = max(float((features - self.mean).std()), 1e-6)

        def draw() -> Tensor:
            return (features[torch.randint(len(features), (BATCH,))] - self.mean) / self.spread

        self.encoder = fit_denoising_autoencoder("Autoencoder of features", draw, settings, run)

    def forward(self, features: Tensor) -> Tensor:
        return self.encoder((features - self.mean) / self.spread)
