"""Text files of x, y and z: a grid's nodes, or scattered soundings."""

import re
from itertools import chain
from pathlib import Path

import numpy as np
import rasterio

from avf_ros.sensing.depths import Census
from avf_ros.sensing.grid import check_cell_count
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

XYZ_SUFFIXES = (".xyz", ".csv", ".txt")
MAX_BYTES = 2 * 10**9
HEADER_LINES = 50
SOUNDINGS_PER_CELL = 4  # leaves few empty cells among random soundings

_NUMBER = r"[-+]?[\d.,]+(e[-+]?\d+)?|nan"
_AXES = (r"x|e|east.*|lon.*", r"y|n|north.*|lat.*", r"z|depth.*|elev.*|height.*")


def read_xyz(path: Path) -> tuple[Array, rasterio.Affine]:
    """Float32 cell means, with NaN where there is no point, and their transform."""
    x, y, z = _read_points(path)
    steps = _lattice_step(x), _lattice_step(y)
    nodes = [np.ptp(axis) / step + 1 for axis, step in zip((x, y), steps, strict=True) if step]
    # Scattered points also lie on a lattice, that of their last decimal, but a very empty one.
    if len(nodes) < 2 or nodes[0] * nodes[1] > 50 * len(x) or not _side_by_side(x, y, *steps):
        steps = (_scattered_step(x, y),) * 2
        (census := Census()).add(z[None])
        census.blank(z)
        x, y, z = (axis[np.isfinite(z)] for axis in (x, y, z))
    left, top = x.min() - steps[0] / 2, y.max() + steps[1] / 2
    rows, columns = ((top - y) / steps[1]).astype(int), ((x - left) / steps[0]).astype(int)
    shape = int(rows.max()) + 1, int(columns.max()) + 1
    check_cell_count(*shape)
    cells = np.ravel_multi_index((rows, columns), shape)
    totals, counts = (np.bincount(cells, w, shape[0] * shape[1]) for w in (z, None))
    with np.errstate(invalid="ignore", over="ignore"):
        means = (totals / counts).reshape(shape).astype(np.float32)
    return means, rasterio.Affine(steps[0], 0, left, 0, -steps[1], top)


def _read_points(path: Path) -> Array:
    if path.stat().st_size > MAX_BYTES:
        raise Refusal(f"over the limit of {MAX_BYTES // 10**9} GB; grid it, or crop it")
    try:
        with path.open(encoding="utf-8-sig") as file:
            header: list[str] = []
            for _, line in zip(range(HEADER_LINES), file, strict=False):
                # Where something else parts the numbers, a comma is a decimal point.
                comma = "." if re.search(r"\d\s*[;\s]\s*[-+\d]", line) else " "
                spaced = str.maketrans({",": comma, ";": " ", '"': " "})
                if len(cells := line.translate(spaced).lower().split()) >= 3 and all(
                    re.fullmatch(_NUMBER, cell) for cell in cells[:3]
                ):
                    # An empty cell must not let the next column take its place.
                    lines = (
                        text.replace(",,", ",nan,").replace(";;", ";nan;").translate(spaced)
                        for text in chain([line], file)
                        if text.strip(",; \n")
                    )
                    points = np.loadtxt(lines, usecols=_columns(header), ndmin=2)
                    return points[np.isfinite(points[:, :2]).all(1)].T.copy()
                bare = re.sub(r"[(\[].*?[)\]]", "", line.lower())
                header = re.findall(r"\w+", bare) or header
    except (ValueError, IndexError) as error:
        raise Refusal(f"not UTF-8 lines of x, y and z ({error}); mend or export it") from error
    raise Refusal("no line holds three numbers; export the grid as x, y and z")


def _columns(header: list[str]) -> list[int]:
    found = [[n for n, name in enumerate(header) if re.fullmatch(axis, name)] for axis in _AXES]
    return [numbers[0] for numbers in found] if all(found) else [0, 1, 2]


def _lattice_step(coordinates: Array) -> float:
    """0 if they are not evenly spaced. They may be rounded, and some may be missing."""
    distinct = np.unique(coordinates)
    if len(gaps := np.diff(distinct)) == 0:
        return 0.0
    counts = np.cumsum(np.round(gaps / np.median(gaps)))
    step = float(np.ptp(distinct) / counts[-1])
    return step if np.abs((distinct[1:] - distinct[0]) / step - counts).max() < 0.25 else 0.0


def _side_by_side(x: Array, y: Array, step_x: float, step_y: float) -> bool:
    """Whether most points have a neighbour at the next node, both ways."""
    nodes = np.round((x - x.min()) / step_x) + 2.0**26 * np.round((y - y.min()) / step_y)
    return all(np.isin(nodes + step, nodes).mean() >= 0.5 for step in (1, 2.0**26))


def _scattered_step(x: Array, y: Array) -> float:
    """The smallest cell that holds a few soundings, and that leaves no stripes between pings."""
    if len(x) < 100 or not np.ptp(x) * np.ptp(y):
        raise Refusal("its points cover no area; give a grid, or a swath of soundings")
    step = np.sqrt(np.ptp(x) * np.ptp(y) / len(x)) / 8
    while True:
        step = float(f"{step * 1.25:.2g}")
        cells = np.unique(np.floor((x - x.min()) / step) + 2.0**26 * np.floor((y - y.min()) / step))
        joined = min(np.isin(cells + next_to, cells).mean() for next_to in (1, 2.0**26))
        if len(x) >= SOUNDINGS_PER_CELL * len(cells) and (joined > 0.85 or len(cells) < 100):
            return step
