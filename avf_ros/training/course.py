"""A network as it is built up on a survey: its values for each row, and the two ways to learn."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from avf_ros.sensing.records import Array
from avf_ros.training.examples import Examples
from avf_ros.training.folds import testable
from avf_ros.training.labels import Labels
from avf_ros.training.lesson import Classifier, Lesson
from avf_ros.training.mid_layers import turned
from avf_ros.training.network import INPUTS, Network, Sensors
from avf_ros.training.optimise import Run
from avf_ros.training.settings import Settings
from avf_ros.training.streams import Stream

BATCH = 32
WANTED_ROWS = 4000  # a small survey is seen in up to eight views, to reach this many
MAX_FITTED_ROWS = 20_000  # a classifier holds its inputs in memory for about this many
SCORES_RATE = 3e-3


def view_count(rows: int) -> int:
    return int(np.clip(WANTED_ROWS // rows, 1, 8))


class Course:
    """A row has several views: 0 is what the vehicle would see, and the others are augmented."""

    def __init__(self, examples: Examples, labels: Labels, settings: Settings, run: Run) -> None:
        self.examples, self.labels, self.settings, self.run = examples, labels, settings, run
        self.network = Network()
        self.streams: dict[str, Stream] = {}
        self.findings: dict[str, dict[str, Any]] = {}
        self._kept: dict[str, tuple[Tensor, Array]] = {}
        """[views, entries, width], and each row's entry."""
        self.tuned: set[str] = set()
        """The values that have learned from every labelled row but those held out."""

    def branch(self, settings: Settings) -> "Course":
        """One that goes on from here without changing this one."""
        branch = copy(self)
        branch.settings, branch.network = settings, self.network.copy()
        branch.findings, branch._kept = dict(self.findings), dict(self._kept)
        branch.tuned = set(self.tuned)
        return branch

    def values(self, names: Sequence[str], rows: Array, views: Array | int = 0) -> list[Tensor]:
        """These values of these rows, computed from the nearest that are kept."""
        views = np.broadcast_to(views, len(rows))
        known = {
            name: self._stored(name, rows, views).to(self._device())
            for name in self.network.upstream(names, self._kept)
            if name in self._kept or name in INPUTS
        }
        return [self.network.compute(name, known) for name in names]

    def _device(self) -> torch.device:
        return next(self.network.parameters(), torch.empty(0)).device

    def _stored(self, name: str, rows: Array, views: Array) -> Tensor:
        if name in self._kept:
            table, entries = self._kept[name]
            return table[views % len(table), entries[rows]]
        if (sensor := INPUTS[name]) in self.streams:
            media = self.examples.media(sensor)
            items = [media.items[index] for index in media.of_row[rows]]
            return self.streams[sensor].batch(items, augment=bool(views.any()))
        assert self.examples.ground
        stored = torch.from_numpy(getattr(self.examples.ground.patches, name)[rows])
        return turned(stored, torch.tensor(views)) if name == "relief" else stored

    @torch.no_grad()
    def gathered(self, names: Sequence[str], rows: Array, views: Array | int = 0) -> list[Tensor]:
        """`values` for any number of rows."""
        views = np.broadcast_to(views, len(rows))
        batches = [
            self.values(names, rows[first : first + 1024], views[first : first + 1024])
            for first in range(0, len(rows), 1024)
        ]
        return [torch.cat(parts) for parts in zip(*batches, strict=True)]

    def in_views(self, rows: Array) -> tuple[Array, Array]:
        """Indices into `rows`, and a view for each. Rows that share a file get different views."""
        passes, indices = np.indices((view_count(len(rows)), len(rows)))
        return indices.ravel(), (passes + rows).ravel()

    def keep(self, name: str, task: str, views: int | None = None) -> None:
        """Work out a costly value once for each distinct file, or pair of files."""
        sensors = self.network.sensors(name)
        rows = np.flatnonzero(self.examples.having(sensors))
        files = np.array([self.examples.media(sensor).of_row[rows] for sensor in sensors]).T
        _, first, inverse = np.unique(files, axis=0, return_index=True, return_inverse=True)
        entries = np.zeros(len(self.labels.of_row), int)
        entries[rows] = inverse.ravel()
        views, starts = views or view_count(len(first)), range(0, len(first), BATCH)

        @torch.no_grad()
        def encode(view: int) -> Tensor:
            batches = []
            for start in starts:
                batches.append(
                    self.values([name], rows[first[start : start + BATCH]], view)[0].cpu()
                )
                self.run.progress(task, view * len(starts) + len(batches), views * len(starts))
            return torch.cat(batches)

        with self.run.on_device(self.network):
            table = [self.run.remember(partial(encode, view)) for view in range(views)]
        self._kept[name] = (torch.stack(table), entries)

    def labelled(self, sensors: Sensors) -> Array:
        """The rows that have a label and these sensors."""
        return np.flatnonzero(self.examples.having(sensors) & (self.labels.of_row >= 0))

    def _balanced(self, sensors: Sensors) -> bool:
        """Scores from photos and sounds carry no prior of their own; the terrain's do."""
        return self.settings.oversample and "bathymetry" not in sensors

    def teach(
        self, task: str, name: str, rates: dict[str, float], steps: int, is_scores: bool = False
    ) -> None:
        """Tune the modules of the values in `rates` so that the value `name` tells the classes.

        Unless it is scores already, that is through a linear layer which is then dropped.
        """
        sensors = self.network.sensors(name)
        rows = self.labelled(sensors)
        labels, held_out = self.labels.of_row[rows], self.labels.folds.held_out[rows]
        rows = rows[~(held_out & np.isin(labels, labels[~held_out]))]
        labels = self.labels.of_row[rows]
        odds = torch.tensor(np.bincount(labels)[labels] ** -float(self._balanced(sensors)))
        last: nn.Module = nn.Identity()
        if not is_scores:
            width = self.gathered([name], rows[:2])[0].shape[1]
            last = nn.Linear(width, len(self.labels.classes))
            nn.init.zeros_(last.weight)
        modules = nn.ModuleList([*(self.network.owners[value] for value in rates), last])
        groups = [
            {"params": parameters, "lr": rate, "weight_decay": 0.05}
            for module, rate in zip(modules, [*rates.values(), SCORES_RATE], strict=True)
            if (parameters := [p for p in module.parameters() if p.requires_grad])
        ]

        def loss() -> Tensor:
            chosen = torch.multinomial(odds, BATCH, replacement=True).numpy()
            views = torch.randint(1, 2**20, (BATCH,)).numpy()
            scores = last(self.values([name], rows[chosen], views)[0])
            targets = torch.from_numpy(labels[chosen]).to(scores.device)
            return nn.functional.cross_entropy(scores, targets, label_smoothing=0.05)

        with self.run.on_device(nn.ModuleList([self.network, last])):
            self.run.descend(task, modules.train(), loss, steps, groups)
        modules.eval()
        self.tuned.update(rates)

    def lesson(self, *inputs: str) -> tuple[Lesson, Array]:
        """For a classifier of these values; and its rows."""
        sensors = self.network.sensors(*inputs)
        rows = self.labelled(sensors)
        rows = rows[self._fitted()[rows]]
        labels, folds = self.labels.of_row[rows], self.labels.folds.take(rows)
        can_test = testable(labels, folds.of_row)
        is_tuned = not self.tuned.isdisjoint(self.network.upstream(inputs))

        def varied() -> tuple[list[Tensor], Array]:
            indices, views = self.in_views(rows)
            return self.gathered(inputs, rows[indices], views), indices

        return Lesson(
            " + ".join(sensors),
            len(self.labels.classes),
            labels,
            folds.of_row,
            can_test,
            can_test & folds.held_out if is_tuned else can_test,
            self._balanced(sensors),
            lambda: self.gathered(inputs, rows),
            varied,
        ), rows

    def _fitted(self) -> Array:
        """Every row, or of a huge table an even share that keeps each class in each subset."""
        labels = self.labels.of_row
        share = MAX_FITTED_ROWS / np.count_nonzero(labels >= 0)
        fitted = np.random.default_rng(self.settings.seed).random(len(labels)) < share
        kinds = np.array([labels, *(self.examples.having([s]) for s in self.examples.sensors)]).T
        fitted[np.unique(kinds, axis=0, return_index=True)[1]] = True
        return fitted

    def classify(self, name: str, classifier: Classifier, *inputs: str) -> str:
        """Fit class scores. Later steps learn from each row's score when it was held out."""
        lesson, rows = self.lesson(*inputs)
        scores = torch.zeros(1, len(self.labels.of_row), lesson.classes)
        scores[0, rows] = classifier.fit(lesson, self.run.progress)
        self._kept[name] = (scores, np.arange(scores.shape[1]))
        if findings := classifier.findings():
            self.findings[lesson.title] = findings
        return self.network.add(name, classifier, *inputs)
