"""The last step for each subset of sensors: Bold's sum of scores, which also calibrates."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from avf_ros.training.optimise import minimise


class ScoreSum(nn.Module):
    """A weighted sum before the softmax. The weights also temper an overconfident stream."""

    def __init__(self, sources: int, classes: int) -> None:
        super().__init__()
        self.log_weights = nn.Parameter(torch.zeros(sources))
        self.bias = nn.Parameter(torch.zeros(classes))

    def forward(self, scores: Sequence[Tensor]) -> Tensor:
        weights = self.log_weights.exp()
        return sum((weights[n] * source for n, source in enumerate(scores)), self.bias)

    def probabilities(self, *scores: Tensor) -> Tensor:
        return self(scores).softmax(1)

    def fit(self, scores: Sequence[Tensor], labels: Tensor) -> dict[str, float]:
        """Fit to held-out rows, and say how they fared."""
        if not (count := len(labels)):
            return {"rows": 0}

        def loss() -> Tensor:
            # Platt's smoothing: a fold with no mistakes must not buy unbounded confidence. The
            # bias is held near 0, as one fold's mix of classes says little about the next dive's.
            error = nn.functional.cross_entropy(
                self(scores), labels, label_smoothing=1 / (count + 2)
            )
            return error + self.log_weights.square().sum() / count + 0.05 * self.bias.square().sum()

        minimise(list(self.parameters()), loss)
        right = self(scores).argmax(1) == labels
        return {"rows": count, "accuracy": round(float(right.float().mean()), 4)}
