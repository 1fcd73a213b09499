"""How a replay differs from an earlier one of the same bag."""

import csv
from collections import Counter
from collections.abc import Iterator
from math import dist
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

ANSWERS = "observations.csv"
MAX_MOVE_M = 0.5
MAX_SHIFT = 0.05  # of a probability, or of the span of the earlier utility

Row = dict[str, str]


def read_answers(folder: Path) -> dict[tuple[str, int], Row]:
    """By stamp, and by how often that stamp has come before."""
    if not (path := folder / ANSWERS).is_file():
        raise Refusal(f"{folder}: no {ANSWERS} here; give the --out of an earlier replay")
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        rows, seen = list(csv.DictReader(file)), Counter[str]()
    try:
        for row in rows:
            int(row["stamp_ns"]), _position(row), row["label"], row["unknown"], _odds(row)
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise Refusal(f"{path}: not as `avf replay` wrote it; replay the bag again") from error
    answers = {}
    for row in rows:
        answers[row["stamp_ns"], seen[row["stamp_ns"]]] = row
        seen[row["stamp_ns"]] += 1
    return answers


def differences(earlier: Path, now: Path, tolerance: float) -> list[str]:
    """A line for each way in which more than this share of the answers, or of the cells, moved."""
    found = list(_of_answers(read_answers(earlier), read_answers(now), tolerance))
    for name in ("habitat.tif", "probabilities.tif", "utility.tif"):
        if (was := (earlier / name).is_file()) != (now / name).is_file():
            found.append(f"{name}: only the {'earlier' if was else 'new'} replay has it")
        elif was:
            found += (f"{name}: {line}" for line in _of_map(earlier / name, now / name, tolerance))
    return found


def _position(row: Row) -> tuple[float, float] | None:
    return (float(row["x"]), float(row["y"])) if row["x"] else None


def _odds(row: Row) -> dict[str, float]:
    return {name: float(value) for name, value in row.items() if name.startswith("p_")}


def _changes(was: Row, now: Row) -> Iterator[tuple[str, str]]:
    if was["label"] != now["label"]:
        yield "changed class", f"{was['label']} to {now['label']}"
    if was["unknown"] != now["unknown"]:
        yield "changed their flag", "now unknown" if now["unknown"] == "1" else "now trusted"
    one, other = _position(was), _position(now)
    if bool(one) != bool(other) or (one and other and dist(one, other) > MAX_MOVE_M):
        yield f"moved over {MAX_MOVE_M:g} m", "" if one and other else "no position in one"
    before, after = _odds(was), _odds(now)
    if any(abs(before.get(name, 0) - after.get(name, 0)) > MAX_SHIFT for name in before | after):
        yield f"changed a probability by over {MAX_SHIFT:g}", ""


def _of_answers(was: dict[Any, Row], now: dict[Any, Row], tolerance: float) -> Iterator[str]:
    kinds: dict[str, list[tuple[str, str]]] = {}
    for key in (keys := was | now):
        if key in was and key in now:
            changes = list(_changes(was[key], now[key]))
        else:
            changes = [("are missing" if key in was else "are new", "")]
        for kind, detail in changes:
            kinds.setdefault(kind, []).append((key[0], detail))
    for kind, cases in kinds.items():
        if len(cases) > tolerance * len(keys):
            yield (
                f"{ANSWERS}: {len(cases):,} of {len(keys):,} answers {kind}, first at stamp_ns "
                f"{cases[0][0]}{_commonest(Counter(detail for _, detail in cases if detail))}"
            )


def _commonest(counts: Counter[str]) -> str:
    return "".join(f"; {detail}: {count:,}" for detail, count in counts.most_common(4))


def _read(path: Path) -> tuple[Any, Array, dict[str, str]]:
    """Its geometry, its bands with NaN for unknown, and its tags."""
    try:
        with rasterio.open(path, driver="GTiff") as file:
            values = file.read(masked=True, out_dtype=np.float32).filled(np.nan)
            return (file.crs, file.transform, values.shape), values, file.tags()
    except rasterio.errors.RasterioIOError as error:
        raise Refusal(f"{path}: not a whole GeoTIFF; replay the bag again") from error


def _of_map(earlier: Path, path: Path, tolerance: float) -> Iterator[str]:
    (place, was, old_tags), (new_place, now, tags) = _read(earlier), _read(path)
    if place != new_place:
        yield f"its cells or bands are others: {was.shape[::-1]} before, and {now.shape[::-1]} now"
        return
    known = np.isfinite(was).any(0) | np.isfinite(now).any(0)
    scale = (
        np.ptp(was[np.isfinite(was)]) if path.stem == "utility" and np.isfinite(was).any() else 1
    )
    moved = known & ~(np.abs(now - was) <= MAX_SHIFT * scale).all(0)
    if moved.sum() > tolerance * known.sum():
        counts = Counter[str]()
        if path.stem == "habitat":
            pairs = np.nan_to_num([was[0][moved], now[0][moved]], nan=-1).astype(int)
            for (a, b), count in zip(*np.unique(pairs.T, axis=0, return_counts=True), strict=True):
                names = old_tags.get(f"CLASS_{a}", "unknown"), tags.get(f"CLASS_{b}", "unknown")
                counts[" to ".join(names)] = int(count)
        yield f"{moved.sum():,} of {known.sum():,} cells changed{_commonest(counts)}"
