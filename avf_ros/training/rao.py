"""Rao's whole model: mid layers, the MixRBM, and logistic regression on its hidden units."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from avf_ros.sensing.images import ImageSpec
from avf_ros.sensing.records import Array, Progress
from avf_ros.sensing.refusal import Refusal
from avf_ros.training.contrastive_divergence import train_mixrbm
from avf_ros.training.examples import Ground, Media
from avf_ros.training.folds import Folds
from avf_ros.training.logistic import fit_logistic
from avf_ros.training.mid_layers import TerrainLayer, VisualLayer, turned
from avf_ros.training.mixrbm import expected_visual
from avf_ros.training.optimise import minimise
from avf_ros.training.settings import MixRBMSettings
from avf_ros.training.streams import ImageStream

MIN_ROWS = 10
WANTED_VIEWS = 6000  # a small survey is seen up to eight times, turned, to reach this many rows
MAX_FITTED_ROWS = 20_000  # the hidden units of all components are held in memory for these


class RaoModel(nn.Module):
    """Making one trains all that needs no label; `fit_classes` does the rest."""

    def __init__(
        self,
        ground: Ground,
        camera: tuple[ImageStream, Media[ImageSpec]] | None,
        settings: MixRBMSettings,
        progress: Progress,
    ) -> None:
        super().__init__()
        relief, depth, usable = (torch.from_numpy(array) for array in ground.patches)
        rows = np.flatnonzero(usable)
        views = int(np.clip(WANTED_VIEWS // len(rows), 1, 8))
        self._rows = np.tile(rows, views)
        self._paired = torch.from_numpy(
            camera[1].of_row[self._rows] >= 0 if camera else self._rows >= 0
        )
        if self._paired.sum() < MIN_ROWS * views:
            raise Refusal(
                f"fewer than {MIN_ROWS} rows have bathymetry{' and a photo' * bool(camera)}; "
                "add rows on the grid, or leave out --bathymetry"
            )
        patches = torch.cat([relief[rows], torch.from_numpy(ground.unlabelled)])
        self.terrain = TerrainLayer(ground.spec, patches, settings, progress)
        self._x_terrain = torch.cat(
            [self.terrain(turned(relief[rows], view), depth[rows]) for view in range(views)]
        )
        self._x = self._x_terrain[self._paired]
        self.visual = None
        if camera:
            stream, photos = camera
            used, of_row = np.unique(
                photos.of_row[rows][photos.of_row[rows] >= 0], return_inverse=True
            )
            items = [photos.items[index] for index in used]
            seen = []
            for view in range(views):
                seen.append(stream.encode(items, augment=view > 0)[of_row])
                progress("Encoding photos", view + 1, views)
            self.visual = VisualLayer(features := torch.cat(seen), settings, progress)
            self._x = torch.cat([self._x, self.visual(features)], 1)
        self.mixture = train_mixrbm(self._x, settings, progress)
        self.coolness = nn.Buffer(torch.ones(()))
        self.offsets = nn.Buffer(torch.zeros(self.mixture.components))
        if camera and settings.calibrate:
            self._calibrate()

    def _calibrate(self) -> None:
        """Fit equation 7, which sees only terrain, to equation 5 on the training rows."""
        chosen = torch.randperm(len(self._x))[:MAX_FITTED_ROWS]
        target = self.mixture.responsibilities(self._x[chosen])
        energy = self.mixture.imagine(self._x_terrain[self._paired][chosen]).free_energy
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

    def clusters(self, row_count: int) -> Array:
        """The most responsible component for each table row; -1 for a row that it did not see."""
        rows, first = np.unique(self._rows[self._paired.numpy()], return_index=True)
        components = np.full(row_count, -1)
        components[rows] = self.mixture.free_energy(self._x[first]).argmin(1).numpy()
        return components

    def fit_classes(
        self, labels: Array, classes: int, folds: Folds, progress: Progress
    ) -> dict[str, Tensor]:
        """Fit both regressions. Returns their held-out scores, [table rows, classes] or NaN."""

        def fit(
            name: str, hidden: Callable[[Tensor], Tensor], x: Tensor, rows: Array, tested: list[int]
        ) -> nn.Linear:
            chosen = np.flatnonzero(labels[rows] >= 0)
            chosen = chosen[:: -(-len(chosen) // MAX_FITTED_ROWS)]
            rows = rows[chosen]
            layer, scores = fit_logistic(
                torch.cat([hidden(batch) for batch in x[chosen].split(1024)]),
                torch.from_numpy(labels[rows]),
                classes,
                torch.from_numpy(folds.of_row[rows]),
                tested,
            )
            rows, first = np.unique(rows, return_index=True)
            held_out[name] = torch.full((len(labels), classes), torch.nan)
            held_out[name][rows] = scores[first]
            progress("Logistic regression", len(held_out), 1 + bool(self.visual))
            return layer

        held_out: dict[str, Tensor] = {}
        self.terrain_regression = fit(
            "terrain_scores", self._terrain_hidden, self._x_terrain, self._rows, folds.every
        )
        if self.visual:
            # The image stream has seen every fold but its own, so only that one is a fair test.
            rows = self._rows[self._paired.numpy()]
            self.joint_regression = fit(
                "joint_scores", self._joint_hidden, self._x, rows, folds.unseen_by_streams
            )
        return held_out

    def _joint_hidden(self, x: Tensor) -> Tensor:
        return self.mixture.hidden_input(x).sigmoid().transpose(0, 1).flatten(1)

    def _terrain_hidden(self, x_terrain: Tensor) -> Tensor:
        return self.mixture.imagine(x_terrain).hidden.flatten(0, 1).T

    def from_terrain(self, relief: Tensor, depth: Tensor) -> dict[str, Tensor]:
        imagined, layer = self.mixture.imagine(self.terrain(relief, depth)), self.terrain_regression
        outputs = {"terrain_scores": (layer.weight @ imagined.hidden.flatten(0, 1)).T + layer.bias}
        if self.visual:
            responsibilities = (self.offsets - self.coolness * imagined.free_energy).softmax(1)
            outputs["expected_visual"] = expected_visual(imagined, responsibilities)
        return outputs

    def from_both(self, relief: Tensor, depth: Tensor, visual: Tensor) -> dict[str, Tensor]:
        x = torch.cat([self.terrain(relief, depth), visual], 1)
        return {"joint_scores": self.joint_regression(self._joint_hidden(x))}
