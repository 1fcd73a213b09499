"""What a file or a topic may leave unsaid. Each field is a command option and a node parameter."""

from dataclasses import dataclass, field
from typing import Any

from avf_ros.sensing.refusal import Refusal

METRES_PER_UNIT = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "fathom": 1.8288}
SIGNS = {"elevation": -1, "depth": 1}


def setting(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class GridConventions:
    """Empty means: as the grid says, or as its values show."""

    layer: str = setting("", "The seabed's band, variable or GridMap layer, by name or number")
    depth_sign: str = setting("", "elevation (negative under water) or depth (positive)")
    depth_unit: str = setting("", "The unit of the grid's values: m, dm, cm, mm, ft or fathom")
    raster_crs: str = setting("", "The raster file's true system: EPSG:N, or local for metres")

    def __post_init__(self) -> None:
        for name, choices in (("depth-sign", SIGNS), ("depth-unit", METRES_PER_UNIT)):
            if (given := getattr(self, name.replace("-", "_"))) not in ("", *choices):
                raise Refusal(f"--{name} is {given!r}; use one of {', '.join(choices)}")


@dataclass(frozen=True)
class Conventions(GridConventions):
    map_frame: str = setting("map", "The frame that a raster file or soundings are laid in")
    crs: str = setting("", "The system of the map frame's x and y, as EPSG:N")
    datum: str = setting("", "Instead, the latitude,longitude of a local map frame's origin")
    base_frame: str = setting("base_link", "The vehicle's frame, where the pose names none")
    image_bits: int = setting(0, "Bits in use in a 16-bit frame; 0 tells 12 from 16 by brightness")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.crs and self.datum:
            raise Refusal("--crs and --datum both place the map frame; give only one")
        if self.image_bits and not 8 <= self.image_bits <= 16:
            raise Refusal(f"--image-bits is {self.image_bits}; give 8 to 16, or 0")
