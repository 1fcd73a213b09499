"""Painted seabed photos. Each shows a random share of its habitat's cover, so some mislead."""

import cv2
import numpy as np

from avf_ros.sensing.records import Array
from avf_ros.simulation.seabed import smooth_noise

SIZE_PX = 128

# The mean and spread of the share of a frame under shell, rock and kelp, for each class.
_COVER = (
    ((0.02, 0.05), (-0.1, 0.1), (-1.0, 0.0)),
    ((0.20, 0.14), (-0.1, 0.1), (-1.0, 0.0)),
    ((0.04, 0.05), (0.45, 0.35), (-0.3, 0.15)),
    ((0.02, 0.03), (1.00, 0.20), (-0.1, 0.15)),
    ((0.02, 0.03), (1.00, 0.20), (0.40, 0.35)),
)


def paint_photo(rng: np.random.Generator, habitat: int) -> Array:
    """Uint8 RGB [SIZE_PX, SIZE_PX, 3]."""
    shape = (SIZE_PX, SIZE_PX)
    shell, rock, kelp = (rng.normal(*cover) for cover in _COVER[habitat])
    fronds = cv2.resize(smooth_noise(rng, (SIZE_PX // 8, SIZE_PX), 1.5), shape)
    photo = _surface((190, 180, 150), 0.04 * smooth_noise(rng, shape, 0.7))
    for share, outline, colour, texture in (
        (shell, smooth_noise(rng, shape, 1), (95, 80, 65), 0.2 * smooth_noise(rng, shape, 0.7)),
        (rock, smooth_noise(rng, shape, 10), (130, 95, 105), 0.25 * smooth_noise(rng, shape, 2)),
        (
            kelp,
            smooth_noise(rng, shape, 7),
            (95, 100, 35),
            0.3 * np.rot90(fronds, int(rng.integers(2))),
        ),
    ):
        if share > 0:
            covered = outline <= np.quantile(outline, min(share, 1))
            photo[covered] = _surface(colour, texture)[covered]
    water = rng.uniform(0.75, 1.15) * np.array([rng.uniform(0.7, 1), 1, rng.uniform(0.9, 1.15)])
    return np.asarray(np.clip(photo * water, 0, 255), np.uint8)


def _surface(colour: tuple[int, int, int], texture: Array) -> Array:
    return np.asarray((1 + texture[..., None]) * np.array(colour, np.float32))
