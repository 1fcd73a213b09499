"""Where a survey table's rows lie on a raster."""

import logging
from itertools import compress

import numpy as np
from pyproj import Transformer

from avf_ros.files.rasters import Raster
from avf_ros.files.survey_rows import SurveyTable
from avf_ros.sensing.georeference import DEGREES, convert
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal, blaming
from avf_ros.sensing.terrain import Patches, Terrain, TerrainSpec

_log = logging.getLogger(__name__)


def row_positions(table: SurveyTable, raster: Raster, swap: bool = False) -> tuple[Array, Array]:
    """Each row's x and y on `raster.depth`, or NaN. Latitude and longitude come first."""
    x, y, longitude, latitude = _coordinates(table)[[1, 0, 3, 2] if swap else slice(None)]
    geographic, depth = np.isfinite(longitude + latitude), raster.depth
    if geographic.any() and not depth.system and np.isnan(x).all():
        raise Refusal(
            f"{table.path}: it has latitudes, but the raster has no reference system; "
            "set --raster-crs, or use x and y"
        )
    x_m, y_m = depth.own_coordinates(raster.stored_system, x, y)
    if geographic.any() and depth.system:
        projected = depth.own_coordinates(DEGREES, longitude, latitude)
        x_m, y_m = np.where(geographic, projected, (x_m, y_m))
    return x_m, y_m


def row_places(table: SurveyTable, raster: Raster | None) -> Array:
    """[rows, 3] metres between which distances can be taken, or NaN.

    They are from the Earth's centre, so that tables compare whatever their coordinates are.
    An x and y in no known system stay as they are.
    """
    x_m, y_m, longitude, latitude = _coordinates(table)
    if raster and raster.stored_system:
        converted = convert(raster.stored_system, DEGREES, x_m, y_m)
        given = np.isfinite(longitude + latitude)
        longitude, latitude = np.where(given, (longitude, latitude), converted)
    to_centre = Transformer.from_crs(DEGREES, "EPSG:4978", always_xy=True)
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

    def lines(chosen: Array) -> str:
        return table.lines_of(compress(table.rows, chosen))

    on_grid = raster.depth.cells(x_m, y_m)[2]
    if (swapped := raster.depth.cells(*row_positions(table, raster, True))[2] & ~on_grid).any():
        raise Refusal(
            f"{table.path}, {lines(swapped)}: on the raster only with the two coordinates "
            "swapped; swap them back"
        )
    if not patches.usable.any():
        raise Refusal(
            f"{table.path}, {lines(~patches.usable)}: no row lies on surveyed ground at depths "
            "that the model covers; check the raster and the coordinates"
        )
    for cause, chosen in (
        ("no position", np.isnan(x_m + y_m)),
        ("off the raster", ~np.isnan(x_m + y_m) & ~on_grid),
        ("on unknown ground, or far from the training depths", on_grid & ~patches.usable),
    ):
        if chosen.any():
            _log.warning("%s, %s: %s, so without bathymetry", table.path, lines(chosen), cause)
    return patches
