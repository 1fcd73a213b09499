"""Arrays on disk that a power cut or a full disk leaves as they last were."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from avf_ros.sensing.records import Array

FORMAT_VERSION = 1

State = dict[str, Array]


def write_state(path: Path, model: str, state: State, compress: bool = True) -> None:
    """Raises `OSError`, and leaves the earlier file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    save: Any = np.savez_compressed if compress else np.savez
    draft = path.with_suffix(".part")
    try:
        with draft.open("wb") as file:
            save(file, format_version=FORMAT_VERSION, model=model, **state)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def read_state(path: Path, model: str) -> State | None:
    """None unless the file is whole, and of this model and format."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            if (stored["format_version"], stored["model"]) == (FORMAT_VERSION, model):
                return dict(stored)
    except Exception:  # a missing file, or any of the ways in which a zip can be damaged
        pass
    return None
