"""From a survey table to a model bundle."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from avf_ros.files.outputs import staged_bundle
from avf_ros.files.rasters import Raster
from avf_ros.files.survey_table import SurveyTable
from avf_ros.models.bundle import sensor_subsets
from avf_ros.models.manifest import Manifest
from avf_ros.sensing.records import Array, Progress, no_progress
from avf_ros.sensing.refusal import Refusal, blaming
from avf_ros.training import examples
from avf_ros.training.examples import MIN_ROWS_PER_CLASS, Media
from avf_ros.training.folds import Folds, make_folds
from avf_ros.training.fusion import ScoreSum, score_sources
from avf_ros.training.graphs import Networks, write_graphs
from avf_ros.training.rao import RaoModel
from avf_ros.training.settings import Settings
from avf_ros.training.streams import AudioStream, ImageStream, Stream

CHECKED_ROWS = 16  # of each sensor, compared between PyTorch and ONNX Runtime

_log = logging.getLogger(__name__)


def train(
    table: SurveyTable,
    raster: Raster | None,
    out: Path,
    settings: Settings,
    progress: Progress = no_progress,
) -> tuple[Manifest, Networks]:
    """Train for the sensors that the table has, and write the bundle `out`."""
    with staged_bundle(out) as folder:
        torch.manual_seed(settings.seed)
        training = _Training(table, raster, settings, progress)
        with blaming(table.path):
            networks, validation = training.run()
        hashes = write_graphs(folder, networks, training.samples(), progress)
        manifest = training.manifest(networks, hashes, validation)
        manifest.write(folder)
    return manifest, networks


class _Training:
    def __init__(
        self, table: SurveyTable, raster: Raster | None, settings: Settings, progress: Progress
    ) -> None:
        self.table, self.settings, self.progress = table, settings, progress
        self.classes, self.labels = examples.read_labels(table)
        rng = np.random.default_rng(settings.seed)
        self.ground = examples.load_ground(table, raster, rng) if raster else None
        self.groups = examples.row_groups(table, self.ground)
        self.photos = examples.load_photos(table, settings.image, progress)
        self.sounds = examples.load_sounds(table, settings.audio, progress)
        self.rows_of = {}
        """For each sensor that is trained, which rows have it."""
        for sensor, media in (("image", self.photos), ("audio", self.sounds)):
            if media:
                self.rows_of[sensor] = media.of_row >= 0
        if self.ground:
            self.rows_of["bathymetry"] = self.ground.patches.usable
        self.image = ImageStream(settings.image) if self.photos else None
        self.audio = AudioStream(settings.audio, self.sounds) if self.sounds else None

    def run(self) -> tuple[Networks, dict[str, Any]]:
        """The networks, and how each subset of sensors did on held-out rows."""
        rao = None
        if not self.rows_of:
            raise Refusal("nothing to learn from; add an image or audio column, or --bathymetry")
        if not self.classes:
            rao = self._cluster()
        self._check_coverage()
        folds = make_folds(self.labels, self.groups, self.settings.seed)
        if not folds.unseen_by_streams:
            _log.warning(
                "%s: no group can be held out without losing a class, so the probabilities are "
                "not calibrated; label each class in two groups or more",
                self.table.path,
            )
        scores = {}
        if self.image and self.photos:
            # Tuning the encoder would change the features that the clusters were found in.
            scores["image_scores"] = self._tune("image", self.image, self.photos, folds, bool(rao))
        if self.audio and self.sounds:
            scores["audio_scores"] = self._tune("audio", self.audio, self.sounds, folds, False)
        if self.ground:
            rao = rao or self._mixrbm(self.ground)
            scores.update(rao.fit_classes(self.labels, len(self.classes), folds, self.progress))
        heads, validation = {}, {}
        for sensors in sensor_subsets(list(self.rows_of)):
            sources = [scores[name] for name in score_sources(sensors)]
            heads[sensors] = ScoreSum(len(sources), len(self.classes))
            validation[" + ".join(sensors)] = heads[sensors].fit(sources, torch.tensor(self.labels))
        return Networks(self.image, self.audio, rao, heads), validation

    def _mixrbm(self, ground: examples.Ground) -> RaoModel:
        camera = (self.image, self.photos) if self.image and self.photos else None
        return RaoModel(ground, camera, self.settings.mixrbm, self.progress)

    def _cluster(self) -> RaoModel:
        """With no labels at all, the MixRBM's components are the classes."""
        if not self.ground:
            raise Refusal("no row has a label; add a label column, or --bathymetry to cluster it")
        rao = self._mixrbm(self.ground)
        components = rao.clusters(len(self.labels))
        kept = np.flatnonzero(np.bincount(components[components >= 0]) >= MIN_ROWS_PER_CLASS)
        if len(kept) < 2:
            raise Refusal("its rows are too few or too alike to cluster; add rows, or labels")
        self.classes = tuple(f"cluster_{number:02}" for number in range(len(kept)))
        self.labels = np.where(np.isin(components, kept), np.searchsorted(kept, components), -1)
        return rao

    def _check_coverage(self) -> None:
        """A sensor that never met a class would answer with another one, and confidently."""
        needed = dict(self.rows_of)
        if self.photos and self.ground:
            needed["both image and bathymetry"] = needed["image"] & needed["bathymetry"]
        for sensor, rows in needed.items():
            if unmet := sorted(set(range(len(self.classes))) - set(self.labels[rows])):
                raise Refusal(
                    f"no row of the class {self.classes[unmet[0]]!r} has {sensor}; "
                    "add some, or leave that sensor out"
                )

    def _tune(
        self, sensor: str, stream: Stream, media: Media[Any], folds: Folds, frozen: bool
    ) -> Tensor:
        """Returns the held-out rows' scores, and NaN for the others."""

        def items(rows: Array) -> list[Array]:
            return [media.items[index] for index in media.of_row[rows]]

        usable = self.rows_of[sensor] & (self.labels >= 0)
        held_out = usable & np.isin(folds.of_row, folds.unseen_by_streams)
        held_out &= np.isin(self.labels, self.labels[usable & ~held_out])
        taught = usable & ~held_out
        task = f"Fine-tuning the {sensor} stream"
        stream.fine_tune(task, items(taught), self.labels[taught], frozen, self.progress)
        scores = torch.full((len(self.labels), len(self.classes)), torch.nan)
        if held_out.any():
            scores[torch.from_numpy(held_out)] = stream.fc8(stream.encode(items(held_out))).detach()
        return scores

    def samples(self) -> dict[str, Tensor]:
        def some(count: int) -> Array:
            return np.linspace(0, count - 1, CHECKED_ROWS).astype(int)

        samples = {}
        for name, stream, media in (
            ("pixels", self.image, self.photos),
            ("spectrogram", self.audio, self.sounds),
        ):
            if stream and media:
                items = [media.items[index] for index in some(len(media.items))]
                samples[name] = stream.batch(items, augment=False)
        if self.ground:
            relief, depth, usable = self.ground.patches
            rows = np.flatnonzero(usable)[some(usable.sum())]
            samples.update(relief=torch.tensor(relief[rows]), depth=torch.tensor(depth[rows]))
        return samples

    def manifest(
        self, networks: Networks, hashes: dict[str, str], validation: dict[str, Any]
    ) -> Manifest:
        counts = np.bincount(self.labels[self.labels >= 0])
        return Manifest(
            classes=self.classes,
            class_shares=tuple((counts / counts.sum()).tolist()),
            image=self.photos.spec if self.photos else None,
            audio=self.sounds.spec if self.sounds else None,
            bathymetry=self.ground.spec if self.ground else None,
            graphs=hashes,
            note=self.settings.note,
            trained_on={
                "table": self.table.path.name,
                "rows": len(self.labels),
                "rows_by_class": dict(zip(self.classes, counts.tolist(), strict=True)),
                "rows_by_sensor": {name: int(rows.sum()) for name, rows in self.rows_of.items()},
                "groups": len(np.unique(self.groups)),
                "components": networks.rao.mixture.components if networks.rao else 0,
                "validation": validation,
                "settings": self.settings.model_dump(exclude={"note"}),
            },
        )
