"""Reads a raster in a process of its own: GDAL and PROJ would stay in a node, at 75 MB."""

import pickle
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

from avf_ros.sensing.conventions import GridConventions
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.refusal import Refusal


def read_depth(path: Path, conventions: GridConventions) -> Grid:
    given = (getattr(conventions, each.name) for each in fields(GridConventions))
    command = [sys.executable, "-m", "avf_ros.nodes.raster_process", str(path), *given]
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Refusal(cause or f"{path}: its reader ended with status {done.returncode}")
    return pickle.loads(done.stdout)


def _main(path: str, *conventions: str) -> str | None:
    try:
        from avf_ros.files.rasters import read_bathymetry

        depth = read_bathymetry(Path(path), GridConventions(*conventions)).depth
    except ModuleNotFoundError as error:
        return f"{path}: a raster file needs {error.name}; install python3-{error.name}"
    except Refusal as refusal:
        return " ".join(str(refusal).split())
    pickle.dump(depth, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
    return None


if __name__ == "__main__":
    raise SystemExit(_main(*sys.argv[1:]))
