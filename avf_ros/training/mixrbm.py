"""Rao's mixture of RBMs. A visible vector x is [x_B; x_V]: terrain first, then the photo."""

from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Imagined(NamedTuple):
    """What each component makes of terrain alone; in a rotated model, the parts change places."""

    visual: Tensor
    """[components, visual width, n]: E_k[x_V | x_B]."""
    hidden: Tensor
    """[components, hidden, n]: the hidden units given x_B and that expectation."""
    free_energy: Tensor
    """[n, components]: the free energy of the two together."""


class MixRBM(nn.Module):
    def __init__(self, components: int, visible: int, hidden: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(0.01 * torch.randn(components, visible, hidden))
        self.visible_bias = nn.Parameter(torch.zeros(components, 1, visible))
        self.hidden_bias = nn.Parameter(torch.zeros(components, 1, hidden))
        self.basis: Tensor | None
        """[components, hidden, rank]: orthonormal columns that span the rows of each W, if set."""
        self.register_buffer("basis", None)

    @property
    def components(self) -> int:
        return len(self.weights)

    def keep(self, components: Tensor) -> None:
        """Become these components, in this order; one that is named twice is copied."""
        for name, parameter in list(self.named_parameters()):
            setattr(self, name, nn.Parameter(parameter.detach()[components]))

    def starting_at(self, visible: int) -> "MixRBM":
        """The same model with x rotated, so that `imagine` can be given its later part."""
        rotated = deepcopy(self)
        rotated.weights.data = self.weights.roll(-visible, 1)
        rotated.visible_bias.data = self.visible_bias.roll(-visible, 2)
        return rotated

    @torch.no_grad()
    def limit_rank(self, rank: int) -> None:
        """Keep the main directions of each W. `imagine` then works in those, exactly and faster."""
        axes = torch.linalg.eigh((self.weights.mT @ self.weights).double()).eigenvectors
        self.basis = axes[..., -rank:].to(self.weights.dtype).contiguous()
        self.project()

    @torch.no_grad()
    def project(self) -> None:
        """Bring the weights back into `basis` after a training step."""
        if self.basis is not None:
            self.weights.copy_(self.weights @ self.basis @ self.basis.mT)

    def hidden_input(self, x: Tensor) -> Tensor:
        """[components, n, hidden]; its sigmoid is p(h | x, z) of equation 4."""
        return x @ self.weights + self.hidden_bias

    def hidden(self, x: Tensor) -> Tensor:
        """The hidden units of all components, side by side: [n, components * hidden]."""
        return self.hidden_input(x).sigmoid().transpose(0, 1).flatten(1)

    def free_energy(self, x: Tensor, hidden_input: Tensor | None = None) -> Tensor:
        """Equation 3 for each component: [n, components]."""
        inputs = self.hidden_input(x) if hidden_input is None else hidden_input
        return -(x @ self.visible_bias[:, 0].T + softplus_sum(inputs).T)

    def responsibilities(self, x: Tensor) -> Tensor:
        """Equation 5: [n, components]."""
        return (-self.free_energy(x)).softmax(1)

    def imagine(self, terrain: Tensor) -> Imagined:
        """One iteration of Algorithm 1, which section III-F finds to be enough.

        The products are written as 1 x 1 convolutions along the rows: ONNX Runtime packs their
        weights once and fuses the bias and sigmoid, which it does not do for a batched product.
        """
        split, count, basis = terrain.shape[1], self.components, self.basis

        def product(x: Tensor, weights: Tensor, bias: Tensor | None, groups: int) -> Tensor:
            kernel = weights.flatten(0, 1)[:, :, None, None]
            offset = None if bias is None else bias.flatten()
            return nn.functional.conv2d(x, kernel, offset, groups=groups)

        def by_component(x: Tensor) -> Tensor:
            return x.reshape(count, x.shape[1] // count, -1)

        def widen(code: Tensor) -> Tensor:
            return code if basis is None else product(code, basis, self.hidden_bias, count)

        def narrow(hidden: Tensor) -> Tensor:
            return hidden if basis is None else product(hidden, basis.mT, None, count)

        weights: Tensor = self.weights if basis is None else self.weights @ basis
        first_bias = self.hidden_bias if basis is None else None
        code = product(terrain.T[None, :, None], weights[:, :split].mT, first_bias, 1)
        negative_energy = self.visible_bias[:, 0, :split] @ terrain.T
        weights, bias = weights[:, split:], self.visible_bias[:, :, split:]
        visual = terrain.new_empty(count, 0, terrain.shape[0])
        if weights.shape[1]:
            expected = product(narrow(widen(code).sigmoid()), weights, bias, count).sigmoid()
            code = product(expected, weights.mT, None, count) + code
            visual = by_component(expected)
            negative_energy = negative_energy + (bias @ visual)[:, 0]
        total = by_component(widen(code))
        return Imagined(visual, total.sigmoid(), -(negative_energy + softplus_sum(total, 1)).T)


def softplus_sum(inputs: Tensor, axis: int = -1) -> Tensor:
    """The sum along an axis of log(1 + e^x), with few logarithms: they are the slow part.

    log(1 + e^x) = max(x, 0) - log(sigmoid(|x|)), and those sigmoids lie between 1/2 and 1, so 16
    of them can be multiplied before one logarithm with no underflow.
    """
    factors = inputs.abs().sigmoid()
    for _ in range(4):
        if factors.shape[axis] % 2 == 0:
            left, right = factors.chunk(2, axis)
            factors = left * right
    return inputs.relu().sum(axis) - factors.log().sum(axis)


def expected_visual(imagined: Imagined, responsibilities: Tensor) -> Tensor:
    """Equation 8 without the query: a row's product with a unit query vector is its utility."""
    lengths = (imagined.visual * imagined.visual).sum(1).sqrt().clamp(min=1e-12)
    return ((responsibilities.T / lengths)[:, None] * imagined.visual).sum(0).T
