"""Where a survey table's rows lie on a raster."""

import logging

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
    x_m, y_m, longitude, latitude = np.array(
        [(row.x, row.y, row.longitude, row.latitude) for row in table.rows]
    ).T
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
    if lines := [row.line for row, ok in zip(table.rows, patches.usable, strict=True) if not ok]:
        _log.warning(
            "%s: %d rows have no usable bathymetry and go without it (lines %s%s)",
            table.path,
            len(lines),
            ", ".join(map(str, lines[:20])),
            ", ..." * (len(lines) > 20),
        )
    return patches
