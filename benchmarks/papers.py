"""Usage: python -m benchmarks.papers [rao] [kernels] [scratch] [tuning] [defaults].

The papers' tables on other data, as Markdown. Each cell is "here (published)".
"""

import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from avf_ros.models.bundle import Bundle
from avf_ros.offline.evaluate import evaluate
from avf_ros.training.methods import METHODS
from avf_ros.training.pipeline import Training
from avf_ros.training.settings import read_settings
from benchmarks.sites import read_site

RAO_SENSORS = ("image + bathymetry", "bathymetry", "image")
RAO = {
    "Mid layer": ("midlayer", None, (82.24, 67.62, 79.98), (0.9630, 0.9103, 0.9614)),
    "Autoencoder": ("dae", None, (87.23, 79.05, 81.42), (0.9785, 0.9520, 0.9647)),
    "MixRBM, hidden units": ("mixrbm", "hidden", (87.89, 79.24, 81.30), (0.9833, 0.9540, 0.9641)),
    "MixRBM, responsibilities": ("mixrbm", "responsibilities", (78.09, 59.09, 72.96), None),
    "MixRBM, component": ("mixrbm", "component", (77.66, 54.56, 70.42), None),
}
BOLD_SENSORS = ("image", "audio", "image + audio")
KERNELS = {
    "linear": (35.16, 58.10, 74.74),
    "rbf": (35.27, 58.57, 75.74),
    "poly": (35.14, 58.12, 74.76),
    "sigmoid": (36.10, 59.01, 74.85),
    "laplacian": (36.10, 59.01, 74.67),
    "chi2": (34.44, 58.25, 73.67),
    "additive_chi2": (33.40, 57.23, 73.65),
}
SOLVERS = {"average": 74.09, "spg": 73.24}
NORMS = {1: 77.61, 1.2: 78.09, 1.5: 78.13, 2: 78.01, 4: 78.09, 8: 78.15, 16: 78.11}
FROM_SCRATCH = {"early": 50.0, "middle": 49.9, "sum": 53.8}
ALONE_FROM_SCRATCH = {"image": 16.2, "audio": 46.4}
ONE_STAGE = 65.0
TWO_STAGES = {"sum": 78.9, "product": 75.0, "concat": 75.4, "average": 70.0, "bilinear": 72.5}

Scores = dict[str, dict[str, Any]]


class Study:
    """One first stage, and any number of second stages on it."""

    def __init__(self, site: str = "photo_and_sound", **first: Any) -> None:
        self._site, self._first = read_site(site), first
        self._training = Training(self._site.train, self._site.raster, read_settings(None, first))

    def scores(self, **second: Any) -> Scores:
        with TemporaryDirectory() as scratch:
            model = Path(scratch, "model")
            self._training.finish(model, read_settings(None, {**self._first, **second}))
            return evaluate(Bundle(model), self._site.test, self._site.raster)["sensors"]


default_study = cache(Study)


def percent(scores: Scores, published: float | None = None, sensors: str = "image + audio") -> str:
    here = f"{100 * scores[sensors]['accuracy']['value']:.1f}"
    return f"{here} ({published:.1f})" if published else here


def percents(scores: Scores, published: Sequence[float], columns: Sequence[str]) -> list[str]:
    return [percent(scores, *pair) for pair in zip(published, columns, strict=True)]


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def rao() -> None:
    study, first, second = Study("geographe", **{"image.encoder": "scspm"}), [], []
    for name, (fusion, readout, accuracies, aurocs) in RAO.items():
        scores = study.scores(fusion=fusion, **{"mixrbm.readout": readout})
        first.append([name, *percents(scores, accuracies, RAO_SENSORS)])
        if aurocs:
            pairs = zip(RAO_SENSORS, aurocs, strict=True)
            second.append(
                [name, *(f"{scores[s]['auroc']['value']:.3f} ({p:.3f})" for s, p in pairs)]
            )
    show("Rao, Table I: accuracy, %", ["Features", *RAO_SENSORS], first)
    show("Rao, Table II: AUROC", ["Features", *RAO_SENSORS], second)


def kernels() -> None:
    study = default_study()
    single = {name: study.scores(fusion="svm", **{"kernel.name": name}) for name in KERNELS}
    rows = [[name, *percents(single[name], KERNELS[name], BOLD_SENSORS)] for name in KERNELS]
    show("Bold, Table 3.1: accuracy, %", ["Kernel", *BOLD_SENSORS], rows)
    rows = [["SVM, rbf", percent(single["rbf"], KERNELS["rbf"][2])]]
    for label, setting, choices in (("{}", "solver", SOLVERS), ("lp, p = {}", "p", NORMS)):
        for choice, published in choices.items():
            scores = study.scores(fusion="mkl", **{f"kernel.{setting}": choice})
            rows.append([label.format(choice), percent(scores, published)])
    show("Bold, Table 3.2: accuracy, %", ["Method", "image + audio"], rows)


def scratch() -> None:
    found = {name: Study(tuning="scratch", fusion=name).scores() for name in FROM_SCRATCH}
    # Only under early fusion do the streams learn alone.
    rows = [[s, percent(found["early"], value, s)] for s, value in ALONE_FROM_SCRATCH.items()]
    rows += [[name, percent(found[name], value)] for name, value in FROM_SCRATCH.items()]
    show("Bold, Table 4.1: from scratch", ["Model", "Accuracy, %"], rows)


def tuning() -> None:
    rows = [["One stage, sum", percent(Study(tuning="one-stage").scores(), ONE_STAGE)]]
    study = Study(tuning="two-stage")
    for name, published in TWO_STAGES.items():
        rows.append([f"Two stages, {name}", percent(study.scores(fusion=name), published)])
    show("Bold, Table 4.2: fine-tuned", ["Model", "Accuracy, %"], rows)


def defaults() -> None:
    rows = ([name, percent(default_study().scores(fusion=name))] for name in METHODS)
    show("Every fusion, with the default settings", ["Fusion", "Accuracy, %"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rao, kernels, scratch, tuning, defaults)}
    for part in [parts[name] for name in sys.argv[1:] or parts]:
        part()
