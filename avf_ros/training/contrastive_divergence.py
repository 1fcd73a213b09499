"""Training the MixRBM (Rao, sections III-D and III-E)."""

import torch
from torch import Tensor, nn

from avf_ros.training.mixrbm import MixRBM
from avf_ros.training.optimise import Run, crowding
from avf_ros.training.settings import MAX_COMPONENTS, MixRBMSettings

BATCH = 128
ROUNDS = 10
SETTLING_ROUNDS = 3  # the last ones, in which nothing is split
CENSUS_ROWS = 8192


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
            lambda: _loss(model, data[torch.randint(len(data), (BATCH,))], settings),
            steps,
            [{"params": model.parameters(), "lr": settings.learning_rate}],
            model.project,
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


def _loss(model: MixRBM, x: Tensor, settings: MixRBMSettings) -> Tensor:
    """Its gradient is CD-1's estimate of equation 6, plus sparsity and weight decay."""
    rows = torch.arange(len(x))
    energy, hidden = model.free_energy(x), model.hidden_input(x).sigmoid()
    with torch.no_grad():
        owner = _sample_component(energy)
        drawn = hidden[owner, rows].bernoulli()
        dreamt = (drawn @ model.weights.mT + model.visible_bias)[owner, rows].sigmoid().bernoulli()
    dreamt_energy = model.free_energy(dreamt)
    divergence = energy[rows, owner] - dreamt_energy[rows, _sample_component(dreamt_energy)]
    owned = nn.functional.one_hot(owner, model.components).T.float()
    counts = owned.sum(1, keepdim=True)
    activity = (owned[:, None] @ hidden)[:, 0] / counts.clamp(min=1)
    return (
        divergence.mean()
        + settings.sparsity_cost * (crowding(activity, settings.sparsity) * counts).sum() / len(x)
        + settings.weight_decay * model.weights.square().sum() / model.components
    )


def _sample_component(free_energy: Tensor) -> Tensor:
    return torch.multinomial((-free_energy.detach()).softmax(1), 1)[:, 0]


@torch.no_grad()
def _regroup(model: MixRBM, data: Tensor, settings: MixRBMSettings, may_split: bool) -> None:
    """Remove components with too little of the data, then split those with too much.

    With a fixed number of components, the largest are split until there are that many.
    """
    wanted = settings.components
    if wanted and not may_split:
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
