"""Results appear whole or not at all, and replace nothing unless asked to."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from avf_ros.sensing.refusal import Refusal


@contextmanager
def staged(
    folder: Path, names: Sequence[str], overwrite: bool, inputs: Sequence[Path | None] = ()
) -> Iterator[Path]:
    """A scratch folder whose entries move into `folder` if the block succeeds.

    `names` are all that the command may write. With `overwrite`, every one of them is removed,
    so that no result of an earlier run is left among the new ones.
    """
    earlier = [folder / name for name in names if os.path.lexists(folder / name)]
    for path in earlier:
        if any(source and source.resolve().is_relative_to(path.resolve()) for source in inputs):
            raise Refusal(f"{path}: this is also an input; choose another --out")
        if not overwrite:
            raise Refusal(f"{path}: already exists; choose another --out, or add --overwrite")
    with _scratch_near(folder) as scratch:
        yield scratch
        folder.mkdir(parents=True, exist_ok=True)
        for path in earlier:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        for path in list(scratch.iterdir()):
            path.rename(folder / path.name)


def check_new_bundle(folder: Path) -> None:
    """Refuses a place that `staged_bundle` could not use, before any work is done."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(
            f"{folder}: already exists, and a model is never overwritten; use a new --out"
        )
    with _scratch_near(folder.resolve().parent):
        pass


@contextmanager
def staged_bundle(folder: Path) -> Iterator[Path]:
    """A scratch folder that becomes `folder` in one step, and never replaces anything."""
    check_new_bundle(folder)
    folder = folder.resolve()
    with _scratch_near(folder.parent) as scratch:
        (scratch / "bundle").mkdir()
        yield scratch / "bundle"
        folder.parent.mkdir(parents=True, exist_ok=True)
        (scratch / "bundle").rename(folder)


@contextmanager
def _scratch_near(folder: Path) -> Iterator[Path]:
    """On the file system of `folder`, which is not created until there is something to keep."""
    home = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    if not home.is_dir():
        raise Refusal(f"{home}: a file, where a folder is needed; choose another --out")
    with TemporaryDirectory(prefix=".avf-", dir=home) as scratch:
        yield Path(scratch)
