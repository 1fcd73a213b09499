"""Rao's Figure 4: a line for each cluster, with photos beside the seabed that they were over."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from avf_ros.reports.pictures import png
from avf_ros.sensing.records import Array

EXAMPLES = 5
GAP = 0.15
TILE_INCHES = 0.9


@dataclass
class Cluster:
    name: str
    labels: Counter[str]
    """Of all its rows; those with none count under the empty name."""
    examples: list[dict[str, Array]]
    """Each has `pixels`, or `relief` and `depth`, or all three."""

    @property
    def size(self) -> int:
        return self.labels.total()


def contact_sheet(clusters: Sequence[Cluster]) -> bytes:
    examples = [example for cluster in clusters for example in cluster.examples]
    reliefs = [example["relief"] for example in examples if "relief" in example]
    tiles = [name for name in ("pixels", "relief") if any(name in e for e in examples)]
    width, height = EXAMPLES * (len(tiles) + GAP), len(clusters) * (1 + GAP)
    figure = Figure(figsize=(TILE_INCHES * width, TILE_INCHES * height))
    axes = figure.add_axes((0, 0, 1, 1))
    reach_m = max(float(np.percentile(np.abs(reliefs), 98)), 0.01) if reliefs else 1.0
    shading = ScalarMappable(Normalize(-reach_m, reach_m), "cividis")
    for line, cluster in enumerate(clusters):
        top = line * (1 + GAP)
        axes.text(-GAP, top + 0.5, _caption(cluster), ha="right", va="center", parse_math=False)
        for place, example in enumerate(cluster.examples):
            left = place * (len(tiles) + GAP)
            if "pixels" in example:
                axes.imshow(example["pixels"], extent=(left, left + 1, top + 1, top))
            if "relief" in example:
                left += len(tiles) - 1
                heights = -example["relief"].reshape(isqrt(example["relief"].size), -1)[::-1]
                axes.imshow(shading.to_rgba(heights), extent=(left, left + 1, top + 1, top))
                depth = f"{example['depth']:.0f} m"
                axes.text(left + 0.06, top + 0.92, depth, size=7, bbox={"fc": "w", "pad": 1})
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    if reliefs:
        bar = axes.inset_axes((0.25, -0.2 / height, 0.5, 0.12 / height))
        label = "Height above the patch's mean (m); north is up"
        figure.colorbar(shading, bar, orientation="horizontal", label=label)
    return png(figure)


def _caption(cluster: Cluster) -> str:
    caption = f"{cluster.name}\n{cluster.size:,} rows"
    if labelled := Counter({name: count for name, count in cluster.labels.items() if name}):
        ((name, count),) = labelled.most_common(1)
        caption += f"\n{count / labelled.total():.0%} {name[:40]}"
    return caption
