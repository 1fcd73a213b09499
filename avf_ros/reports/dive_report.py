"""A dive's report.html."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from avf_ros.models.bundle import Bundle
from avf_ros.models.manifest import cluster_name
from avf_ros.reports.album import Album
from avf_ros.reports.map_pictures import Sheet, classes_picture, ramp_picture, shaded
from avf_ros.reports.pages import write_page
from avf_ros.reports.timeline import timeline
from avf_ros.sensing.colours import hex_colours
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import NS_PER_S, Array, Observation

RAMPS = {"confidence": cv2.COLORMAP_CIVIDIS, "utility": cv2.COLORMAP_VIRIDIS}


@dataclass
class Dive:
    """What was published during a replayed dive."""

    bundle: Bundle
    observations: list[Observation] = field(default_factory=list)
    answered_ns: list[int] = field(default_factory=list)
    album: Album = field(default_factory=Album)
    depth: Grid | None = None
    grids: dict[str, Grid] = field(default_factory=dict)
    """Int8, and -1 where unknown: any of habitat, clusters, confidence and utility (0..100)."""
    path: Array | None = None
    query: str = ""
    problems: list[str] = field(default_factory=list)
    settings: Mapping[str, object] = field(default_factory=dict)

    def add(self, answer: Observation, answered_ns: int) -> None:
        self.album.add(len(self.observations), answer)
        self.observations.append(replace(answer, pixels=None, spectrogram=None))
        self.answered_ns.append(answered_ns)


def write_report(path: Path, dive: Dive) -> None:
    manifest, answers = dive.bundle.manifest, dive.observations
    clusters = [cluster_name(number) for number in range(manifest.components)]
    colours = {
        kind: dict(zip(names, hex_colours(len(names)), strict=True))
        for kind, names in (("habitat", manifest.classes), ("clusters", clusters))
    }
    sheet, maps = dive.depth and Sheet.of(dive.depth), {}
    for name, grid in dive.grids.items():
        assert sheet
        if name in RAMPS:
            key = ramp_picture(np.arange(101)[None], RAMPS[name])
            maps[name] = {"picture": ramp_picture(sheet.cut(grid, -1), RAMPS[name]), "key": key}
        else:
            maps[name] = {"picture": classes_picture(sheet, grid, len(colours[name]))}
    write_page(
        path,
        "dive_report.html",
        dive=dive,
        manifest=manifest,
        colours=colours,
        sheet=sheet,
        maps=maps,
        track=_track(dive),
        timeline=answers and timeline(answers, dive.answered_ns, manifest.sensors),
        caption=lambda number: _caption(answers, number),
        trusted=Counter(o.label for o in answers if not o.unknown),
        flagged=Counter(o.label for o in answers if o.unknown),
        sensors=Counter(" + ".join(o.sensors) or "none" for o in answers),
    )


def _caption(answers: Sequence[Observation], number: int) -> str:
    answer = answers[number]
    seconds = (answer.stamp_ns - answers[0].stamp_ns) / NS_PER_S
    flag = ", unknown" * answer.unknown
    return f"{answer.label} {answer.probabilities.max():.0%}{flag}, at {seconds:,.1f} s"


def _track(dive: Dive) -> dict[str, Any] | None:
    """Of the answers in the map's frame; with no map, in the last frame that was used."""
    placed = {n: (o, o.position) for n, o in enumerate(dive.observations) if o.position}
    frames = [at.frame_id for _, at in placed.values()]
    if not frames:
        return None
    depth = dive.depth if dive.depth and dive.depth.frame_id in frames else None
    frame_id = depth.frame_id if depth else frames[-1]
    placed = {n: (o, at) for n, (o, at) in placed.items() if at.frame_id == frame_id}
    points = np.array([(at.x_m, at.y_m) for _, at in placed.values()])
    labels = np.array([-1 if o.unknown else o.probabilities.argmax() for o, _ in placed.values()])
    # Stray positions far off the map must not shrink the rest to a dot.
    over_map = np.isfinite(depth.at(*points.T)) if depth else np.zeros(len(points), bool)
    sheet = Sheet.around(points[over_map] if over_map.mean() > 0.5 else points, 0.15)
    spots = dict(zip(placed, sheet.pixels(points).tolist(), strict=True))
    return {
        "sheet": sheet,
        "picture": shaded(sheet, depth) if depth else "",
        "dots": sheet.dots(points, labels),
        "shots": [
            [*spots[n], frame, sound, _caption(dive.observations, n), _details(placed[n][0])]
            for n, frame, sound in dive.album.along_track
            if n in placed
        ],
    }


def _details(answer: Observation) -> str:
    assert answer.position
    place = f"x {answer.position.x_m:.1f}, y {answer.position.y_m:.1f}"
    without = "".join(f"; no {name}: {why}" for name, why in answer.set_aside)
    used = ", ".join(answer.sensors) or "nothing"
    return f"stamp_ns {answer.stamp_ns}; {place}; from {used}{without}"
