"""Usage: python -m benchmarks.closed_loop [FIRST_SEED COUNT]. Rare habitat seen in a dive."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
from scipy.stats import bootstrap

from avf_ros.autonomy.mapper import Mapper
from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.rasters import read_bathymetry
from avf_ros.models.bundle import Bundle
from avf_ros.simulation.closed_loop import STRATEGIES, Vehicle, make_trial
from avf_ros.simulation.seabed import generate_terrain
from benchmarks.sites import TERRAIN

CASES = ("generated", "Massachusetts Bay", "generated, with a wrong prior")


@cache
def shared_mapper() -> tuple[Bundle, Mapper]:
    bundle = Bundle(DEMO_MODEL, threads=1)
    return bundle, Mapper(bundle)


def fly(case: str, seed: int) -> list[float]:
    """The target's share of the map, then the cells of it that each strategy sees."""
    real = case == CASES[1]
    depth = (
        read_bathymetry(TERRAIN).depth if real else generate_terrain(np.random.default_rng(seed))
    )
    trial, found = make_trial(depth, seed, wrong_prior=case == CASES[2]), []
    bundle, indexed = shared_mapper()
    for strategy in STRATEGIES.values():
        mapper = Mapper(bundle)
        mapper.indexer = indexed.indexer  # which has nothing to compute for the same grid
        found.append(trial.found(strategy(Vehicle(bundle, trial, mapper))))
    return [np.mean(trial.truth.values[trial.truth.values >= 0] == trial.target), *found]


def ratio(ours: np.ndarray, theirs: np.ndarray) -> str:
    """Of the means, with a paired bootstrap's 95% interval."""
    interval = bootstrap(
        (ours, theirs),
        lambda a, b: a.mean() / b.mean(),
        paired=True,
        method="percentile",
        random_state=0,
    ).confidence_interval
    return f"{ours.mean() / theirs.mean():.2f} ({interval.low:.2f} to {interval.high:.2f})"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:] or (2000, 20))
    with ProcessPoolExecutor() as pool:
        for case in CASES:
            shares, *found = np.transpose(
                [*pool.map(partial(fly, case), range(first, first + count))]
            )
            print(f"\n{case}: the target covers {shares.min():.0%} to {shares.max():.0%}")
            for name, cells in zip(STRATEGIES, found, strict=True):
                print(
                    f"  {name}: {cells.mean():.0f} cells; avf_ros sees {ratio(found[0], cells)}",
                    flush=True,
                )
