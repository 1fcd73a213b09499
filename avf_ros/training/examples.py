"""A survey table as arrays, prepared by the same functions as on the vehicle."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Generic, TypeVar

import numpy as np

from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import Raster
from avf_ros.files.sounds import rate_and_duration, read_sound
from avf_ros.files.survey_positions import row_patches, row_positions
from avf_ros.files.survey_table import SurveyTable
from avf_ros.models.manifest import MAX_CLASSES
from avf_ros.sensing.images import ImageSpec, is_blank, prepare_image
from avf_ros.sensing.records import Array, Progress
from avf_ros.sensing.refusal import Refusal, blaming
from avf_ros.sensing.spectrogram import SpectrogramSpec, clip_spectrogram, is_dead
from avf_ros.sensing.terrain import DEEPEST_M, PATCH_CELLS, Patches, Terrain, TerrainSpec
from avf_ros.training.settings import AudioSettings, ImageSettings

MIN_ROWS_PER_CLASS = 5
CLIP_LENGTHS = 3  # of a long recording, training crops from this many lengths in the middle
UNLABELLED_PATCHES = 20_000
BLOCK_PATCHES = 4  # the side of a validation block, where rows have no group

Spec = TypeVar("Spec", ImageSpec, SpectrogramSpec)
Item = TypeVar("Item")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Media(Generic[Spec]):
    """Each distinct file once. `of_row` indexes `items`, and is -1 where a row has none."""

    spec: Spec
    items: list[Array]
    of_row: Array


@dataclass(frozen=True)
class Ground:
    spec: TerrainSpec
    patches: Patches
    """One for each row."""
    unlabelled: Array
    """The relief of patches from all over the raster."""
    blocks: list[str]
    """The square of seabed that each row lies in; empty for a row with no position."""


def read_labels(table: SurveyTable) -> tuple[tuple[str, ...], Array]:
    """The classes in order, and each row's index into them or -1."""
    counts = Counter(row.label for row in table.rows if row.label)
    with blaming(table.path):
        if len(counts) == 1 or len(counts) > MAX_CLASSES:
            raise Refusal(f"its labels name {len(counts)} classes; use 2 to {MAX_CLASSES}, or none")
        for name, count in counts.items():
            if count < MIN_ROWS_PER_CLASS:
                raise Refusal(
                    f"the class {name!r} has only {count} of the {MIN_ROWS_PER_CLASS} rows needed; "
                    "check its spelling, merge it with another, or label more"
                )
    index = {name: number for number, name in enumerate(sorted(counts))}
    return tuple(index), np.array([index.get(row.label, -1) for row in table.rows])


def row_groups(table: SurveyTable, ground: Ground | None) -> Array:
    """A number for each row's group; failing that its square of seabed, then its file."""
    blocks = ground.blocks if ground else [""] * len(table.rows)
    names = [
        row.group or block or str(row.audio or row.image)
        for row, block in zip(table.rows, blocks, strict=True)
    ]
    return np.unique(names, return_inverse=True)[1]


def load_photos(
    table: SurveyTable, settings: ImageSettings, progress: Progress
) -> Media[ImageSpec] | None:
    spec = ImageSpec(settings.size_px, settings.encoder)
    count = len({row.image for row in table.rows} - {None})
    if not count:
        return None
    # On disk, so that the operating system decides how many photos stay in memory.
    with TemporaryFile() as file:
        store = np.memmap(file, np.uint8, "w+", shape=(count, spec.size_px, spec.size_px, 3))
    slots = iter(store)

    def load(path: Path) -> Array:
        slot = next(slots)
        slot[:] = prepare_image(read_photo(path), spec)
        return np.asarray(slot)

    return _media(table, "image", spec, _each_file(table, "image", load, progress), is_blank)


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
    spec = SpectrogramSpec(
        settings.low_hz,
        high_hz,
        settings.window_s,
        settings.length_s or float(np.clip(np.median(durations_s), 0.5, 4)),
        settings.bands,
        settings.columns,
        min_rate_hz=int(min(*rates_hz, 2 * high_hz)),
    )

    def load(path: Path) -> Array:
        return clip_spectrogram(read_sound(path, CLIP_LENGTHS * spec.length_s), spec)

    return _media(table, "audio", spec, _each_file(table, "audio", load, progress), is_dead)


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
    loaded: dict[Path, Array],
    is_empty: Callable[[Array], bool],
) -> Media[Spec]:
    """Blank photos and constant sound are left out, as they are on the vehicle."""
    empty = {path for path, item in loaded.items() if is_empty(item)}
    if len(empty) == len(loaded):
        raise Refusal(f"{table.path}: every {column} file is blank; check them, or drop the column")
    if empty:
        _log.warning(
            "%s: %d blank files are left out, such as %s", table.path, len(empty), min(empty)
        )
    index = {path: n for n, path in enumerate(path for path in loaded if path not in empty)}
    of_row = np.array([index.get(getattr(row, column), -1) for row in table.rows])
    return Media(spec, [loaded[path] for path in index], of_row)


def load_ground(table: SurveyTable, raster: Raster, rng: np.random.Generator) -> Ground:
    resolution_m = raster.depth.resolution_m
    any_depth = TerrainSpec(resolution_m, 0, DEEPEST_M)
    patches = row_patches(table, raster, any_depth)
    depths = patches.depth[patches.usable]
    spec = TerrainSpec(resolution_m, float(depths.min()), float(depths.max()))
    cells = rng.choice(np.flatnonzero(np.isfinite(raster.depth.values)), UNLABELLED_PATCHES)
    anywhere = Terrain(raster.depth, spec).patches(*np.divmod(cells, raster.depth.columns))
    corners = np.floor(
        np.array(row_positions(table, raster)).T / (BLOCK_PATCHES * PATCH_CELLS * resolution_m)
    )
    blocks = [f"block {x} {y}" if np.isfinite(x + y) else "" for x, y in corners]
    return Ground(spec, patches, anywhere.relief[anywhere.usable], blocks)
