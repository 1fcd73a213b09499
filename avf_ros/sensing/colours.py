"""The colour of each class: the same in reports, GeoTIFFs and RViz."""

import numpy as np

from avf_ros.sensing.records import Array

# Okabe and Ito's set, then some of Tol's muted one. Colour-blind readers can tell each set apart.
_SAFE = (
    *("009E73", "D55E00", "CC79A7", "F0E442", "56B4E9", "0072B2", "E69F00"),
    *("332288", "882255", "117733", "88CCEE", "999933"),
)


def class_colours(count: int) -> Array:
    """Uint8 RGB [count, 3]. Past twelve they come again, paler and darker by turns."""
    base = np.frombuffer(bytes.fromhex("".join(_SAFE)), np.uint8).reshape(-1, 3)
    rounds, which = np.divmod(np.arange(count)[:, None], len(base))
    share = 1 - 0.6 ** ((rounds + 1) // 2)
    return np.rint(base[which[:, 0]] * (1 - share) + 255 * (rounds % 2) * share).astype(np.uint8)


def hex_colours(count: int) -> list[str]:
    return [f"#{colour.tobytes().hex()}" for colour in class_colours(count)]
