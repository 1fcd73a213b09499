"""The seabed's band of a GeoTIFF, BAG, ESRI ASCII, NetCDF or XYZ file, as it is stored."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from pyproj import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioError, RasterioIOError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from avf_ros.files.xyz import XYZ_SUFFIXES, read_xyz
from avf_ros.sensing.depths import choose_layer
from avf_ros.sensing.georeference import DEGREES, parse_crs
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

# Other drivers, such as VRT, would follow a file's links to other files and to the network.
_DRIVERS = ["GTiff", "BAG", "AAIGrid", "netCDF"]
_UNITS = {
    "m": r"m|met(er|re)s?",
    "dm": r"dm|decimet(er|re)s?",
    "cm": r"cm|centimet(er|re)s?",
    "mm": r"mm|millimet(er|re)s?",
    "ft": r"(us.?)?(survey.?)?(ft|foot|feet)(.?us)?",
    "fathom": r"fathoms?",
}
_UNREADABLE = "not a whole GeoTIFF, BAG, ESRI ASCII, NetCDF or XYZ grid; export it as one"


class Stored(NamedTuple):
    shape: tuple[int, int]
    read: Callable[[Window], Array]
    """New float32 values, with NaN for the tagged nodata."""
    transform: rasterio.Affine
    crs: CRS | None
    unit: str = ""
    """A key of METRES_PER_UNIT, if the file names one."""
    sign: int = 0
    """-1 or 1 if the file says which way is positive."""


@contextmanager
def open_stored(path: Path, layer: str) -> Iterator[Stored]:
    if not path.is_file():
        raise Refusal("no such file; check the path")
    with path.open("rb") as file:
        start = file.read(16).lower()
    if start.startswith(b"#rosbag"):
        raise Refusal("a ROS recording, not a sonar grid; `avf extract` writes its bathymetry")
    if path.suffix.lower() in XYZ_SUFFIXES and b"ncols" not in start:
        sidecar = path.with_suffix(".prj")
        crs = parse_crs(sidecar.read_text(encoding="utf-8-sig")) if sidecar.is_file() else None
        values, transform = read_xyz(path)
        yield Stored(values.shape, lambda part: values[part.toslices()].copy(), transform, crs)
        return
    with ExitStack() as stack:
        with _reading(), warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            name = str(path.resolve())
            source = stack.enter_context(DatasetReader(name, _DRIVERS))
            if source.tags().get("HAS_SUPERGRIDS") == "TRUE":
                source = stack.enter_context(DatasetReader(name, ["BAG"], MODE="RESAMPLED_GRID"))
            elif source.driver == "netCDF" and source.subdatasets:
                names = [variable.rpartition(":")[2] for variable in source.subdatasets]
                variable, layer = names[choose_layer(names, layer)], ""
                source = stack.enter_context(DatasetReader(f'NETCDF:"{name}":{variable}', _DRIVERS))
            stored = _band(source, layer)
        yield stored


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (RasterioError, RasterioIOError, UnicodeDecodeError) as error:
        raise Refusal(_UNREADABLE) from error


def _band(source: DatasetReader, layer: str) -> Stored:
    if source.transform.is_identity or not source.count:
        raise Refusal("it has no cell size or position; export it georeferenced")
    if source.dtypes[0] == "uint8" and source.count >= 3:
        raise Refusal("this is a colour picture, not depths; export the grid's values")
    index = _seabed_band(source, layer)

    def read(part: Window) -> Array:
        with _reading(), np.errstate(over="ignore"):  # a fill may be the largest float64
            values = source.read(index + 1, window=part, masked=True, out_dtype=np.float64)
            return (values.filled(np.nan) * source.scales[index] + source.offsets[index]).astype(
                "f"
            )

    crs = CRS(source.crs.to_wkt()) if source.crs else None
    if crs is None and any(text.startswith("degrees_e") for text in source.tags().values()):
        crs = CRS(DEGREES)
    tags = {key.lower(): text.lower() for key, text in source.tags(index + 1).items()}
    vertical = crs.axis_info[2].unit_name if crs and crs.is_compound else ""
    named = (source.units[index] or tags.get("units") or vertical).strip().lower()
    unit = next((unit for unit, pattern in _UNITS.items() if re.fullmatch(pattern, named)), "")
    positive = "up" if source.driver == "BAG" else tags.get("positive", "")
    sign = {"up": -1, "down": 1}.get(positive, 0)
    return Stored(source.shape, read, source.transform, crs, unit, sign)


def _seabed_band(source: DatasetReader, layer: str) -> int:
    names = [
        name or source.tags(band).get("NETCDF_VARNAME", "")
        for band, name in enumerate(source.descriptions, start=1)
    ]
    if source.count > 1 and not layer and not any(names):
        # The first, if the others are as small as uncertainties are.
        bands = np.ma.masked_invalid(source.read(out_shape=(64, 64), masked=True).astype(float))
        sizes = [np.ma.median(np.abs(band)) for band in bands]
        layer = "1" if all(size < sizes[0] / 10 for size in sizes[1:]) else ""
    return choose_layer(names, layer)
