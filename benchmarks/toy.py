"""Usage: python -m benchmarks.toy [PICTURE.png]. Rao's Figure 3: samples of p(x_V | x_B = -1)."""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from avf_ros.reports.pictures import png
from avf_ros.sensing.colours import hex_colours
from avf_ros.training.contrastive_divergence import train_mixrbm
from avf_ros.training.mixrbm import MixRBM
from avf_ros.training.optimise import Run
from avf_ros.training.settings import MixRBMSettings

GIVEN = -1.0
CURVES, POINTS, NOISE = 6, 6000, 0.08
MODES = 4  # the curves that cross x_B = GIVEN
BINS = torch.linspace(-4, 4, 33)
SAMPLES, GIBBS_STEPS = 2000, 20
NEAR = 0.3  # a sample this close to a mode belongs to it
COVERED_SHARE = 0.05  # a fifth of a mode's due


class Experiment(NamedTuple):
    points: Tensor
    """[n, 2]: x_B and x_V."""
    modes: Tensor
    components: Tensor
    """Of each point."""
    samples: dict[str, Tensor]
    """Of x_V, by model."""

    def shares(self, model: str) -> Tensor:
        """Of that model's samples, at each mode."""
        return ((self.samples[model][:, None] - self.modes).abs() < NEAR).float().mean(0)


def toy_data() -> tuple[Tensor, Tensor]:
    """Noisy segments of random quadratics, and where they cross x_B = GIVEN."""
    curve = torch.arange(POINTS) % CURVES
    levels = torch.cat([torch.linspace(-2.4, 2.4, MODES), torch.tensor([-1.5, 1.5])])
    levels += 0.2 * torch.randn(CURVES)
    slopes, bends = 0.3 * torch.randn(2, CURVES)
    along = 2 * torch.rand(POINTS) - 1
    x_b = along + torch.where(curve < MODES, GIVEN, 2.0)
    x_v = levels[curve] + slopes[curve] * along + bends[curve] * along**2
    return torch.stack([x_b, x_v], 1) + NOISE * torch.randn(POINTS, 2), levels[:MODES]


def encode(values: Tensor) -> Tensor:
    """Soft bins, as for depth: an RBM's visible units lie between 0 and 1."""
    return (-0.5 * ((values[..., None] - BINS) / 0.3) ** 2).exp().flatten(1)


def sample_x_v(model: MixRBM, start: Tensor) -> Tensor:
    """Section III-F: draw a component by equation 7, then run its Gibbs chain."""
    x_b = encode(torch.full((SAMPLES, 1), GIVEN))
    component = torch.multinomial((-model.imagine(x_b).free_energy).softmax(1), 1)[:, 0]
    x_v, rows = start.expand_as(x_b), torch.arange(SAMPLES)
    for _ in range(GIBBS_STEPS):
        hidden = model.hidden_input(torch.cat([x_b, x_v], 1)).sigmoid().bernoulli()
        visible = (hidden @ model.weights.mT + model.visible_bias).sigmoid()
        x_v = visible[component, rows, len(BINS) :]
    return x_v**4 @ BINS / (x_v**4).sum(1)


def experiment(seed: int) -> Experiment:
    torch.manual_seed(seed)
    points, modes = toy_data()
    data, settings = encode(points), MixRBMSettings(hidden=8, learning_rate=0.02, weight_decay=3e-4)
    mixture = train_mixrbm(data, settings, Run())
    as_large = {"components": 1, "hidden": settings.hidden * mixture.components}
    single = train_mixrbm(data, settings.model_copy(update=as_large), Run())
    zero = encode(torch.zeros(1, 1))
    samples = {
        "MixRBM": sample_x_v(mixture, zero),
        "One RBM": sample_x_v(single, zero),
        # Not in the paper, whose toy has no bins: a start that favours no value.
        "One RBM, bins off": sample_x_v(single, 0 * zero),
    }
    return Experiment(points, modes, mixture.responsibilities(data).argmax(1), samples)


def picture(result: Experiment) -> bytes:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    data, *histograms = figure.subplots(1, 4, sharey=True, width_ratios=(2, 1, 1, 1))
    colours = np.array(hex_colours(int(result.components.max()) + 1))
    data.scatter(*result.points.T, s=1, c=colours[result.components])
    data.axvline(GIVEN, color="black", linewidth=0.8)
    data.set(title="The data, by component", xlabel="$x_B$", ylabel="$x_V$")
    for axes, (name, samples) in zip(histograms, result.samples.items(), strict=True):
        axes.hist(samples.numpy(), np.arange(-3.5, 3.5, 0.1), orientation="horizontal")
        for mode in result.modes.tolist():
            axes.axhline(mode, color="black", linestyle="dotted", linewidth=0.8)
        axes.set(title=name, xlabel="Samples at $x_B = -1$")
    return png(figure)


if __name__ == "__main__":
    results = [experiment(seed) for seed in range(10)]
    for name in results[0].samples:
        rarest = np.array([float(result.shares(name).min()) for result in results])
        print(
            f"{name}: covers every mode for {(rarest > COVERED_SHARE).sum()} of {len(results)} "
            f"seeds; the rarest mode's median share is {np.median(rarest):.0%}"
        )
    for path in sys.argv[1:]:
        Path(path).write_bytes(picture(results[0]))
