"""The baseline for maps: one iteration of Rao's Algorithm 1 in batched NumPy."""

import time
from collections.abc import Callable

import numpy as np
import torch

from avf_ros.autonomy.mapper import Mapper
from avf_ros.autonomy.queries import make_query
from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import read_bathymetry
from avf_ros.models.bundle import Bundle
from avf_ros.sensing.records import Array
from avf_ros.sensing.terrain import Terrain
from avf_ros.training.rao import Imagination
from benchmarks.subject import Subject

BASELINE_CELLS = 100_000
BATCH = 512

Step = Callable[[Array, Array, Array, Array], tuple[Array, Array]]
"""From x_B and one component's W, a and b: the expected x_V, and the free energy of both."""


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def as_published(x_b: Array, w: Array, a: Array, b: Array) -> tuple[Array, Array]:
    split = x_b.shape[1]
    x = np.pad(x_b, ((0, 0), (0, len(w) - split)))
    x[:, split:] = sigmoid(sigmoid(x @ w + b) @ w[split:].T + a[split:])
    return x[:, split:], -(x @ a + np.logaddexp(0, x @ w + b).sum(1))


def hand_tuned(x_b: Array, w: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """Takes the terrain's product once, skips the zeros, and avoids the slow np.logaddexp."""
    split = x_b.shape[1]
    total = x_b @ w[:split] + b
    x_v = sigmoid(sigmoid(total) @ w[split:].T + a[split:])
    total += x_v @ w[split:]
    softplus = np.maximum(total, 0) + np.log1p(np.exp(-np.abs(total)))
    return x_v, -(x_b @ a[:split] + x_v @ a[split:] + softplus.sum(1))


def numpy_utility(rao: Imagination, x_b: Array, query: Array, step: Step) -> Array:
    """Equations 7 and 8. A baseline is given x_B for free, and finds no classes."""
    energies, similarities = [], []
    for w, (a,), (b,) in zip(*(p.numpy() for p in rao.mixture.parameters()), strict=True):
        x_v, energy = step(x_b, w, a, b)
        energies.append(energy)
        similarities.append(x_v @ query / np.linalg.norm(x_v, axis=1))
    scores = rao.offsets.numpy()[:, None] - float(rao.coolness) * np.array(energies)
    odds = np.exp(scores - scores.max(0))
    return (odds * similarities).sum(0) / odds.sum(0)


def baseline_rates(subject: Subject) -> float:
    """Prints both baselines, and returns the cells a second of the one that is as published."""
    bundle, network = Bundle(subject.folder / "published", "cpu"), subject.network
    rao = network.owners["responsibilities_bathymetry"]
    assert isinstance(rao, Imagination) and bundle.manifest.bathymetry
    whole = read_bathymetry(subject.folder / "bathymetry.tif").depth
    depth = whole.window(whole.rows // 2 - 160, whole.columns // 2 - 160, 320, 320)
    (mapper := Mapper(bundle)).set_depth(depth)
    query = make_query(bundle, [read_photo(subject.folder / "query.jpg")])
    utility, rates = mapper.utility(query), []
    rows, columns = np.argwhere(np.isfinite(utility.values))[:BASELINE_CELLS].T
    patches = Terrain(depth, bundle.manifest.bathymetry).patches(rows, columns)
    inputs = {name: torch.tensor(values) for name, values in patches.inputs(slice(None)).items()}
    x_b = network.compute("terrain", inputs).numpy()
    for name, step in (("as published", as_published), ("hand-tuned", hand_tuned)):
        start = time.perf_counter()
        batches = np.array_split(x_b, len(x_b) // BATCH)
        found = np.concatenate([numpy_utility(rao, x, query.vector, step) for x in batches])
        rates.append(len(x_b) / (time.perf_counter() - start))
        error = np.abs(found - utility.values[rows, columns]).max()
        print(f"  NumPy, {name}: {rates[-1]:,.0f} cells/s; within {error:.0e} of `published`")
    return rates[0]
