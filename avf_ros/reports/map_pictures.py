"""Maps as PNG pictures."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LightSource, ListedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from avf_ros.reports.pictures import class_colours, png
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array, Observation

MAX_SIDE_CELLS = 1500


def track_picture(depth: Grid | None, observations: Sequence[Observation]) -> bytes:
    """Each answer in its class's colour, over the shaded seabed. Flagged ones are crosses."""
    figure, axes = _figure()
    placed = [(o, o.position) for o in observations if o.position]
    if depth and placed[0][1].frame_id == depth.frame_id:
        height = -_thinned(depth)
        level = np.nan_to_num(height, nan=float(np.nanmean(height)))
        # Slopes are scaled to the site, so that a flat one shows its relief too.
        slope = np.percentile(np.abs(np.diff(level)), 98) if min(level.shape) > 1 else 0
        shade = LightSource().hillshade(level, 1 / slope, dy=-1) if slope else 0 * level + 0.5
        _show(axes, depth, np.where(np.isnan(height), np.nan, shade), "gray", -0.5, 1.2)
    colours = np.array(class_colours(len(observations[0].classes)))
    for unknown, marker in ((False, "o"), (True, "x")):
        chosen = [(o, at) for o, at in placed if o.unknown == unknown]
        axes.scatter(
            [at.x_m for _, at in chosen],
            [at.y_m for _, at in chosen],
            s=22,
            c=list(colours[[int(o.probabilities.argmax()) for o, _ in chosen]]),
            marker=marker,
        )
    return png(figure)


def class_picture(indices: Grid, count: int, key: str = "") -> bytes:
    """With `key`, a bar of that name numbers the colours."""
    figure, axes = _figure()
    palette = ListedColormap(class_colours(count))
    image = _show(
        axes, indices, np.ma.masked_less(_thinned(indices), 0), palette, -0.5, count - 0.5
    )
    if key:
        figure.colorbar(image, label=key, ticks=range(0, count, 1 + count // 24))
    return png(figure)


def utility_picture(percent: Grid) -> bytes:
    figure, axes = _figure()
    image = _show(axes, percent, np.ma.masked_less(_thinned(percent), 0), "viridis", 0, 100)
    figure.colorbar(image, label="Utility")
    return png(figure)


def tracks_picture(wanted: Grid, name: str, tracks: Mapping[str, Array]) -> bytes:
    """Tracks of complex points, over the cells of one habitat."""
    figure, axes = _figure()
    _show(axes, wanted, wanted.values, ListedColormap(["#f1ede4", "#9ccfb8"]), 0, 1)
    for (label, track), colour in zip(tracks.items(), ("#D55E00", "#0072B2"), strict=True):
        axes.plot(track.real, track.imag, color=colour, linewidth=1.2, label=label)
    axes.set_title(f"Looking for {name} (green), in simulation")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return png(figure)


def _thinned(grid: Grid) -> Array:
    step = -(-max(grid.rows, grid.columns) // MAX_SIDE_CELLS)
    return grid.values[::step, ::step]


def _figure() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, 5.6), layout="compressed")
    axes = figure.subplots()
    axes.set(xlabel="East (m)", ylabel="North (m)", aspect="equal")
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.locator_params(nbins=5)
    return figure, axes


def _show(
    axes: Axes, grid: Grid, values: Array, palette: str | ListedColormap, low: float, high: float
) -> AxesImage:
    extent = (grid.x_min_m, grid.x_max_m, grid.y_min_m, grid.y_max_m)
    return axes.imshow(
        values, palette, vmin=low, vmax=high, origin="lower", extent=extent, interpolation="nearest"
    )
