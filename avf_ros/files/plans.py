"""A survey path as CSV, GeoJSON or a QGroundControl plan; and a boundary from GeoJSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from avf_ros.files.answers import write_csv
from avf_ros.sensing.georeference import DEGREES, convert
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal, blaming

SUFFIXES = (".csv", ".geojson", ".json", ".plan")
MAV_CMD_NAV_WAYPOINT, MAV_FRAME_GLOBAL_RELATIVE_ALT, MAV_TYPE_SUBMARINE, ARDUPILOT = 16, 3, 12, 3


def check_format(path: Path, system: str, has_depths: bool) -> None:
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise Refusal(f"{path}: end --out with .csv, .geojson or .plan")
    if suffix != ".csv" and not system:
        raise Refusal(f"{path}: it needs latitudes, and the map has no system; write a .csv")
    if suffix == ".plan" and not has_depths:
        raise Refusal(f"{path}: it needs depths; add --bathymetry")


def write_plan(path: Path, points: Array, system: str) -> None:
    """`points` is [n, 3] with z up, or [n, 2]. Each format names its own convention for z."""
    degrees = np.transpose(convert(system, DEGREES, *points.T[:2])).round(9) if system else None
    if (suffix := path.suffix.lower()) == ".csv":
        header = ["x", "y", "z_up"][: points.shape[1]]
        if degrees is not None:
            header, points = (
                [*header, "latitude", "longitude"],
                np.hstack([points, degrees[:, ::-1]]),
            )
        return write_csv(path, header, points.tolist())
    placed = np.column_stack([np.asarray(degrees), points[:, 2:]]).tolist()
    document = _ground_control(placed) if suffix == ".plan" else _line(placed)
    path.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def _line(placed: list[list[float]]) -> dict[str, Any]:
    properties = (
        {"z": "metres up from the sea surface, not from the ellipsoid"} if placed[0][2:] else {}
    )
    geometry = {"type": "LineString", "coordinates": placed}
    feature = {"type": "Feature", "geometry": geometry, "properties": properties}
    return {"type": "FeatureCollection", "features": [feature]}


def _ground_control(placed: list[list[float]]) -> dict[str, Any]:
    """Altitudes are relative to a home at the surface, so negative under water, as in ArduSub."""
    items = [
        {
            "type": "SimpleItem",
            "autoContinue": True,
            "command": MAV_CMD_NAV_WAYPOINT,
            "doJumpId": number,
            "frame": MAV_FRAME_GLOBAL_RELATIVE_ALT,
            "params": [0, 0, 0, None, latitude, longitude, z_m],
            "Altitude": z_m,
            "AltitudeMode": 1,
            "AMSLAltAboveTerrain": None,
        }
        for number, (longitude, latitude, z_m) in enumerate(placed, start=1)
    ]
    return {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "avf_ros: altitudes are metres up from a home at the sea surface",
        "geoFence": {"version": 2, "circles": [], "polygons": []},
        "rallyPoints": {"version": 2, "points": []},
        "mission": {
            "version": 2,
            "firmwareType": ARDUPILOT,
            "vehicleType": MAV_TYPE_SUBMARINE,
            "globalPlanAltitudeMode": 1,
            "cruiseSpeed": 1,
            "hoverSpeed": 1,
            "plannedHomePosition": [placed[0][1], placed[0][0], 0],
            "items": items,
        },
    }


def read_boundary(path: Path, system: str) -> tuple[tuple[float, float], ...]:
    """One polygon with no holes. Degrees are converted; other numbers are the map's own."""
    with blaming(path):
        try:
            shape = json.loads(path.read_bytes())
            (shape,) = shape.get("features", [shape])
            shape = shape.get("geometry", shape)
            (rings,) = (
                shape["coordinates"] if shape["type"] == "MultiPolygon" else [shape["coordinates"]]
            )
            (ring,) = rings
            x, y = np.array(ring, float)[:, :2].T
        except (ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
            raise Refusal("not GeoJSON of one polygon with no holes; export it as that") from error
        if system and np.abs(x).max() <= 180 and np.abs(y).max() <= 90:
            x, y = convert(DEGREES, system, x, y)
        return tuple(zip(x.tolist(), y.tolist(), strict=True))
