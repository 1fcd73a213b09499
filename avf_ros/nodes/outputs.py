"""What the nodes publish and serve. The nodes and the reference page both read these tables."""

from typing import Any, NamedTuple

from rclpy.qos import QoSProfile

from avf_ros.messages import views
from avf_ros.messages.clouds import POINT_CLOUD
from avf_ros.messages.grids import GRID_MAP, OCCUPANCY_GRID
from avf_ros.messages.habitat import HABITAT_CLASSIFICATION, HABITAT_LEGEND
from avf_ros.messages.images import IMAGE
from avf_ros.messages.paths import PATH
from avf_ros.nodes.interfaces import ANSWERS, LATCHED, PLAN_SURVEY, SET_QUERY


class Output(NamedTuple):
    node: str
    type_name: str
    qos: Any
    """None for a service."""
    meaning: str


_LATEST = QoSProfile(depth=1)
OUTPUTS = {
    "habitat": Output("classifier", HABITAT_CLASSIFICATION, ANSWERS, "One answer for each frame"),
    "habitat_grid": Output("mapper", OCCUPANCY_GRID, LATCHED, "The likeliest class; -1 unknown"),
    "habitat_legend": Output("mapper", HABITAT_LEGEND, LATCHED, "The names of those classes"),
    "utility_grid": Output("mapper", OCCUPANCY_GRID, LATCHED, "0..100 for the query; -1 unknown"),
    "cost_grid": Output("mapper", OCCUPANCY_GRID, LATCHED, "The same, as costs for Nav2"),
    "survey_path": Output("planner", PATH, LATCHED, "The plan"),
    "set_query": Output("mapper", SET_QUERY, None, "Say what to look for"),
    "plan_survey": Output("planner", PLAN_SURVEY, None, "Ask for a path"),
}
VIEWS = {
    "habitat_image": Output("classifier", IMAGE, _LATEST, "The frame, with its answer drawn on it"),
    "habitat_track": Output("classifier", views.MARKER_ARRAY, ANSWERS, "The track, by class"),
    "classification": Output("classifier", views.CLASSIFICATION, ANSWERS, "Empty if unknown"),
    "label_info": Output("classifier", views.LABEL_INFO, LATCHED, "The names of the classes"),
    "habitat_cloud": Output("mapper", POINT_CLOUD, _LATEST, "The seabed in its classes' colours"),
    "habitat_layers": Output("mapper", GRID_MAP, _LATEST, "Every layer of the map, as floats"),
}
"""Each is offered only if its package is installed, and made only while someone subscribes."""
