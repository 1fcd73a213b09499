"""How unlike the training data a photo or a sound is."""

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn

from avf_ros.training.course import MAX_FITTED_ROWS, Course

PROTOTYPES = 64
USUAL_SHARE = 0.99  # of held-out rows, under each of the two measures


class Novelty(nn.Module):
    """The larger of two measures: the angle to the nearest prototype, and weak class scores.

    Each is scaled so that held-out rows have a median of 0, and few are over 1.
    """

    def __init__(self, known: Tensor, features: Tensor, scores: Tensor, seed: int) -> None:
        """`known` sets the prototypes, and the held-out `features` and `scores` the scale."""
        super().__init__()
        self.centre = nn.Buffer(known.mean(0))
        directions = nn.functional.normalize(known - self.centre).unique(dim=0)
        means = KMeans(min(PROTOTYPES, len(directions)), n_init=1, random_state=seed).fit(
            directions
        )
        self.prototypes = nn.Buffer(
            nn.functional.normalize(torch.tensor(means.cluster_centers_).float()).T.contiguous()
        )
        measures = self._measures(features, scores)
        self.usual = nn.Buffer(measures.quantile(0.5, 0))
        # With few held-out rows, the top quantile alone would be too low.
        limit = (measures.quantile(USUAL_SHARE, 0) - self.usual).maximum(2.5 * measures.std(0))
        self.gain = nn.Buffer(1 / limit.nan_to_num().clamp(min=0.01))

    def _measures(self, features: Tensor, scores: Tensor) -> Tensor:
        nearest = (nn.functional.normalize(features - self.centre) @ self.prototypes).amax(1)
        return -torch.stack([nearest, scores.amax(1) - scores.mean(1)], 1)

    def forward(self, features: Tensor, scores: Tensor) -> Tensor:
        return ((self._measures(features, scores) - self.usual) * self.gain).amax(1)


def add_novelty(course: Course) -> None:
    """Adds `novelty_image` and `novelty_audio`."""
    for sensor in course.streams:
        inputs, rows = (f"features_{sensor}", f"scores_{sensor}"), course.labelled((sensor,))
        rows = rows[torch.randperm(len(rows))[:MAX_FITTED_ROWS]]
        held_out = course.labels.folds.held_out[rows]
        if held_out.all() or held_out.sum() < 5:
            held_out = np.arange(len(rows)) % 4 == 0
        (known,) = course.gathered(inputs[:1], rows[~held_out])
        features, scores = course.gathered(inputs, rows[held_out])
        novelty = Novelty(known, features, scores, course.settings.seed)
        course.network.add(f"novelty_{sensor}", novelty, *inputs)
