"""The demo's picture: two tracks in search of one habitat."""

from collections.abc import Mapping

from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from avf_ros.reports.pictures import png
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array


def race_picture(wanted: Grid, name: str, tracks: Mapping[str, Array]) -> bytes:
    """Tracks of complex points, over the cells of one habitat."""
    figure = Figure(figsize=(8, 5.6), layout="compressed")
    axes = figure.subplots()
    extent = (wanted.x_min_m, wanted.x_max_m, wanted.y_min_m, wanted.y_max_m)
    palette = ListedColormap(["#f1ede4", "#9ccfb8"])
    axes.imshow(wanted.values, palette, origin="lower", extent=extent, interpolation="nearest")
    for (label, track), colour in zip(tracks.items(), ("#D55E00", "#0072B2"), strict=True):
        axes.plot(track.real, track.imag, color=colour, linewidth=1.2, label=label)
    axes.set(xlabel="East (m)", ylabel="North (m)")
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.locator_params(nbins=5)
    axes.set_title(f"Looking for {name} (green), in simulation")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return png(figure)
