"""The nodes' parameters. These dataclasses are the one source of names, defaults and meanings."""

from dataclasses import dataclass, field, fields
from typing import TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from avf_ros.autonomy.pairing import Pairing
from avf_ros.sensing.refusal import Refusal


@dataclass(frozen=True)
class Parameters:
    model: str = field(default="", metadata={"help": "The folder of the model bundle"})
    device: str = field(default="auto", metadata={"help": "auto, tensorrt, cuda or cpu"})
    threads: int = field(
        default=1, metadata={"help": "CPU threads for the model; 0 is one for each core"}
    )
    autostart: bool = field(
        default=True, metadata={"help": "Configure and activate without a lifecycle manager"}
    )
    bathymetry: str = field(
        default="", metadata={"help": "A GeoTIFF to use instead of the bathymetry topic"}
    )
    map_frame: str = field(
        default="map", metadata={"help": "The frame whose x and y are that GeoTIFF's coordinates"}
    )


@dataclass(frozen=True)
class ClassifierParameters(Pairing, Parameters):
    camera_timeout_s: float = field(
        default=10.0,
        metadata={"help": "After this long with no frame, answers go on from the other sensors"},
    )


@dataclass(frozen=True)
class MapperParameters(Parameters):
    threads: int = field(default=0, metadata=Parameters.__dataclass_fields__["threads"].metadata)
    query_image: str = field(default="", metadata={"help": "A photo file: the first query"})
    query_class: str = field(default="", metadata={"help": "A class name: the first query"})


Kind = TypeVar("Kind", bound=Parameters)


def declare_parameters(node: Node, kind: type[Parameters]) -> None:
    for parameter in fields(kind):
        # People type 2 for 2.0, so the type of a number of seconds is checked as it is read.
        descriptor = ParameterDescriptor(
            description=parameter.metadata["help"], dynamic_typing=parameter.type is float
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
            raise Refusal(f"the parameter {parameter.name} is {value!r}; give 0 < seconds <= 3600")
    if not values["model"]:
        raise Refusal("the parameter model is empty; give the folder that `avf train` wrote")
    if values["threads"] < 0:
        raise Refusal("the parameter threads is negative; give a count, or 0 for all cores")
    return kind(**values)
