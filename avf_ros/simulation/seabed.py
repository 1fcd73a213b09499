"""A shelf with outcrops, and Rao's five habitats laid over any terrain."""

import cv2
import numpy as np

from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array

CLASSES = ("sand", "screw_shell_rubble", "reef_sand_interface", "reef", "kelp")
SAND, RUBBLE, INTERFACE, REEF, KELP = range(len(CLASSES))
CRS_NAME = "EPSG:32755"  # UTM 55 south, which holds Rao's Tasmanian shelf


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], scale: float) -> Array:
    """A float32 field of unit variance, whose blobs are a few times `scale` cells wide."""
    field = _blur(rng.standard_normal(shape, np.float32), scale)
    return np.asarray((field - field.mean()) / field.std())


def _blur(field: Array, scale: float) -> Array:
    return cv2.GaussianBlur(field, (0, 0), scale)


def generate_terrain(rng: np.random.Generator, rows: int = 240, columns: int = 320) -> Grid:
    """Depths at 5 m spacing, falling from about 12 m in the west to 50 m in the east."""
    shape = (rows, columns)
    shelf = np.linspace(14, 50, columns, dtype=np.float32) + smooth_noise(rng, shape, 40)
    rock = np.clip((smooth_noise(rng, shape, 12) - 0.45) * 3, 0, 1)
    outcrops = rock * (2 + 0.6 * smooth_noise(rng, shape, 1) + 0.5 * smooth_noise(rng, shape, 3))
    depth = shelf - outcrops + 0.02 * smooth_noise(rng, shape, 1)
    return Grid(depth, 585_000.0, 5_228_000.0, 5.0, system=CRS_NAME)


def lay_habitats(rng: np.random.Generator, depth: Grid) -> Grid:
    """Int8 class indices, -1 where the depth is unknown.

    Roughness separates rock from sediment. Within each, depth only shifts the odds and a hidden
    field decides, so one terrain maps to several habitats.
    """
    known = np.isfinite(depth.values)
    values = np.where(known, depth.values, np.float32(0))
    weight = known.astype(np.float32)

    def local_mean(field: Array, scale: float) -> Array:
        return np.asarray(_blur(field * weight, scale) / np.maximum(_blur(weight, scale), 1e-6))

    def hidden() -> Array:
        return smooth_noise(rng, values.shape, 6)

    roughness = np.log(local_mean((values - local_mean(values, 1.5)) ** 2, 2) + 1e-6)
    roughness += 0.25 * roughness[known].std() * hidden()
    edge, rock = np.quantile(roughness[known], [0.56, 0.72])
    deepness = (values - values[known].mean()) / max(values[known].std(), 1e-3)
    sediment = np.where(deepness + hidden() > 0.3, RUBBLE, SAND)
    outcrop = np.where(deepness + 0.7 * hidden() < -0.2, KELP, REEF)
    habitat = np.select(
        [~known, roughness > rock, roughness > edge], [-1, outcrop, INTERFACE], sediment
    )
    return depth.with_values(habitat.astype(np.int8))
