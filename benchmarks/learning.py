"""Usage: python -m benchmarks.learning MODEL [train]. Map accuracy against metres surveyed.

MODEL is one trained on Geographe Bay. With `train`, the training transects are flown instead.
"""

import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from avf_ros.autonomy.mapper import Mapper, cost
from avf_ros.autonomy.queries import make_query
from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.rasters import read_bathymetry
from avf_ros.files.survey_positions import row_positions
from avf_ros.models.bundle import Bundle
from avf_ros.offline.predict import predict
from avf_ros.sensing.records import Observation, Position
from avf_ros.simulation.closed_loop import STEP_M, Vehicle, lawnmower, make_trial
from avf_ros.simulation.seabed import CLASSES, generate_terrain
from benchmarks.sites import TERRAIN, read_site

SHARES = (0, 0.1, 0.25, 0.5)
BUFFER_M = 20.0  # two cells: a scored row is never in or beside a cell that was seen


def geographe(model: Path, part: str) -> None:
    """Each transect is flown from either end, and the far halves of all of them are scored."""
    bundle, site = Bundle(model), read_site("geographe")
    table, depth = getattr(site, part), site.raster.depth
    places = np.transpose(row_positions(table, site.raster))
    labels = np.array([bundle.manifest.classes.index(row.label) for row in table.rows])
    answers = [
        replace(answer, position=Position(0, "map", *place, 0))
        for answer, place in zip(predict(bundle, table, site.raster), places, strict=True)
    ]
    groups, along = np.array([row.group for row in table.rows]), np.zeros(len(labels))
    length_m = 0.0
    for rows in (groups == group for group in np.unique(groups)):
        centred = places[rows] - places[rows].mean(0)
        metres = centred @ np.linalg.svd(centred, full_matrices=False).Vh[0]
        along[rows], length_m = (metres - metres.min()) / np.ptp(metres), length_m + np.ptp(metres)
    indexer = Mapper(bundle).indexer
    print(f"\nGeographe Bay, {part} transects (semi-synthetic): metres flown, accuracy, log loss")
    for share in SHARES:
        truths, found = [], []
        for flown in (along, 1 - along):
            mapper = Mapper(bundle)
            mapper.indexer = indexer
            mapper.set_depth(depth)
            for row in np.flatnonzero(flown < share):
                mapper.learn(answers[row])
            apart_m = np.linalg.norm(places[:, None] - places[flown < max(SHARES)], axis=2).min(1)
            cells = depth.cells(*places[scored := apart_m > BUFFER_M].T)[:2]
            found.append(mapper.belief.probabilities().values[cells])
            truths.append(labels[scored])
        p, truth = np.concatenate(found), np.concatenate(truths)
        loss = -np.nanmean(np.log(p[np.arange(len(p)), truth].clip(1e-3)))
        print(f"  {share * length_m:,.0f}: {np.mean(p.argmax(1) == truth):.3f}, {loss:.3f}")


def simulated(seeds: Iterable[int], wrong_prior: bool) -> None:
    """A lawnmower is flown, and every cell that it never passes is scored."""
    bundle, marks, curves = Bundle(DEMO_MODEL), np.array([0, 500, 1500, 3000]), []
    as_simulated = np.array([CLASSES.index(name) for name in bundle.manifest.classes])
    for seed in seeds:
        trial = make_trial(generate_terrain(np.random.default_rng(seed)), seed, wrong_prior)
        track, unseen = lawnmower(vehicle := Vehicle(bundle, trial))[1:], trial.truth.values >= 0
        unseen[trial.truth.cells(track.real, track.imag)[:2]] = False
        curves.append(curve := [])
        for part in np.split(track, (marks / STEP_M).astype(int))[:-1]:
            vehicle.fly(part)
            right = as_simulated[vehicle.mapper.belief.habitat().values] == trial.truth.values
            curve.append(right[unseen].mean())
    print(f"\nSimulated{', with a wrong prior' * wrong_prior}: metres flown, accuracy")
    for mark, accuracies in zip(marks, np.transpose(curves), strict=True):
        better = np.sum(accuracies > np.transpose(curves)[0])
        print(f"  {mark:,}: {accuracies.mean():.3f}; over the prior in {better} of {len(curves)}")


def update_cost(lengths: Sequence[int] = (100, 10_000, 100_000)) -> None:
    bundle, depth, rng = (
        Bundle(DEMO_MODEL),
        read_bathymetry(TERRAIN).depth,
        np.random.default_rng(0),
    )
    mapper, query = Mapper(bundle), make_query(bundle, class_name="kelp")
    start = time.perf_counter()
    mapper.set_depth(depth)
    mapper.percent(query)
    afresh = time.perf_counter() - start
    print(f"\nIndexing {TERRAIN.name} afresh: {afresh:.2f} s. An update, after so many frames:")
    kinds, done = (1 / (count := bundle.width("kinds_bathymetry")),) * count, 0
    answer = Observation(
        0,
        "",
        None,
        bundle.manifest.classes,
        np.eye(5)[0],
        ("image",),
        False,
        direct=(0.6, *[0.1] * 4),
        kinds=kinds,
    )
    heading = np.cumsum(rng.normal(0, 0.02, max(lengths)))
    track = np.cumsum(0.75 * np.exp(1j * heading))  # 1.5 m/s at 2 Hz
    for frames in lengths:
        for point in track[done:frames]:
            x_m = depth.x_min_m + point.real % (depth.x_max_m - depth.x_min_m)
            y_m = depth.y_min_m + point.imag % (depth.y_max_m - depth.y_min_m)
            mapper.learn(replace(answer, position=Position(0, "map", x_m, y_m, 0)))
        done, start = frames, time.perf_counter()
        mapper.belief.habitat(), cost(mapper.percent(query))
        taken = time.perf_counter() - start
        print(f"  {frames:,}: {taken * 1e3:.0f} ms, {taken / afresh:.1%} of that")


if __name__ == "__main__":
    geographe(Path(sys.argv[1]), [*sys.argv[2:], "test"][0])
    for wrong in (False, True):
        simulated(range(1000, 1010), wrong)
    update_cost()
