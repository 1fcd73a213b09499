"""Rao's model, which needs no label: the mid layers, the MixRBM, and what is read from them."""

import numpy as np
import torch
from torch import Tensor, nn

from avf_ros.models.bundle import component_output
from avf_ros.models.manifest import sensor_subsets
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal
from avf_ros.training.contrastive_divergence import train_mixrbm
from avf_ros.training.course import MAX_FITTED_ROWS, Course
from avf_ros.training.mid_layers import (
    BATCH,
    StreamLayer,
    TerrainLayer,
    fit_denoising_autoencoder,
)
from avf_ros.training.mixrbm import Imagined, MixRBM, expected_visual
from avf_ros.training.network import Sensors, named
from avf_ros.training.optimise import minimise

MIN_ROWS = 10
MID_LAYERS = {"bathymetry": "terrain", "image": "visual"}
"""x_B and x_V, in their order in x."""


def seen_by_rao(sensors: Sensors) -> Sensors:
    return tuple(sensor for sensor in sensors if sensor in MID_LAYERS)


def mid_layers(sensors: Sensors) -> list[str]:
    return [name for sensor, name in MID_LAYERS.items() if sensor in sensors]


class Imagination(nn.Module):
    """Algorithm 1 and equation 7, from the first part of a mixture's x alone."""

    def __init__(self, mixture: MixRBM) -> None:
        super().__init__()
        self.mixture = mixture
        self.coolness = nn.Buffer(torch.ones(()))
        self.offsets = nn.Buffer(torch.zeros(mixture.components))

    def responsibilities(self, imagined: Imagined) -> Tensor:
        return (self.offsets - self.coolness * imagined.free_energy).softmax(1)

    def calibrate(self, part: Tensor, target: Tensor) -> None:
        """Fit equation 7 to the responsibilities that equation 5 gave with all of x."""
        energy = torch.cat([self.mixture.imagine(x).free_energy for x in part.split(1024)])
        typical = energy.mean(0)
        log_coolness = torch.zeros((), requires_grad=True)
        offsets = torch.zeros_like(self.offsets, requires_grad=True)
        minimise(
            [log_coolness, offsets],
            lambda: nn.functional.cross_entropy(
                offsets - log_coolness.exp() * (energy - typical), target
            ),
        )
        self.coolness.copy_(log_coolness.detach().exp())
        self.offsets.copy_(offsets.detach() + self.coolness * typical)


def add_mixrbm(course: Course) -> int:
    """Adds `hidden_*`, `responsibilities_*` and `component_*`. Returns how many components."""
    sensors, network = seen_by_rao(course.examples.sensors), course.network
    if course.examples.having(sensors).sum() < MIN_ROWS:
        raise Refusal(f"fewer than {MIN_ROWS} rows have {' and '.join(sensors)}; add more")
    _add_mid_layers(course)
    parts = _training_parts(course)
    x = torch.cat(parts, 1)
    mixture = train_mixrbm(x, course.settings.mixrbm, course.run)
    whole = network.add(named("x", sensors), _joined, *mid_layers(sensors))
    network.add(named("hidden", sensors), mixture.hidden, whole)
    network.add(named("responsibilities", sensors), mixture.responsibilities, whole)
    if len(parts) > 1:
        chosen = torch.randperm(len(x))[:MAX_FITTED_ROWS]
        mixtures = (mixture, mixture.starting_at(parts[0].shape[1]))
        for sensor, part, given in zip(MID_LAYERS, parts, mixtures, strict=True):
            imagination = Imagination(given)
            if course.settings.mixrbm.calibrate:
                imagination.calibrate(part[chosen], mixture.responsibilities(x[chosen]))
            imagined = network.add(f"imagined_{sensor}", given.imagine, MID_LAYERS[sensor])
            network.add(f"hidden_{sensor}", lambda found: found.hidden.flatten(0, 1).T, imagined)
            network.add(f"responsibilities_{sensor}", imagination.responsibilities, imagined)
        network.add(
            "expected_visual", expected_visual, "imagined_bathymetry", "responsibilities_bathymetry"
        )
    for subset in sensor_subsets(sensors):
        shares = named("responsibilities", subset)
        network.add(component_output(subset), lambda shares: shares.argmax(1), shares)
    return mixture.components


def row_components(course: Course) -> Array:
    """The most responsible component for each row; -1 for one that lacks a part of x."""
    sensors = seen_by_rao(course.examples.sensors)
    rows = np.flatnonzero(course.examples.having(sensors))
    components = np.full(len(course.labels.of_row), -1)
    components[rows] = course.gathered([component_output(sensors)], rows)[0].numpy()
    return components


def _joined(*parts: Tensor) -> Tensor:
    return torch.cat(parts, 1)


def _varied(course: Course, names: list[str]) -> list[Tensor]:
    rows = np.flatnonzero(course.examples.having(course.network.sensors(*names)))
    indices, views = course.in_views(rows)
    return course.gathered(names, rows[indices], views)


def _training_parts(course: Course) -> list[Tensor]:
    return _varied(course, mid_layers(course.examples.sensors))


def _add_mid_layers(course: Course) -> None:
    settings = course.settings.mixrbm
    if ground := course.examples.ground:
        patches = np.concatenate([ground.patches.relief[ground.patches.usable], ground.unlabelled])
        terrain = TerrainLayer(ground.spec, torch.from_numpy(patches), settings, course.run)
        course.network.add("terrain", terrain, "relief", "depth")
    if course.examples.photos:
        add_code(course, "visual", "features_image")


def add_code(course: Course, name: str, features: str) -> None:
    """A stream's mid layer."""
    layer = StreamLayer(_varied(course, [features])[0], course.settings.mixrbm, course.run)
    course.network.add(name, layer, features)


class MultimodalAutoencoder(nn.Module):
    """The model that the paper compares with: one layer over x, where a missing part is zeros."""

    def __init__(self, course: Course) -> None:
        super().__init__()
        settings, parts = course.settings.mixrbm, _training_parts(course)
        x, self._split = torch.cat(parts, 1), parts[0].shape[1]
        self._width = x.shape[1]
        part_of = (torch.arange(self._width) >= self._split).long()

        def lose_a_part(clean: Tensor) -> Tensor:
            """A third of the rows lack each part, so that either brings the other to mind."""
            lost = torch.randint(3, (BATCH, 1))
            return clean * (part_of != lost) if len(parts) > 1 else clean

        self.encoder = fit_denoising_autoencoder(
            "Multimodal autoencoder",
            lambda: x[torch.randint(len(x), (BATCH,))],
            settings,
            course.run,
            hidden=settings.dae_hidden,
            corrupt=lose_a_part,
        )

    def from_start(self, *parts: Tensor) -> Tensor:
        x = torch.cat(parts, 1)
        return self.encoder(nn.functional.pad(x, (0, self._width - x.shape[1])))

    def from_end(self, part: Tensor) -> Tensor:
        return self.encoder(nn.functional.pad(part, (self._width - part.shape[1], 0)))
