"""The nodes' parameters. These dataclasses are the one source of names, defaults and meanings."""

import re
from dataclasses import dataclass, field, fields
from typing import TypeVar

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from avf_ros.autonomy.pairing import Pairing
from avf_ros.sensing.conventions import Conventions, setting
from avf_ros.sensing.refusal import Refusal


@dataclass(frozen=True)
class Parameters(Conventions, Pairing):
    model: str = setting("", "The folder of the model bundle")
    device: str = setting("auto", "auto, tensorrt, cuda or cpu")
    threads: int = setting(1, "CPU threads for the model; 0 is one for each core")
    autostart: bool = setting(True, "Configure and activate without a lifecycle manager")
    bathymetry: str = setting("", "A raster file to use instead of the bathymetry topic")


@dataclass(frozen=True)
class ClassifierParameters(Parameters):
    camera_timeout_s: float = setting(
        10.0, "After this long with no frame, answers go on from the other sensors"
    )


@dataclass(frozen=True)
class SwathParameters(Parameters):
    swath_m: float = setting(1.0, "The width of seabed that a pass sees; at least a cell is taken")


@dataclass(frozen=True)
class PlannerParameters(SwathParameters):
    replan_period_s: float = setting(10.0, "The least time between plans as the map learns")


@dataclass(frozen=True)
class MapperParameters(SwathParameters):
    threads: int = field(default=0, metadata=Parameters.__dataclass_fields__["threads"].metadata)
    query_image: str = setting("", "A photo file, or a list of them: the first query")
    query_sound: str = setting("", "A sound file: the first query")
    query_class: str = setting("", "A class name: the first query")
    explore: bool = setting(False, "Start with the query for where a look teaches the most")


Kind = TypeVar("Kind", bound=Parameters)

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


def read_parameters(node: Node, kind: type[Kind]) -> Kind:
    values = {
        parameter.name: node.get_parameter(parameter.name).value for parameter in fields(kind)
    }
    for parameter in fields(kind):
        value = values[parameter.name]
        if parameter.type is float and not (type(value) in (int, float) and 0 < value <= 3600):
            raise Refusal(f"the parameter {parameter.name} is {value!r}; give over 0, up to 3600")
    for name in values.keys() & _LOOSE_TEXT:
        values[name] = "\n".join(map(str, np.ravel(values[name]).tolist()))
    if not values["model"]:
        raise Refusal("the parameter model is empty; give the folder that `avf train` wrote")
    if values["threads"] < 0:
        raise Refusal("the parameter threads is negative; give a count, or 0 for all cores")
    return kind(**values)


def in_parameters(text: str) -> str:
    """A refusal that names a command's option, as `--depth-sign`, for a node: `depth_sign`."""
    return re.sub(r"(?<!\S)--([a-z-]+)", lambda option: option[1].replace("-", "_"), text)
