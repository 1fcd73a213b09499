"""Where a survey table's rows lie on a raster."""

import logging
from itertools import compress

import numpy as np
from pyproj import Transformer

from avf_ros.files.rasters import Raster
from avf_ros.files.survey_table import SurveyTable
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal, blaming
from avf_ros.sensing.terrain import Patches, Terrain, TerrainSpec

_log = logging.getLogger(__name__)


def row_positions(table: SurveyTable, raster: Raster) -> tuple[Array, Array]:
    """Each row's x and y in the raster's system, or NaN. Latitude and longitude come first."""
    x_m, y_m, longitude, latitude = _coordinates(table)
    geographic = np.isfinite(longitude + latitude)
    if geographic.any() and raster.crs:
        to_raster = Transformer.from_crs("EPSG:4326", raster.crs.to_wkt(), always_xy=True)
        projected = to_raster.transform(longitude, latitude)
        x_m, y_m = np.where(geographic, projected, (x_m, y_m))
    elif geographic.any() and np.isnan(x_m).all():
        raise Refusal(
            f"{table.path}: it has latitudes, but the raster has no reference system; "
            "give the raster one, or use x and y"
        )
    return x_m, y_m


def row_places(table: SurveyTable, raster: Raster | None) -> Array:
    """[rows, 3] metres between which distances can be taken, or NaN.

    They are from the Earth's centre, so that tables compare whatever their coordinates are.
    An x and y in no known system stay as they are.
    """
    x_m, y_m, longitude, latitude = _coordinates(table)
    if raster and raster.crs:
        to_degrees = Transformer.from_crs(raster.crs.to_wkt(), "EPSG:4326", always_xy=True)
        given = np.isfinite(longitude + latitude)
        longitude, latitude = np.where(given, (longitude, latitude), to_degrees.transform(x_m, y_m))
    to_centre = Transformer.from_crs("EPSG:4326", "EPSG:4978", always_xy=True)
    level = np.zeros(len(x_m))
    centred = to_centre.transform(longitude, latitude, level)
    return np.where(np.isfinite(longitude + latitude), centred, (x_m, y_m, level)).T


def _coordinates(table: SurveyTable) -> Array:
    return np.array([(row.x, row.y, row.longitude, row.latitude) for row in table.rows]).T


def row_patches(table: SurveyTable, raster: Raster, spec: TerrainSpec) -> Patches:
    """The patch beneath each row. Rows that have none are named in a warning."""
    x_m, y_m = row_positions(table, raster)
    with blaming(raster.name):
        patches = Terrain(raster.depth, spec).patches_at(x_m, y_m)
    if np.isnan(x_m + y_m).all():
        raise Refusal(
            f"{table.path}: no row has a position; add latitude and longitude, or x and y, "
            "or leave out --bathymetry"
        )
    if not patches.usable.any():
        raise Refusal(
            f"{table.path}: no row lies on surveyed ground at depths that the model covers; "
            "check the raster, and that the coordinates are not swapped"
        )
    if lines := sorted({row.line for row in compress(table.rows, ~patches.usable)}):
        _log.warning(
            "%s: %d rows have no usable bathymetry and go without it (lines %s%s)",
            table.path,
            len(lines),
            ", ".join(map(str, lines[:20])),
            ", ..." * (len(lines) > 20),
        )
    return patches
