"""The nodes' parameters. These dataclasses are the one source of names, defaults and meanings."""

import re
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import TypeVar

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from avf_ros.autonomy.pairing import Pairing
from avf_ros.models.hardware import GPU_MEMORY_MB
from avf_ros.sensing.conventions import Conventions, setting
from avf_ros.sensing.refusal import Refusal


@dataclass(frozen=True)
class Parameters(Conventions, Pairing):
    model: str = setting("", "The folder of the model bundle")
    device: str = setting("auto", "auto, tensorrt, cuda or cpu")
    threads: int = setting(1, "CPU threads for the model; 0 is one for each core")
    gpu_memory_mb: int = setting(GPU_MEMORY_MB, "The most GPU memory that each graph may take")
    autostart: bool = setting(True, "Configure and activate without a lifecycle manager")
    bathymetry: str = setting("", "A raster file to use instead of the bathymetry topic")


@dataclass(frozen=True)
class ClassifierParameters(Parameters):
    camera_timeout_s: float = setting(
        10.0, "After this long with no frame, answers go on from the other sensors"
    )


@dataclass(frozen=True)
class MapParameters(Parameters):
    swath_m: float = setting(1.0, "The width of seabed that a pass sees; at least a cell is taken")
    state_dir: str = setting("", "Where a restart resumes from: by default ~/.ros/avf_ros, or none")
    resume_within_s: float = setting(3600.0, "A saved state that is older is another dive's")


@dataclass(frozen=True)
class PlannerParameters(MapParameters):
    replan_period_s: float = setting(10.0, "The least time between plans as the map learns")


@dataclass(frozen=True)
class MapperParameters(MapParameters):
    threads: int = field(default=0, metadata=Parameters.__dataclass_fields__["threads"].metadata)
    query_image: str = setting("", "A photo file, or a list of them: the first query")
    query_sound: str = setting("", "A sound file: the first query")
    query_class: str = setting("", "A class name: the first query")
    explore: bool = setting(False, "Start with the query for where a look teaches the most")


Kind = TypeVar("Kind", bound=Parameters)
NODES = {
    "classifier": ClassifierParameters,
    "mapper": MapperParameters,
    "planner": PlannerParameters,
}
_RANGES = {"threads": (0, 256), "gpu_memory_mb": (16, 200_000), "resume_within_s": (1, 10**7)}

# As in 2, 32750, [-33.59, 115.21] or [a.jpg, b.jpg]. Each becomes text, with an item on each line.
_LOOSE_TEXT = ("layer", "crs", "raster_crs", "datum", "query_image")


def declare_parameters(node: Node, kind: type[Parameters]) -> None:
    for parameter in fields(kind):
        # People type 2 for 2.0, so the type of a number is checked as it is read.
        loose = parameter.type is float or parameter.name in _LOOSE_TEXT
        descriptor = ParameterDescriptor(
            description=parameter.metadata["help"], dynamic_typing=loose
        )
        try:
            node.declare_parameter(parameter.name, parameter.default, descriptor)
        except InvalidParameterTypeException as error:
            raise Refusal(str(error)) from error


def _check_names(node: Node) -> None:
    """rclpy passes over a name that it does not know. One of another of our nodes is no mistake."""
    ours = sorted({each.name for kind in NODES.values() for each in fields(kind)})
    for name in node._parameter_overrides:
        if not (name in ours or node.has_parameter(name) or name.startswith("qos_overrides.")):
            nearest = get_close_matches(name, [*ours, "use_sim_time"], 1, 0)[0]
            raise Refusal(f"there is no parameter {name}; the nearest is {nearest}")


def read_parameters(node: Node, kind: type[Kind]) -> Kind:
    _check_names(node)
    values = {
        parameter.name: node.get_parameter(parameter.name).value for parameter in fields(kind)
    }
    for parameter in fields(kind):
        value = values[parameter.name]
        low, high = _RANGES.get(
            parameter.name, (0.001, 3600) if parameter.type is float else (0, 0)
        )
        if high and not (type(value) in (int, float) and low <= value <= high):
            raise Refusal(f"the parameter {parameter.name} is {value!r}; give {low:g} to {high:,}")
    for name in values.keys() & _LOOSE_TEXT:
        values[name] = "\n".join(map(str, np.ravel(values[name]).tolist()))
    if not values["model"]:
        raise Refusal("the parameter model is empty; give the folder that `avf train` wrote")
    return kind(**values)


def in_parameters(text: str) -> str:
    """A refusal that names a command's option, as `--depth-sign`, for a node: `depth_sign`."""
    return re.sub(r"(?<!\S)--([a-z-]+)", lambda option: option[1].replace("-", "_"), text)
