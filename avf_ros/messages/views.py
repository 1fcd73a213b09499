"""Messages for people and their tools: RViz, Foxglove, and users of vision_msgs."""

from collections.abc import Sequence

import cv2
import numpy as np

from avf_ros.messages.clouds import POINT_CLOUD
from avf_ros.messages.headers import Make, Message, encode_header
from avf_ros.messages.images import IMAGE
from avf_ros.messages.poses import encode_point, encode_pose
from avf_ros.sensing.colours import class_colours
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array, Observation

MARKER_ARRAY = "visualization_msgs/msg/MarkerArray"
CLASSIFICATION = "vision_msgs/msg/Classification"
LABEL_INFO = "vision_msgs/msg/LabelInfo"
FLAGGED_GREY = (128, 128, 128)
_POINTS = 8  # Marker's type


def encode_annotated(make: Make, rgb: Array, answer: Observation) -> Message:
    """The frame under a banner in its class's colour."""
    colours, best = class_colours(len(answer.classes)), int(answer.probabilities.argmax())
    colour = FLAGGED_GREY if answer.unknown else colours[best].tolist()
    picture = cv2.copyMakeBorder(rgb, 36, 0, 0, 0, cv2.BORDER_CONSTANT, value=colour)
    text = f"{'unknown: ' * answer.unknown}{answer.label} {answer.probabilities[best]:.0%}"
    ink = (0, 0, 0) if np.dot(colour, (0.3, 0.6, 0.1)) > 120 else (255, 255, 255)
    text += f"  ({', '.join(answer.sensors)})"
    cv2.putText(picture, text, (8, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.6, ink, 1, cv2.LINE_AA)
    height, width, _ = picture.shape
    header = encode_header(make, answer.stamp_ns, answer.frame_id)
    size = {"height": height, "width": width, "step": 3 * width}
    return make(IMAGE, header=header, encoding="rgb8", data=picture.ravel(), **size)


def encode_track(make: Make, number: int, frame_id: str, points: Array, classes: int) -> Message:
    """One stretch. `points` is [n, 4]: x, y, z, and a class's index or -1 for a flagged answer."""
    shades = [
        make("std_msgs/msg/ColorRGBA", r=r / 255, g=g / 255, b=b / 255, a=1.0)
        for r, g, b in (*class_colours(classes).tolist(), FLAGGED_GREY)
    ]
    origin = points[0, :3]  # viewers draw in float32, which is coarse at a UTM northing
    marker = make(
        "visualization_msgs/msg/Marker",
        header=encode_header(make, 0, frame_id),
        ns="track",
        id=number,
        type=_POINTS,
        pose=encode_pose(make, *origin),
        scale=make("geometry_msgs/msg/Vector3", x=2.0, y=2.0, z=2.0),
        color=shades[-1],
        points=[encode_point(make, *point) for point in (points[:, :3] - origin).tolist()],
        colors=[shades[int(index)] for index in points[:, 3]],
    )
    return make(MARKER_ARRAY, markers=[marker])


def encode_habitat_cloud(
    make: Make, habitat: Grid, depth: Grid, classes: int, stamp_ns: int
) -> Message:
    """An OccupancyGrid cannot be shown in the classes' colours, and a cloud can."""
    rows, columns = np.nonzero(habitat.values >= 0)
    packed = class_colours(classes) @ np.array([2**16, 2**8, 1], np.uint32)
    rgb = packed.view(np.float32)[habitat.values[rows, columns]]
    points = np.empty((len(rows), 4), np.float32)
    points.T[:3] = (*habitat.centres(rows, columns), -depth.values[rows, columns])
    points[:, 3] = rgb
    fields = [
        make("sensor_msgs/msg/PointField", name=name, offset=4 * n, datatype=7, count=1)
        for n, name in enumerate(("x", "y", "z", "rgb"))
    ]
    return make(
        POINT_CLOUD,
        header=encode_header(make, stamp_ns, habitat.frame_id),
        height=1,
        width=len(points),
        fields=fields,
        point_step=16,
        row_step=points.nbytes,
        data=points.view(np.uint8).ravel(),
        is_dense=True,
    )


def encode_classification(make: Make, answer: Observation) -> Message:
    """Best first. The message has no flag, so an answer that is flagged gets no results."""
    ranked = sorted(zip(answer.probabilities.tolist(), answer.classes, strict=True), reverse=True)
    results = [
        make("vision_msgs/msg/ObjectHypothesis", class_id=name, score=score)
        for score, name in ([] if answer.unknown else ranked)
    ]
    header = encode_header(make, answer.stamp_ns, answer.frame_id)
    return make(CLASSIFICATION, header=header, results=results)


def encode_label_info(make: Make, classes: Sequence[str], threshold: float) -> Message:
    entries = [
        make("vision_msgs/msg/VisionClass", class_id=index, class_name=name)
        for index, name in enumerate(classes)
    ]
    return make(LABEL_INFO, class_map=entries, threshold=threshold)
