"""A whole model as named values, each computed from others."""

from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

from torch import nn

from avf_ros.sensing.records import in_sensor_order

Sensors = tuple[str, ...]

INPUTS = {
    "pixels": "image",
    "spectrogram": "audio",
    "relief": "bathymetry",
    "surroundings": "bathymetry",
    "depth": "bathymetry",
}
"""What the vehicle prepares, and from which sensor."""


def named(kind: str, sensors: Sequence[str]) -> str:
    """As in `scores_image_bathymetry`."""
    return "_".join([kind, *sensors])


class Step(NamedTuple):
    compute: Callable[..., Any]
    inputs: tuple[str, ...]


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.steps: dict[str, Step] = {}
        self.owners = nn.ModuleDict()

    def add(self, name: str, compute: Callable[..., Any], *inputs: str) -> str:
        """`compute` is a module, one of its methods, or a function with no weights."""
        self.steps[name] = Step(compute, inputs)
        if isinstance(owner := getattr(compute, "__self__", compute), nn.Module):
            self.owners[name] = owner
        return name

    def copy(self) -> "Network":
        """One that shares these steps, and can be added to."""
        network = Network()
        for name, step in self.steps.items():
            network.add(name, step.compute, *step.inputs)
        return network

    def compute(self, name: str, values: dict[str, Any]) -> Any:
        """Runs only the steps whose results `values` lacks, and adds those."""
        if name not in values:
            step = self.steps[name]
            values[name] = step.compute(*(self.compute(needed, values) for needed in step.inputs))
        return values[name]

    def upstream(self, names: Sequence[str], given: Container[str] = ()) -> list[str]:
        """These values and all that they need, looking no further than those `given`."""
        found = list(names)
        for name in found:
            if name in self.steps and name not in given:
                found += [needed for needed in self.steps[name].inputs if needed not in found]
        return found

    def sensors(self, *names: str) -> Sensors:
        return in_sensor_order(INPUTS[name] for name in self.upstream(names) if name in INPUTS)
