"""What an interrupted training leaves behind, so that the same command carries on from there."""

import logging
import os
from pathlib import Path
from typing import Any

import torch

_log = logging.getLogger(__name__)


class Checkpoints:
    """A training is repeatable, so its nth slow step is always the same one, and has file n.

    Each file holds the random generators too, and the result equals an unbroken training's.
    `key` stands for the data and settings; files of another key are never read.
    """

    def __init__(self, folder: Path | None, key: str = "") -> None:
        self._folder, self._key, self._count = folder, key, 0
        if folder and any(folder.glob(f"{key}-*.pt")):
            _log.info("Resuming the interrupted training in %s", folder)
        elif folder and folder.is_dir():
            _log.warning("%s: left by other data or settings, so training starts afresh", folder)

    def next(self) -> tuple[int, dict[str, Any] | None]:
        """The next step's number, and its state if one was saved."""
        self._count += 1
        path = self._path(self._count)
        if path is None or not path.is_file():
            return self._count, None
        saved = torch.load(path, "cpu", weights_only=True)
        torch.set_rng_state(saved["random"])
        torch.cuda.set_rng_state_all(saved["gpu_random"])
        return self._count, saved

    def save(self, number: int, state: dict[str, Any]) -> None:
        if path := self._path(number):
            on_gpu = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
            path.parent.mkdir(parents=True, exist_ok=True)
            with (unfinished := path.with_suffix(".part")).open("wb") as file:
                torch.save({**state, "random": torch.get_rng_state(), "gpu_random": on_gpu}, file)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(path)

    def _path(self, number: int) -> Path | None:
        return self._folder / f"{self._key}-{number}.pt" if self._folder else None
