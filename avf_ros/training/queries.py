"""What queries need: kinds of seabed, each sensor's odds of them, and their likeness to a query.

A kind is a component of a MixRBM over terrain, photo and sound. Equation 7 is replaced by a
regression, and equation 8's cosine is taken between centred vectors. No label is used.
"""

import numpy as np
import torch
from torch import Tensor, nn

from avf_ros.models.bundle import component_output
from avf_ros.sensing.records import SENSORS
from avf_ros.training import rao
from avf_ros.training.contrastive_divergence import train_mixrbm
from avf_ros.training.course import MAX_FITTED_ROWS, Course
from avf_ros.training.logistic import feature_gains
from avf_ros.training.methods import terrain_statistics
from avf_ros.training.optimise import minimise

PENALTY_ROWS = 0.4  # the weights' penalty is this over the number of rows
CODES = {"image": "visual", "audio": "audible"}


class Odds(nn.Module):
    """A softmax regression onto a mixture's responsibilities."""

    def __init__(self, x: Tensor, responsibilities: Tensor, rows: int) -> None:
        super().__init__()
        centre, gain = x.mean(0), feature_gains(x, [x.shape[1]])
        self.layer = layer = nn.Linear(x.shape[1], responsibilities.shape[1])
        nn.init.zeros_(layer.weight)
        scaled = (x - centre) * gain

        def loss() -> Tensor:
            error = nn.functional.cross_entropy(layer(scaled), responsibilities)
            return error + PENALTY_ROWS / rows / 2 * layer.weight.square().sum()

        minimise(list(layer.parameters()), loss)
        layer.requires_grad_(False).weight.mul_(gain)
        layer.bias.sub_(layer.weight @ centre)

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x).softmax(1)

    def likeliest(self, x: Tensor) -> Tensor:
        return self.layer(x).argmax(1)


class Likeness(nn.Module):
    """A code's mean cosine with those of each kind."""

    def __init__(self, codes: Tensor, responsibilities: Tensor) -> None:
        super().__init__()
        self.centre = nn.Buffer(codes.mean(0))
        totals = nn.functional.normalize(codes - self.centre).T @ responsibilities
        self.means = nn.Buffer(totals / (responsibilities.sum(0) + 1))

    def forward(self, codes: Tensor) -> Tensor:
        return nn.functional.normalize(codes - self.centre) @ self.means


def add_kinds(course: Course) -> None:
    """Adds `kinds_*` and `likeness_*`, where there is terrain and a photo or a sound of it."""
    examples, network = course.examples, course.network
    choices = (SENSORS, ("image", "bathymetry"), ("audio", "bathymetry"))
    present = (s for s in choices if set(s) <= set(examples.sensors))
    if not (
        sensors := next((s for s in present if examples.having(s).sum() >= rao.MIN_ROWS), None)
    ):
        return
    if "audio" in sensors:
        rao.add_code(course, "audible", "features_audio")
    names = [CODES[sensor] for sensor in sensors[:-1]]
    statistics = terrain_statistics(course)

    def drawn(*values: str) -> tuple[int, list[Tensor]]:
        rows = np.flatnonzero(examples.having(network.sensors(*values)))
        rows = rows[torch.randperm(len(rows))[:MAX_FITTED_ROWS]]
        indices, views = course.in_views(rows)
        return len(rows), course.gathered(values, rows[indices], views)

    if "image" in sensors:
        count, (ground, shares) = drawn(statistics, "responsibilities_image_bathymetry")
        odds = Odds(ground, shares, count)
        if course.settings.mixrbm.queries == "learned":
            network.add(component_output(["bathymetry"]), odds.likeliest, statistics)
    if "audio" in sensors:
        count, (ground, terrain, *codes) = drawn(statistics, "terrain", *names)
        x = torch.cat([terrain, *codes], 1)
        shares = train_mixrbm(x, course.settings.mixrbm, course.run).responsibilities(x)
        odds = Odds(ground, shares, count)
    else:
        count, (shares, *codes) = drawn("responsibilities_image_bathymetry", *names)
    network.add("kinds_bathymetry", odds, statistics)
    for sensor, name, code in zip(sensors, names, codes, strict=False):
        network.add(f"kinds_{sensor}", Odds(code, shares, count), name)
        network.add(f"likeness_{sensor}", Likeness(code, shares), name)
