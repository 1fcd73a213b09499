"""The planner over a utility map on disk."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from avf_ros.autonomy.planner import Plan, plan_survey
from avf_ros.autonomy.survey_request import Limits, Point, SurveyRequest
from avf_ros.files.plans import check_format, read_boundary, write_plan
from avf_ros.files.rasters import Raster, read_utility
from avf_ros.sensing.depths import DEEPEST_M
from avf_ros.sensing.georeference import same_system
from avf_ros.sensing.refusal import Refusal, blaming


def plan_on_files(
    path: Path, raster: Raster | None, request: SurveyRequest, boundary: Path | None, out: Path
) -> Plan:
    """The request's points, and a CSV's, are in the coordinates of the utility file."""
    utility, filed_in = read_utility(path)
    check_format(out, filed_in, raster is not None)
    if raster:
        depth = raster.depth
        if depth.differs_from(utility.system) and not same_system(depth.system, utility.system):
            utility = utility.in_system(depth.system)
    elif replace(request.limits, turning_radius_m=Limits.turning_radius_m) != Limits():
        raise Refusal("depth limits, the altitude and the clearance need depths; add --bathymetry")
    else:  # one level seabed, wherever the utility is known
        depth = utility.with_values(0 * utility.values + DEEPEST_M)

    def placed(point: Point) -> Point:
        x_m, y_m = utility.own_coordinates(filed_in, *point)
        return float(x_m), float(y_m)

    corners = read_boundary(boundary, filed_in) if boundary else ()
    request = replace(
        request,
        start=placed(request.start),
        end=request.end and placed(request.end),
        boundary=tuple(map(placed, corners)),
    )
    with blaming(path):
        plan = plan_survey(
            utility.with_values(utility.values - np.nanmin(utility.values)), depth, request
        )
    x, y = replace(utility, system=filed_in).own_coordinates(utility.system, *plan.points.T[:2])
    write_plan(out, np.column_stack([x, y, plan.points[:, 2]])[:, : 3 if raster else 2], filed_in)
    return plan
