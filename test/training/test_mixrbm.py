from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from avf_ros.training.contrastive_divergence import BATCH, Divergence, train_mixrbm
from avf_ros.training.mixrbm import MixRBM, softplus_sum
from avf_ros.training.optimise import Run, crowding
from avf_ros.training.settings import MixRBMSettings
from benchmarks import toy


def states(count):
    return np.array(list(product([0.0, 1.0], repeat=count)))


def test_free_energy_and_responsibilities_match_enumeration():
    torch.manual_seed(0)
    model = MixRBM(components=3, visible=5, hidden=4).double()
    w, a, b = (torch.nn.init.normal_(p, 0, 2).detach().numpy() for p in model.parameters())
    mass = np.zeros((32, 3))
    for (n, x), k, h in product(enumerate(states(5)), range(3), states(4)):
        mass[n, k] += np.exp(a[k, 0] @ x + b[k, 0] @ h + x @ w[k] @ h)
    x = torch.tensor(states(5))
    with torch.no_grad():
        np.testing.assert_allclose(model.free_energy(x).detach(), -np.log(mass), atol=1e-10)
        expected = mass / mass.sum(1, keepdims=True)
        np.testing.assert_allclose(model.responsibilities(x).detach(), expected, atol=1e-10)


@pytest.mark.parametrize("components", [1, 3])
def test_the_written_out_gradients_are_autograds(components, monkeypatch):
    torch.manual_seed(0)
    model, explained = MixRBM(components, 12, 6), []
    torch.nn.init.normal_(model.weights, 0, 0.5)
    explain, settings = Divergence._explain, MixRBMSettings(sparsity_cost=2)

    def noted(self, x, hidden):
        owner, found = torch.zeros(BATCH, dtype=int), explain(self, x, hidden)
        for component, rows in enumerate(found):
            owner[rows] = component
        explained.append((torch.tensor(x), owner))
        return found

    monkeypatch.setattr(Divergence, "_explain", noted)
    Divergence(model, torch.rand(40, 12), settings)()
    x = explained[0][0]
    data, dream = (model.free_energy(rows)[range(BATCH), owner].mean() for rows, owner in explained)
    loss = data - dream + settings.weight_decay * model.weights.square().sum() / components
    for k in (owner := explained[0][1]).unique():
        activity = model.hidden_input(x)[k, owner == k].sigmoid().mean(0)
        loss += 2 * crowding(activity, settings.sparsity).sum() * (owner == k).float().mean()
    expected = torch.autograd.grad(loss, list(model.parameters()))
    torch.testing.assert_close([p.grad for p in model.parameters()], list(expected))


@given(st.integers(1, 300), st.sampled_from([0.01, 1, 30, 1000]))
def test_the_fast_softplus_sum_is_exact_at_any_width_and_scale(width, scale):
    inputs = scale * np.random.default_rng(width).standard_normal((3, width), np.float32)
    with torch.no_grad():
        found = softplus_sum(torch.from_numpy(inputs))
    np.testing.assert_allclose(found, np.logaddexp(0, inputs).sum(1), rtol=1e-5, atol=1e-5)


@pytest.fixture(scope="module")
def modes():
    """Four noisy binary patterns. The first two share their terrain half, as do the last two."""
    torch.manual_seed(0)
    terrain, visual = torch.rand(2, 16).round().repeat_interleave(2, 0), torch.rand(4, 16).round()
    patterns, mode = torch.cat([terrain, visual], 1), torch.arange(2000) % 4
    return (0.05 + 0.9 * patterns[mode]).bernoulli(), mode, patterns


def test_splitting_gives_each_mode_components_that_imagine_it(modes):
    data, mode, patterns = modes
    torch.manual_seed(0)
    model = train_mixrbm(data, MixRBMSettings(hidden=8, steps=1500, split_share=0.3), Run())
    shares, owner = model.responsibilities(data).mean(0), model.responsibilities(data).argmax(1)
    assert 4 <= model.components <= 10 and shares.min() >= 0.01 and shares.max() < 0.35
    assert sum(mode[owner == k].bincount().max() for k in owner.unique()) > 0.95 * len(mode)
    imagined = model.imagine(patterns[:, :16]).visual
    for number, pattern in enumerate(patterns):
        component = owner[mode == number].mode().values
        assert (imagined[component, :, number].round() == pattern[16:]).float().mean() > 0.9


def test_splitting_and_removal_keep_one_component_from_taking_the_data():
    def shares(**changes):
        torch.manual_seed(0)
        data = (torch.randn(2000, 4) @ torch.randn(4, 128)).sigmoid()
        settings = MixRBMSettings(hidden=32, steps=500, **changes)
        return train_mixrbm(data, settings, Run()).responsibilities(data).mean(0)

    without, fixed, free = shares(components=8, regroup=False), shares(components=8), shares()
    assert without.max() > 0.4 and (without < 0.01).sum() >= 3
    assert max(fixed.max(), free.max()) < 0.25 and min(fixed.min(), free.min()) >= 0.01


def test_conditional_samples_cover_every_mode_where_one_rbm_does_not():
    result = toy.experiment(seed=0)
    mixture, single = result.shares("MixRBM"), result.shares("One RBM")
    assert mixture.sum() > 0.95 and single.sum() > 0.95
    assert mixture.min() > toy.COVERED_SHARE > single.min()


def test_a_fixed_number_of_components_is_kept(modes):
    settings = MixRBMSettings(components=7, hidden=8, steps=200)
    assert train_mixrbm(modes[0], settings, Run()).components == 7


def test_sparsity_and_weight_decay_take_effect(modes):
    def trained(**changes):
        torch.manual_seed(0)
        settings = MixRBMSettings(components=1, hidden=8, steps=1000, learning_rate=0.02, **changes)
        model = train_mixrbm(modes[0], settings, Run())
        return float(model.hidden_input(modes[0]).sigmoid().mean()), float(model.weights.norm())

    free_activity, free_norm = trained(sparsity_cost=0, weight_decay=0)
    assert trained(sparsity_cost=10, weight_decay=0)[0] < 0.15 < free_activity
    assert trained(sparsity_cost=0, weight_decay=0.1)[1] < free_norm / 2


@pytest.mark.parametrize("split", [16, 32])
def test_a_wide_model_has_low_rank_and_imagines_exactly_what_its_weights_say(modes, split):
    settings = MixRBMSettings(hidden=24, rank=4, steps=400)
    model = train_mixrbm(modes[0], settings, Run())
    assert (torch.linalg.matrix_rank(model.weights, rtol=1e-4) == 4).all()
    fast = model.imagine(modes[0][:, :split])
    model.basis = None
    torch.testing.assert_close(fast, model.imagine(modes[0][:, :split]), atol=1e-4, rtol=1e-4)
