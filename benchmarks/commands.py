"""Whole commands, start-up included, on a small and a large input."""

import re
import shutil

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.rasters import read_bathymetry
from benchmarks.meters import AVF, cost_of
from benchmarks.subject import Subject

COMMANDS = {
    "--help": "--help",
    "demo": "demo --out demo",
    "simulate, 2,000 rows": "simulate --out small",
    "predict, demo model, 1,400 rows": (
        "predict {demo} small/train.csv --bathymetry small/bathymetry.tif --out small.csv"
    ),
    "predict, large model, 1,400 rows": "predict model small/train.csv --out large.csv",
    "evaluate, demo model, 600 rows": (
        "evaluate {demo} small/test.csv --bathymetry small/bathymetry.tif --out scores"
    ),
    "clusters, demo model, 1,400 rows": (
        "clusters {demo} small/train.csv --bathymetry small/bathymetry.tif --out sheet.png"
    ),
    "map, demo model, 76,800 cells": (
        "map {demo} small/bathymetry.tif --query-image query.jpg --out small_map"
    ),
    "map, demo model, the terrain": "map {demo} bathymetry.tif --query-image query.jpg --out map",
    "map, large model, the terrain": "map model bathymetry.tif --query-image query.jpg --out large",
    "plan, 3 km on 76,800 cells": (
        "plan small_map/utility.tif --start 585800 5228600 --budget 3000 --out small.geojson"
    ),
    "plan, 30 km on the terrain": (
        "plan map/utility.tif --start {x} {y} --end {x} {y} --budget 30000 "
        "--bathymetry bathymetry.tif --out large.plan"
    ),
    "replay, demo model, 160 frames and 76,800 cells": "replay {demo} small/dive --out small_dive",
    "replay, large model, 160 frames and the terrain": "replay model dive --out large_dive",
    "extract, 160 frames and 76,800 cells": "extract small/dive --out small_survey",
    "extract, 160 frames and the terrain": "extract dive --out large_survey",
    "check, demo model, 160 frames and 76,800 cells": "check {demo} small/dive",
    "check, large model, 160 frames and the terrain": "check model dive",
}


def run(subject: Subject) -> None:
    print("\nCommands")
    for line in COMMANDS.values():
        for name in re.findall(r"--out (\S+)", line):
            shutil.rmtree(subject.folder / name, ignore_errors=True)
            (subject.folder / name).unlink(missing_ok=True)
    depth = read_bathymetry(subject.folder / "bathymetry.tif").depth
    x_m, y_m = depth.centres(depth.rows // 2, depth.columns // 2)
    for name, line in COMMANDS.items():
        words = [word.format(demo=DEMO_MODEL, x=x_m, y=y_m) for word in line.split()]
        print(f"  {name}: {cost_of(subject.folder, *AVF, *words)}", flush=True)
