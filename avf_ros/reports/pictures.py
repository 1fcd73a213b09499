"""What every picture shares: the classes' colours, and the file format."""

from io import BytesIO

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#009E73", "#D55E00", "#CC79A7", "#F0E442", "#56B4E9", "#0072B2", "#E69F00"]


def class_colours(count: int) -> list[str]:
    if count <= len(_COLOURS):
        return _COLOURS[:count]
    return [to_hex(colour) for colour in colormaps["turbo"](np.linspace(0, 1, count))]


def png(figure: Figure) -> bytes:
    file = BytesIO()
    figure.savefig(file, format="png", dpi=110, bbox_inches="tight")
    return file.getvalue()
