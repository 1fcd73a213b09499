"""Reference systems. Imported only where one is used, as a vehicle may not have pyproj."""

import re
from functools import lru_cache

from numpy.typing import ArrayLike
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from avf_ros.sensing.conventions import Conventions
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

DEGREES = "EPSG:4326"


def parse_crs(name: str) -> CRS:
    try:
        return CRS.from_user_input(int(name) if name.isdecimal() else name)
    except ProjError as error:
        raise Refusal(f"{name!r} is no reference system; give one such as EPSG:32750") from error


def map_system(conventions: Conventions) -> str:
    """The system that `crs` or `datum` gives the map frame."""
    if conventions.crs:
        crs = parse_crs(conventions.crs)
        if not crs.is_projected or crs.axis_info[0].unit_conversion_factor != 1:
            raise Refusal(f"--crs {conventions.crs} is not in metres; give a system such as UTM")
        return crs.to_wkt()
    try:
        latitude, longitude = map(float, re.split(r"[,;\s]+", conventions.datum.strip(" []()")))
    except ValueError:
        latitude = longitude = float("nan")
    if not (abs(latitude) <= 90 and abs(longitude) <= 360):
        raise Refusal(
            f"--datum is {conventions.datum!r}; give latitude, then longitude, as in -33.59,115.21"
        )
    return local_system(longitude, latitude)


def local_system(longitude: float, latitude: float) -> str:
    """True metres east and north of a point."""
    return CRS(proj="tmerc", lon_0=longitude, lat_0=latitude, k=1, datum="WGS84").to_wkt()


def metric_system(longitude: float, latitude: float) -> str:
    """The UTM zone of a point."""
    return f"EPSG:{(32601 if latitude >= 0 else 32701) + int((longitude + 180) % 360 // 6)}"


@lru_cache(maxsize=16)
def _transformer(source: str, target: str) -> Transformer:
    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError as error:
        raise Refusal(
            f"no conversion is known from {CRS(source).name}; set --raster-crs"
        ) from error


def convert(source: str, target: str, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Float64, with longitude before latitude."""
    return _transformer(source, target).transform(x, y)


def same_system(one: str, other: str) -> bool:
    return CRS(one).equals(other, ignore_axis_order=True)
