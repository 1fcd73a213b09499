"""The classifier's answers for the rows of a survey table."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from avf_ros.autonomy.evidence import (
    Evidence,
    audio_evidence,
    image_evidence,
    terrain_evidence,
    usable,
    weigh,
)
from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import Raster
from avf_ros.files.sounds import read_spectrogram
from avf_ros.files.survey_positions import row_patches
from avf_ros.files.survey_rows import SurveyTable
from avf_ros.files.survey_table import check_files
from avf_ros.models.bundle import Bundle, Values
from avf_ros.sensing.images import prepare_image
from avf_ros.sensing.records import Observation, Progress, no_progress
from avf_ros.sensing.refusal import Refusal, blaming
from avf_ros.sensing.spectrogram import middle_window
from avf_ros.sensing.threads import in_threads


def predict(
    bundle: Bundle,
    table: SurveyTable,
    raster: Raster | None = None,
    sensors: Sequence[str] | None = None,
    progress: Progress = no_progress,
) -> list[Observation]:
    """One answer for each row, from those of `sensors` that it has; by default, from all."""
    return [
        weigh(bundle, evidence)
        for evidence in row_evidence(bundle, table, raster, sensors, progress)
    ]


def row_evidence(
    bundle: Bundle,
    table: SurveyTable,
    raster: Raster | None,
    sensors: Sequence[str] | None,
    progress: Progress,
) -> Iterator[dict[str, Values]]:
    """For each row in turn, what each of its usable sensors adds."""
    manifest = bundle.manifest
    sensors = _chosen_sensors(bundle, table, raster, sensors)
    check_files(table, (sensor for sensor in sensors if sensor != "bathymetry"))
    patches = None
    if raster and manifest.bathymetry and "bathymetry" in sensors:
        patches = row_patches(table, raster, manifest.bathymetry)

    @lru_cache(maxsize=256)
    def see(path: Path) -> Evidence:
        assert manifest.image
        return image_evidence(bundle, prepare_image(read_photo(path), manifest.image))

    @lru_cache(maxsize=256)
    def hear(path: Path) -> Evidence:
        spec = manifest.audio
        assert spec
        return audio_evidence(bundle, middle_window(read_spectrogram(path, spec, 1), spec))

    def gather(number: int) -> dict[str, Values]:
        row = table.rows[number]
        with blaming(table.place_of(row)):
            evidence = {
                "image": see(row.image) if row.image and "image" in sensors else "",
                "audio": hear(row.audio) if row.audio and "audio" in sensors else "",
                "bathymetry": terrain_evidence(patches, number) if patches else "",
            }
        return usable(evidence)

    for done, evidence in enumerate(in_threads(gather, range(len(table.rows))), start=1):
        yield evidence
        progress("Classifying rows", done, len(table.rows))


def _chosen_sensors(
    bundle: Bundle, table: SurveyTable, raster: Raster | None, asked: Sequence[str] | None
) -> Sequence[str]:
    trained = bundle.manifest.sensors
    present = {
        "image": any(row.image for row in table.rows),
        "audio": any(row.audio for row in table.rows),
        "bathymetry": raster is not None,
    }
    chosen = asked or [sensor for sensor in trained if present[sensor]] or trained
    for sensor in chosen:
        if sensor not in trained:
            raise Refusal(
                f"{bundle.folder}: the model has no sensor {sensor!r}; "
                f"choose from {', '.join(trained)}"
            )
        if not present[sensor]:
            cure = "--bathymetry" if sensor == "bathymetry" else f"the column {sensor}"
            raise Refusal(f"{table.path}: no row has {sensor}; add {cure}")
    return chosen
