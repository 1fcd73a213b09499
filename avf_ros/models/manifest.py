"""manifest.json: what a bundle holds, how its inputs are prepared, and what it was trained on."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from dataclasses import fields as dataclass_fields
from itertools import combinations
from pathlib import Path
from typing import Any

from avf_ros.sensing.images import ImageSpec
from avf_ros.sensing.records import SENSORS
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.spectrogram import SpectrogramSpec
from avf_ros.sensing.terrain import TerrainSpec

FORMAT_VERSION = 1
FILE_NAME = "manifest.json"
MAX_CLASSES = 100  # a class index must fit an OccupancyGrid cell

_LARGEST = {"components": 127, "length_s": 60, "surroundings_stride": 20, "windows_per_column": 1e4}
_SPECS = {"image": ImageSpec, "audio": SpectrogramSpec, "bathymetry": TerrainSpec}


def sensor_subsets(sensors: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for count in range(1, len(sensors) + 1):
        yield from combinations(sensors, count)


def cluster_name(component: int) -> str:
    return f"cluster_{component:02}"


@dataclass(frozen=True)
class Manifest:
    classes: tuple[str, ...]
    class_shares: tuple[float, ...]
    """Of the training rows: the best guess when no sensor is usable."""
    image: ImageSpec | None
    audio: SpectrogramSpec | None
    bathymetry: TerrainSpec | None
    components: int
    """Of the MixRBM; 0 if there is none."""
    graphs: dict[str, str]
    """The SHA-256 of each NAME.onnx."""
    note: str
    """A caution for whoever uses the model, shown wherever it is loaded."""
    trained_on: dict[str, Any]
    half: tuple[str, ...] = ()
    """The graphs that were found to keep their answers in 16-bit arithmetic."""

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(sensor for sensor in SENSORS if getattr(self, sensor) is not None)

    def write(self, folder: Path) -> None:
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        (folder / FILE_NAME).write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    path = folder / FILE_NAME
    if not path.is_file():
        raise Refusal(f"{folder}: no {FILE_NAME} here; give the folder that `avf train` wrote")
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields.pop("format_version")) <= FORMAT_VERSION:
            return _parse(fields)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise Refusal(f"{path}: damaged ({error!r}); copy the bundle again") from error
    raise Refusal(f"{path}: format {version} is newer than {FORMAT_VERSION}; upgrade avf_ros")


def _parse(fields: dict[str, Any]) -> Manifest:
    for sensor, spec in _SPECS.items():
        if fields[sensor] is not None:
            fields[sensor] = spec(**fields[sensor])
            _check_values(fields[sensor])
    for name in ("classes", "class_shares", "half"):
        fields[name] = tuple(fields.get(name, ()))
    _check_values(manifest := Manifest(**fields))
    if not all(name.isidentifier() for name in manifest.graphs):
        raise ValueError("a graph is named outside the bundle's folder")
    classes = {name for name in manifest.classes if isinstance(name, str)}
    if not len(classes) == len(manifest.classes) == len(manifest.class_shares) <= MAX_CLASSES:
        raise ValueError("its classes are not distinct names, each with a share")
    if not abs(sum(manifest.class_shares) - 1) < 1e-3:
        raise ValueError("its classes' shares do not sum to 1")
    if set(manifest.graphs) != {"_".join(some) for some in sensor_subsets(manifest.sensors)}:
        raise ValueError("its graphs are not those of its sensors")
    return manifest


def _check_values(section: Any) -> None:
    """Of its plain numbers and texts."""
    kinds: dict[Any, Any] = {int: int, float: (int, float), str: str}
    for each in dataclass_fields(section):
        value, kind = getattr(section, each.name), kinds.get(each.type, object)
        is_number = each.type in (int, float)
        if not isinstance(value, kind) or (
            is_number and not 0 <= value <= _LARGEST.get(each.name, 1e6)
        ):
            raise ValueError(f"{each.name} is {value!r}")
