"""footprint.npz: enough about a training table to tell whether a test table is new."""

import hashlib
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from scipy.spatial import KDTree

from avf_ros.files.rasters import Raster
from avf_ros.files.survey_groups import near_m
from avf_ros.files.survey_positions import row_places
from avf_ros.files.survey_rows import SurveyTable
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

FILE_NAME = "footprint.npz"
HASHED_BYTES = 2**20  # of each file, with its size: a recording may be hours long


def write_footprint(folder: Path, table: SurveyTable, raster: Raster | None) -> None:
    places = row_places(table, raster)
    np.savez_compressed(
        folder / FILE_NAME,
        places_m=np.unique(places[np.isfinite(places).all(1)].round(), axis=0),
        near_m=near_m(raster),
        files=np.setdiff1d(_file_hashes(table), np.uint64(0)),
        groups=np.setdiff1d(_group_hashes(table), np.uint64(0)),
    )


def overlaps(folder: Path, table: SurveyTable, raster: Raster | None) -> list[str]:
    """A warning for each way in which the table's rows are not new to the model in `folder`."""
    path = folder / FILE_NAME
    if not path.is_file():
        return [f"the model has no {FILE_NAME}, so nearness to its training rows is not checked"]
    try:
        with np.load(path) as stored:
            trained, limit_m, files, groups = (
                stored[name] for name in ("places_m", "near_m", "files", "groups")
            )
    except (ValueError, KeyError, EOFError, BadZipFile) as error:
        raise Refusal(f"{path}: damaged; copy the bundle again") from error
    places = row_places(table, raster)
    distances_m, _ = KDTree(trained).query(places[np.isfinite(places).all(1)])
    counts = {
        f"lie within {limit_m:.0f} m of a training row": (distances_m < limit_m).sum(),
        "have a file that was trained on": np.isin(_file_hashes(table), files).any(1).sum(),
        "are in a group that was trained on": np.isin(_group_hashes(table), groups).sum(),
    }
    return [
        f"{count} of {len(table.rows)} test rows {how}, which flatters the scores"
        for how, count in counts.items()
        if count
    ]


def _file_hashes(table: SurveyTable) -> Array:
    """[rows, 2]; 0 where there is no file."""
    hashes: dict[Path | None, int] = {}
    for path in {path for row in table.rows for path in (row.image, row.audio)}:
        if path and path.is_file():
            with path.open("rb") as file:
                hashes[path] = _hash(b"%d " % path.stat().st_size + file.read(HASHED_BYTES))
    return np.array([(hashes.get(r.image, 0), hashes.get(r.audio, 0)) for r in table.rows], "u8")


def _group_hashes(table: SurveyTable) -> Array:
    return np.array(
        [_hash(r.group.casefold().encode()) if r.group else 0 for r in table.rows], "u8"
    )


def _hash(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:6], "big")
