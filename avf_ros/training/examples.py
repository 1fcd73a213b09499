"""A survey table as arrays, prepared by the same functions as on the vehicle."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import Raster
from avf_ros.files.sounds import rate_and_duration, read_spectrogram
from avf_ros.files.survey_positions import row_patches
from avf_ros.files.survey_rows import SurveyTable
from avf_ros.files.survey_table import check_files
from avf_ros.sensing.depths import DEEPEST_M
from avf_ros.sensing.images import ImageSpec, is_blank, prepare_image, with_limits
from avf_ros.sensing.records import SENSORS, Array, Progress
from avf_ros.sensing.refusal import Refusal, blaming
from avf_ros.sensing.spectrogram import SpectrogramSpec, is_dead
from avf_ros.sensing.terrain import Patches, Terrain, TerrainSpec
from avf_ros.training.settings import AudioSettings, ImageSettings, Settings
from avf_ros.training.shelf import Shelf

CLIP_LENGTHS = 3  # of a long recording, training crops from this many lengths
UNLABELLED_PATCHES = 20_000

Spec = TypeVar("Spec", ImageSpec, SpectrogramSpec)
Item = TypeVar("Item")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Media(Generic[Spec]):
    """Each distinct file once. `of_row` indexes `items`, and is -1 where a row has none."""

    spec: Spec
    items: Sequence[Array]
    of_row: Array


@dataclass(frozen=True)
class Ground:
    spec: TerrainSpec
    patches: Patches
    """One for each row."""
    unlabelled: Array
    """The relief of patches from all over the raster."""


@dataclass(frozen=True)
class Examples:
    photos: Media[ImageSpec] | None
    sounds: Media[SpectrogramSpec] | None
    ground: Ground | None

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(sensor for sensor in SENSORS if sensor in self._rows_by_sensor())

    def having(self, sensors: Sequence[str]) -> Array:
        """Whether each row has all of these."""
        rows = self._rows_by_sensor()
        return np.logical_and.reduce([rows[sensor] for sensor in sensors])

    def media(self, sensor: str) -> Media[Any]:
        media = self.photos if sensor == "image" else self.sounds
        assert media
        return media

    def _rows_by_sensor(self) -> dict[str, Array]:
        rows = {"bathymetry": self.ground.patches.usable} if self.ground else {}
        for sensor, media in (("image", self.photos), ("audio", self.sounds)):
            if media:
                rows[sensor] = media.of_row >= 0
        return rows

    def digest(self) -> bytes:
        """Differs whenever a training would see anything different."""
        arrays = [*self.ground.patches, self.ground.unlabelled] if self.ground else []
        media = [chain([each.of_row], each.items) for each in (self.photos, self.sounds) if each]
        digest = hashlib.sha256()
        for array in chain(arrays, *media):
            digest.update(array.tobytes())
        return digest.digest()


def load_examples(
    table: SurveyTable, raster: Raster | None, settings: Settings, progress: Progress
) -> Examples:
    check_files(table, ("image", "audio"))
    ground = load_ground(table, raster, np.random.default_rng(settings.seed)) if raster else None
    sounds = load_sounds(table, settings.audio, progress)
    return Examples(load_photos(table, settings.image, progress), sounds, ground)


def load_photos(
    table: SurveyTable, settings: ImageSettings, progress: Progress
) -> Media[ImageSpec] | None:
    spec = ImageSpec(settings.size_px, settings.encoder)
    if not any(row.image for row in table.rows):
        return None

    def load(path: Path) -> Array:
        return prepare_image(read_photo(path), spec)

    photos = _media(table, "image", spec, load, is_blank, progress)
    return replace(photos, spec=with_limits(spec, photos.items))


def load_sounds(
    table: SurveyTable, settings: AudioSettings, progress: Progress
) -> Media[SpectrogramSpec] | None:
    formats = _each_file(table, "audio", rate_and_duration, progress)
    if not formats:
        return None
    rates_hz, durations_s = zip(*formats.values(), strict=True)
    # Just below Nyquist, a recording shows its recorder's filter more than the sea.
    high_hz = settings.high_hz or 0.45 * float(np.median(rates_hz))
    if high_hz > max(rates_hz) / 2:
        raise Refusal(
            f"{table.path}: no recording holds sound up to {high_hz:g} Hz; "
            f"set audio.high_hz to {max(rates_hz) // 2} or less"
        )
    length_s = settings.length_s or float(np.clip(np.median(durations_s), 0.5, 4))
    window_s, windows_per_column = settings.window_s, 1
    if settings.window_samples:
        hop_s = settings.window_samples / 2 / float(np.median(rates_hz))
        windows_per_column = max(1, round(length_s / settings.columns / hop_s))
        window_s = (windows_per_column + 1) * hop_s
    spec = SpectrogramSpec(
        settings.low_hz,
        high_hz,
        window_s,
        length_s,
        settings.bands,
        settings.columns,
        int(min(*rates_hz, 2 * high_hz)),
        settings.scale,
        windows_per_column,
        settings.quiet_share,
    )

    def load(path: Path) -> Array:
        return read_spectrogram(path, spec, CLIP_LENGTHS)

    return _media(table, "audio", spec, load, is_dead, progress)


def _each_file(
    table: SurveyTable, column: str, load: Callable[[Path], Item], progress: Progress
) -> dict[Path, Item]:
    loaded: dict[Path, Item] = {}
    for done, row in enumerate(table.rows, start=1):
        if (path := getattr(row, column)) and path not in loaded:
            with blaming(table.place_of(row)):
                loaded[path] = load(path)
        if loaded:
            progress(f"Reading {column} files", done, len(table.rows))
    return loaded


def _media(
    table: SurveyTable,
    column: str,
    spec: Spec,
    load: Callable[[Path], Array],
    is_empty: Callable[[Array], bool],
    progress: Progress,
) -> Media[Spec]:
    """Blank photos and constant or clipped sound are left out, as they are on the vehicle."""
    shelf = Shelf()

    def keep(path: Path) -> int:
        return -1 if is_empty(item := load(path)) else shelf.add(item)

    index = _each_file(table, column, keep, progress)
    if not shelf:
        raise Refusal(f"{table.path}: every {column} file is blank; check them, or drop the column")
    if empty := [path for path, number in index.items() if number < 0]:
        _log.warning(
            "%s: %d blank files are left out, such as %s", table.path, len(empty), min(empty)
        )
    return Media(spec, shelf, np.array([index.get(getattr(row, column), -1) for row in table.rows]))


def load_ground(table: SurveyTable, raster: Raster, rng: np.random.Generator) -> Ground:
    resolution_m = raster.depth.resolution_m
    any_depth = TerrainSpec(resolution_m, 0, DEEPEST_M)
    patches = row_patches(table, raster, any_depth)
    depths = patches.depth[patches.usable]
    spec = TerrainSpec(resolution_m, float(depths.min()), float(depths.max()))
    cells = rng.choice(np.flatnonzero(np.isfinite(raster.depth.values)), UNLABELLED_PATCHES)
    anywhere = Terrain(raster.depth, spec).patches(*np.divmod(cells, raster.depth.columns))
    return Ground(spec, patches, anywhere.relief[anywhere.usable])
