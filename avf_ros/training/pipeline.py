"""From a survey table to a model bundle."""

import hashlib
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from avf_ros.files.footprint import write_footprint
from avf_ros.files.outputs import check_new_bundle, staged_bundle
from avf_ros.files.rasters import Raster
from avf_ros.files.survey_rows import SurveyTable
from avf_ros.models.manifest import Manifest
from avf_ros.sensing.records import Progress, no_progress
from avf_ros.sensing.refusal import Refusal, blaming
from avf_ros.training import feasibility, rao, tuning
from avf_ros.training.baselines import depth_baseline
from avf_ros.training.checkpoints import Checkpoints
from avf_ros.training.course import Course
from avf_ros.training.examples import load_examples
from avf_ros.training.graphs import write_graphs
from avf_ros.training.half_precision import check_half
from avf_ros.training.labels import from_clusters, split_and_pair
from avf_ros.training.methods import add_heads
from avf_ros.training.network import INPUTS, Network
from avf_ros.training.novelty import add_novelty
from avf_ros.training.optimise import Run, choose_device
from avf_ros.training.queries import add_kinds
from avf_ros.training.settings import Settings

CHECKED_ROWS = 16  # of each sensor, compared between PyTorch and ONNX Runtime

_log = logging.getLogger(__name__)


def train(
    table: SurveyTable,
    raster: Raster | None,
    out: Path,
    settings: Settings,
    progress: Progress = no_progress,
    device: str = "auto",
) -> tuple[Manifest, Network]:
    """Train for the sensors that the table has, and write the bundle `out`.

    After an interruption, the same call carries on where it stopped.
    """
    check_new_bundle(out)
    with _resumable(out) as folder:
        return Training(table, raster, settings, progress, device, folder).finish(out)


@contextmanager
def _resumable(out: Path) -> Iterator[Path]:
    """A folder for checkpoints. It stays unless the training succeeds or would fail again."""
    out = out.resolve()
    folder = out.with_name(f".{out.name}.avf-resume")
    earlier = set(folder.glob("*"))
    try:
        yield folder
    except Refusal:
        if not earlier:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)


class Training:
    """Making one does the first stage: the encoders and the MixRBM. `finish` does the second."""

    def __init__(
        self,
        table: SurveyTable,
        raster: Raster | None,
        settings: Settings,
        progress: Progress = no_progress,
        device: str = "auto",
        checkpoints: Path | None = None,
    ) -> None:
        self._table, self._raster = table, raster
        chosen = choose_device(device)
        with blaming(table.path):
            paired, labels = split_and_pair(table, raster, settings)
            feasibility.check_table(paired, bool(raster), labels, settings)
        if added := sum(bool(r.audio) for r in paired.rows) - sum(
            bool(r.audio) for r in table.rows
        ):
            _log.info("Made %d pairs of a photo and a sound of its class", added)
        examples = load_examples(paired, raster, settings, progress)
        described = repr((settings, labels.classes, chosen.type, torch.__version__)).encode()
        rows = np.array([labels.of_row, labels.groups]).tobytes()
        key = hashlib.sha256(described + rows + examples.digest()).hexdigest()[:16]
        torch.manual_seed(settings.seed)
        run = Run(progress, Checkpoints(checkpoints, key), chosen)
        self._course = course = Course(examples, labels, settings, run)
        tuning.add_streams(course)
        with blaming(table.path):
            feasibility.check_coverage(examples, labels, settings)
            tuning.tune_streams(course)
            self._components = rao.add_mixrbm(course) if rao.seen_by_rao(examples.sensors) else 0
            if not labels.classes:
                course.labels = from_clusters(labels, rao.row_components(course), settings.seed)
                feasibility.check_coverage(examples, course.labels, settings)

    def finish(self, out: Path, settings: Settings | None = None) -> tuple[Manifest, Network]:
        """Write the bundle. To compare fusions on the same encoders, call it with each."""
        course = self._course.branch(settings or self._course.settings)
        torch.manual_seed(course.settings.seed)
        with blaming(self._table.path):
            validation = add_heads(course)
            add_novelty(course)
            add_kinds(course)
        if unchecked := [sensors for sensors, result in validation.items() if not result["rows"]]:
            _log.warning(
                "%s: no rows could be held out for %s, so those probabilities are not calibrated; "
                "label each class in two groups or more",
                self._table.path,
                ", ".join(unchecked),
            )
        with staged_bundle(out) as folder:
            published = course.settings.mixrbm.queries == "published"
            hashes = write_graphs(
                folder, course.network, _samples(course), published, course.run.progress
            )
            manifest = self._manifest(course, hashes, validation)
            manifest.write(folder)
            write_footprint(folder, self._table, self._raster)
        return manifest, course.network

    def _manifest(
        self, course: Course, hashes: dict[str, str], validation: dict[str, Any]
    ) -> Manifest:
        examples, labels = course.examples, course.labels
        by_depth, halves = None, check_half(course)
        if examples.ground:
            rows = course.labelled(("bathymetry",))
            by_depth = depth_baseline(examples.ground.patches.depth[rows], labels.of_row[rows])
        return Manifest(
            classes=labels.classes,
            class_shares=tuple((labels.counts / labels.counts.sum()).tolist()),
            image=examples.photos.spec if examples.photos else None,
            audio=examples.sounds.spec if examples.sounds else None,
            bathymetry=examples.ground.spec if examples.ground else None,
            components=self._components,
            graphs=hashes,
            note=course.settings.note,
            trained_on={
                "table": self._table.path.name,
                "rows": len(self._table.rows),
                "rows_by_class": dict(zip(labels.classes, labels.counts.tolist(), strict=True)),
                "rows_by_sensor": {s: int(examples.having([s]).sum()) for s in examples.sensors},
                "groups": len(np.unique(labels.groups)),
                "grouped_by": labels.grouped_by,
                "device": course.run.device.type,
                "validation": validation,
                "half_precision": halves,
                "depth_baseline": by_depth,
                "settings": course.settings.model_dump(exclude={"note"}),
            },
            half=tuple(name for name, found in halves.items() if found["passed"]),
        )


def _samples(course: Course) -> dict[str, torch.Tensor]:
    samples = {}
    for name, sensor in INPUTS.items():
        if sensor in course.examples.sensors:
            rows = np.flatnonzero(course.examples.having([sensor]))
            some = rows[np.linspace(0, len(rows) - 1, CHECKED_ROWS).astype(int)]
            (real,) = course.values([name], some)
            # A division by zero shows only where an input is flat.
            flat = torch.full_like(real[:1], real.median().item())
            samples[name] = torch.cat([real, flat])
    return samples
