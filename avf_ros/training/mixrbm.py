"""Rao's mixture of RBMs. A visible vector x is [x_B; x_V]: terrain first, then the photo."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Imagined(NamedTuple):
    """What each component makes of terrain alone."""

    visual: Tensor
    """[components, n, visual width]: E_k[x_V | x_B]."""
    hidden: Tensor
    """[components, n, hidden]: the hidden units given x_B and that expectation."""
    free_energy: Tensor
    """[n, components]: the free energy of the two together."""


class MixRBM(nn.Module):
    def __init__(self, components: int, visible: int, hidden: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(0.01 * torch.randn(components, visible, hidden))
        self.visible_bias = nn.Parameter(torch.zeros(components, 1, visible))
        self.hidden_bias = nn.Parameter(torch.zeros(components, 1, hidden))

    @property
    def components(self) -> int:
        return len(self.weights)

    def keep(self, components: Tensor) -> None:
        """Become these components, in this order; one that is named twice is copied."""
        for name, parameter in list(self.named_parameters()):
            setattr(self, name, nn.Parameter(parameter.detach()[components]))

    def hidden_input(self, x: Tensor) -> Tensor:
        """[components, n, hidden]; its sigmoid is p(h | x, z) of equation 4."""
        return x @ self.weights + self.hidden_bias

    def free_energy(self, x: Tensor) -> Tensor:
        """Equation 3 for each component: [n, components]."""
        return -(x @ self.visible_bias[:, 0].T + softplus_sum(self.hidden_input(x)).T)

    def responsibilities(self, x: Tensor) -> Tensor:
        """Equation 5: [n, components]."""
        return (-self.free_energy(x)).softmax(1)

    def imagine(self, terrain: Tensor) -> Imagined:
        """One iteration of Algorithm 1, which section III-F finds to be enough."""
        split = terrain.shape[1]
        from_terrain = terrain @ self.weights[:, :split] + self.hidden_bias
        negative_energy = terrain @ self.visible_bias[:, 0, :split].T
        weights, bias = self.weights[:, split:], self.visible_bias[:, :, split:]
        if weights.shape[1]:
            visual = torch.sigmoid(from_terrain.sigmoid() @ weights.mT + bias)
            total = from_terrain + visual @ weights
            negative_energy = negative_energy + (visual @ bias.mT)[:, :, 0].T
        else:
            visual, total = from_terrain[:, :, :0], from_terrain
        return Imagined(visual, total.sigmoid(), -(negative_energy + softplus_sum(total).T))


def softplus_sum(inputs: Tensor) -> Tensor:
    """The sum over the last axis of log(1 + e^x), with few logarithms: they are the slow part.

    log(1 + e^x) = max(x, 0) - log(sigmoid(|x|)), and those sigmoids lie between 1/2 and 1, so 16
    of them can be multiplied before one logarithm with no underflow.
    """
    if torch.is_grad_enabled():
        return nn.functional.softplus(inputs).sum(-1)
    factors = inputs.abs().sigmoid()
    for _ in range(4):
        if factors.shape[-1] % 2 == 0:
            left, right = factors.chunk(2, -1)
            factors = left * right
    return inputs.relu().sum(-1) - factors.log().sum(-1)


def expected_visual(imagined: Imagined, responsibilities: Tensor) -> Tensor:
    """Equation 8 without the query: its product with a unit query vector is the utility."""
    lengths = torch.linalg.vector_norm(imagined.visual, dim=2).clamp(min=1e-12)
    return ((responsibilities / lengths.T)[:, None] @ imagined.visual.transpose(0, 1))[:, 0]
