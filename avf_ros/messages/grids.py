"""grid_map_msgs/GridMap and nav_msgs/OccupancyGrid."""

from collections.abc import Mapping
from math import ceil, isfinite, sqrt

import cv2
import numpy as np

from avf_ros.messages.headers import Make, Message, encode_header, frame_id
from avf_ros.messages.poses import encode_pose
from avf_ros.sensing.conventions import METRES_PER_UNIT, SIGNS, GridConventions
from avf_ros.sensing.depths import Census, choose_layer
from avf_ros.sensing.grid import Grid, check_cell_count
from avf_ros.sensing.records import FARTHEST_M, Array
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.rigid import is_ned, twin_of

GRID_MAP = "grid_map_msgs/msg/GridMap"
OCCUPANCY_GRID = "nav_msgs/msg/OccupancyGrid"
ELEVATION = "elevation"
MAX_PUBLISHED_CELLS = 4_200_000
MAX_PUBLISHED_SIDE = 32_767  # Nav2's


def decode_grid_map(message: Message, conventions: GridConventions | None = None) -> Grid:
    """Depths, positive down. A map in `NAME_ned` becomes one in `NAME`."""
    conventions, info = conventions or GridConventions(), message.info
    centre, turn = info.pose.position, info.pose.orientation
    if not 0 < len(message.data) == len(message.layers):
        raise Refusal(
            f"the GridMap has {len(message.data)} arrays for {len(message.layers)} layers"
        )
    if max(abs(turn.x), abs(turn.y), abs(turn.z)) > 1e-6:
        raise Refusal("the GridMap is rotated, which grid_map ignores; rotate its frame instead")
    placed = abs(centre.x) < FARTHEST_M and abs(centre.y) < FARTHEST_M
    sized = 1e-3 <= info.resolution <= 1e5 and isfinite(
        1e3 * (abs(info.length_x) + abs(info.length_y))
    )
    if not (placed and sized):
        raise Refusal("the GridMap's resolution, lengths and centre are not all usable numbers")
    columns, rows = round(info.length_x / info.resolution), round(info.length_y / info.resolution)
    check_cell_count(rows, columns)
    layer = message.data[choose_layer(message.layers, conventions.layer)]
    if min(rows, columns) < 1 or len(layer.data) != rows * columns:
        raise Refusal(f"{len(layer.data)} values do not fill a {columns} x {rows} GridMap")
    if len(layer.layout.dim) and layer.layout.dim[0].label == "row_index":
        raise Refusal("the GridMap is stored by rows; store it by columns, as grid_map does")
    # grid_map keeps a circular buffer that starts at the corner of the largest x and y.
    heights = cv2.flip(np.asarray(layer.data, np.float32).reshape(rows, columns), -1)
    if any(start := (int(message.inner_start_index), int(message.outer_start_index))):
        heights = np.roll(heights, start, axis=(0, 1))
    sign, unit = SIGNS.get(conventions.depth_sign, 0), conventions.depth_unit or "m"
    (census := Census(METRES_PER_UNIT[unit])).add(heights)
    depth = census.to_depths(heights, census.sign(sign))
    corner = centre.x - columns * info.resolution / 2, centre.y - rows * info.resolution / 2
    if is_ned(frame := frame_id(message)):
        depth, corner, frame = cv2.transpose(depth), corner[::-1], twin_of(frame)
    return Grid(depth, *corner, float(info.resolution), frame)


def encode_grid_map(make: Make, depth: Grid, stamp_ns: int) -> Message:
    return encode_layers(make, depth, {ELEVATION: -depth.values}, stamp_ns)


def encode_layers(make: Make, depth: Grid, layers: Mapping[str, Array], stamp_ns: int) -> Message:
    """A GridMap on the cells of `depth`."""
    dimensions = [
        make("std_msgs/msg/MultiArrayDimension", label=label, size=size, stride=stride)
        for label, size, stride in (
            ("column_index", depth.rows, depth.rows * depth.columns),
            ("row_index", depth.columns, depth.columns),
        )
    ]
    layout = make("std_msgs/msg/MultiArrayLayout", dim=dimensions, data_offset=0)
    data = [
        make("std_msgs/msg/Float32MultiArray", layout=layout, data=v.ravel()[::-1].astype("f"))
        for v in layers.values()
    ]
    centre = (depth.x_min_m + depth.x_max_m) / 2, (depth.y_min_m + depth.y_max_m) / 2
    info = make(
        "grid_map_msgs/msg/GridMapInfo",
        resolution=depth.resolution_m,
        length_x=depth.columns * depth.resolution_m,
        length_y=depth.rows * depth.resolution_m,
        pose=encode_pose(make, *centre),
    )
    return make(
        GRID_MAP,
        header=encode_header(make, stamp_ns, depth.frame_id),
        info=info,
        layers=list(layers),
        basic_layers=[ELEVATION],
        data=data,
        outer_start_index=0,
        inner_start_index=0,
    )


def coarsening(grid: Grid) -> int:
    """How many of its cells go to the side of a published one."""
    by_side = max(grid.rows, grid.columns) / MAX_PUBLISHED_SIDE
    return ceil(max(sqrt(grid.rows * grid.columns / MAX_PUBLISHED_CELLS), by_side))


def coarsening_note(grid: Grid) -> str:
    if (step := coarsening(grid)) == 1:
        return ""
    return (
        f"{grid.columns:,} x {grid.rows:,} cells are too many for an OccupancyGrid, so it has "
        f"cells of {step * grid.resolution_m:g} m; crop the map for {grid.resolution_m:g} m"
    )


def encode_occupancy_grid(make: Make, grid: Grid, stamp_ns: int) -> Message:
    """From int8 values. A grid that is too large is made coarser."""
    grid = grid.thinned(coarsening(grid))
    header = encode_header(make, stamp_ns, grid.frame_id)
    info = make(
        "nav_msgs/msg/MapMetaData",
        map_load_time=header.stamp,
        resolution=grid.resolution_m,
        width=grid.columns,
        height=grid.rows,
        origin=encode_pose(make, grid.x_min_m, grid.y_min_m),
    )
    return make(OCCUPANCY_GRID, header=header, info=info, data=grid.values.ravel())


def decode_occupancy_grid(message: Message) -> Grid:
    info, origin = message.info, message.info.origin.position
    values = np.asarray(message.data, np.int8).reshape(info.height, info.width)
    return Grid(values, origin.x, origin.y, float(info.resolution), frame_id(message))
