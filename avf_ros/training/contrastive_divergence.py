"""Training the MixRBM (Rao, sections III-D and III-E)."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from avf_ros.sensing.records import Array
from avf_ros.training.mixrbm import MixRBM
from avf_ros.training.optimise import Run
from avf_ros.training.settings import MAX_COMPONENTS, MixRBMSettings

BATCH = 128
ROUNDS = 10
SETTLING_ROUNDS = 3  # the last ones, in which nothing is split
CENSUS_ROWS = 8192
PROJECTION_STEPS = 10  # W drifts little from its basis in these, and each round ends exactly in it


@contextmanager
def _cores_for_numpy() -> Iterator[None]:
    """Each library's idle threads spin, and would take the cores from the other's."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@_cores_for_numpy()
def train_mixrbm(data: Tensor, settings: MixRBMSettings, run: Run) -> MixRBM:
    """From one component, in rounds; between rounds, components are split and removed."""
    model = MixRBM(
        1 if settings.regroup else settings.components or 1, data.shape[1], settings.hidden
    )
    with torch.no_grad():
        model.visible_bias.copy_(data.mean(0).logit(1e-3))
        model.hidden_bias.fill_(float(torch.tensor(settings.sparsity).logit()))
    steps = settings.steps // ROUNDS
    census = data[torch.randperm(len(data))[:CENSUS_ROWS]]
    for number in range(ROUNDS):
        run.descend(
            "MixRBM",
            model,
            Divergence(model, data, settings),
            steps,
            [{"params": model.parameters(), "lr": settings.learning_rate}],
            lambda step: None if step % PROJECTION_STEPS else model.project(),
            (number, ROUNDS),
        )
        if settings.regroup:
            _regroup(model, census, settings, may_split=number < ROUNDS - SETTLING_ROUNDS)
        # From the last split on, so that the model settles within the limit.
        if (
            number >= ROUNDS - SETTLING_ROUNDS - 1
            and min(model.weights.shape[1:]) > 2 * settings.rank
        ):
            model.limit_rank(settings.rank)
    return model.requires_grad_(False)


class Divergence:
    """Sets a model's gradients: CD-1's estimate of equation 6, plus sparsity and weight decay.

    They are written out in NumPy, as these batches are too small to repay autograd's overhead.
    """

    def __init__(self, model: MixRBM, data: Tensor, settings: MixRBMSettings) -> None:
        self._model, self._data, self._settings = model, data.numpy(), settings
        self._parameters = list(model.parameters())
        self._w, self._a, self._b = (values.detach().numpy() for values in self._parameters)
        self._gradients = [np.empty_like(values) for values in (self._w, self._a, self._b)]
        self._tensors = [torch.from_numpy(gradient) for gradient in self._gradients]
        self._visible = np.empty((2 * BATCH, data.shape[1]), np.float32)
        """A batch, and then what the model dreams of it."""
        self._hidden = np.empty((2 * BATCH, self._b.shape[2]), np.float32)

    def __call__(self) -> Tensor:
        """Returns a number that is finite unless training has diverged."""
        # Seeded from PyTorch's generator, which checkpoints hold.
        self._random = np.random.SFC64(int(torch.randint(2**62, ())))
        (x, dreamt), (hidden, dreamt_hidden) = (
            (both[:BATCH], both[BATCH:]) for both in (self._visible, self._hidden)
        )
        chosen = self._random.random_raw(BATCH) % len(self._data)
        self._data.take(chosen.astype(np.intp), 0, x, "clip")
        owners = self._explain(x, hidden)
        drawn = self._draw(hidden)
        for w, a, rows in zip(self._w, self._a, owners, strict=True):
            dreamt[rows] = drawn[rows] @ w.T + a
        dreamt[:] = self._draw(_sigmoid(dreamt))
        dreamers = self._explain(dreamt, dreamt_hidden)
        for component, (rows, dreams) in enumerate(zip(owners, dreamers, strict=True)):
            whole = isinstance(rows, slice)
            both = rows if whole else np.concatenate([rows, BATCH + dreams])
            self._set(
                component, self._visible[both], self._hidden[both], BATCH if whole else len(rows)
            )
        for parameter, gradient in zip(self._parameters, self._tensors, strict=True):
            parameter.grad = gradient
        return self._tensors[2].sum()

    def _set(self, component: int, visible: Array, hidden: Array, count: int) -> None:
        """From a component's rows: `count` of data, and then its dreams. It spoils `hidden`."""
        settings, seen, (w, a, b) = self._settings, hidden[:count], self._gradients
        shares = np.full(len(visible), 1 / BATCH, np.float32)
        activity = (shares[:count] @ seen * (BATCH / max(count, 1))).clip(1e-4, 1 - 1e-4)
        # The slope of `crowding`, which each unit's own slope then carries to its input.
        crowded = (
            settings.sparsity_cost * (activity - settings.sparsity) / (activity * (1 - activity))
        )
        seen *= crowded - 1 - crowded * seen
        b[component] = shares @ hidden
        hidden *= 1 / BATCH
        np.matmul(visible.T, hidden, w[component])
        self._tensors[0][component].add_(
            self._parameters[0].data[component], alpha=2 * settings.weight_decay / len(w)
        )
        shares[:count] *= -1
        a[component] = shares @ visible

    def _explain(self, x: Array, hidden: Array) -> list[Any]:
        """Each component's rows, drawn by equation 5. It fills in p(h | x, z) for them."""
        inputs = x @ self._w
        inputs += self._b
        if len(inputs) == 1:
            hidden[:] = _sigmoid(inputs[0])
            return [slice(None)]
        with torch.no_grad():
            energy = self._model.free_energy(torch.from_numpy(x), torch.from_numpy(inputs))
        luck = np.random.Generator(self._random).gumbel(size=energy.shape)
        owner = (luck - energy.numpy()).argmax(1)
        hidden[:] = _sigmoid(inputs[owner, np.arange(BATCH)])
        return [np.flatnonzero(owner == component) for component in range(len(inputs))]

    def _draw(self, probabilities: Array) -> Array:
        """Bernoulli samples, four from each random number: the generator is the slow part."""
        noise = self._random.random_raw(probabilities.size // 4).view(np.uint16)
        return (noise.reshape(BATCH, -1) < probabilities * 2**16).astype(np.float32)


def _sigmoid(x: Array) -> Array:
    """In place."""
    return torch.from_numpy(x).sigmoid_().numpy()


@torch.no_grad()
def _regroup(model: MixRBM, data: Tensor, settings: MixRBMSettings, may_split: bool) -> None:
    """Remove components with too little of the data, then split those with too much.

    With a fixed number of components, the largest are split until there are that many.
    """
    wanted = settings.components
    if wanted == 1 or (wanted and not may_split):
        return
    shares = model.responsibilities(data).mean(0)
    least = min(settings.remove_share, 0.5 / model.components)
    model.keep(torch.nonzero(shares >= least)[:, 0])
    while may_split and model.components < (wanted or MAX_COMPONENTS):
        responsibilities = model.responsibilities(data)
        share, largest = responsibilities.mean(0).max(0)
        if not wanted and share <= settings.split_share:
            break
        _split(model, int(largest), data, responsibilities[:, largest])


def _split(model: MixRBM, component: int, data: Tensor, owned: Tensor) -> None:
    """Copy a component, and tilt the two apart along the main axis of its data."""
    centre = owned @ data / owned.sum()
    spread = (data - centre) * owned.sqrt()[:, None]
    axis = torch.linalg.eigh(spread.T @ spread).eigenvectors[:, -1]
    # A tilt at right angles to the centre leaves each copy with half of the data.
    tilt = axis - centre * (axis @ centre) / (centre @ centre)
    model.keep(torch.tensor([*range(model.components), component]))
    model.visible_bias[component] += tilt
    model.visible_bias[-1] -= tilt
