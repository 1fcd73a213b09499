"""What a node keeps on disk, so that a restart in the middle of a dive loses seconds."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from avf_ros.autonomy.chart import Chart
from avf_ros.autonomy.site import LEAST_CELLS, is_same_site, sample_of
from avf_ros.files.state import State, read_state, write_state
from avf_ros.nodes.parameters import MapParameters
from avf_ros.sensing.grid import Grid

SAVE_PERIOD_S = 3.0


class Keeper:
    """A state is offered back only to the same model, at the same site, and soon after."""

    def __init__(self, node_name: str, model: str, chart: Chart, settings: MapParameters) -> None:
        self.outcome = "nothing was saved"
        self._problems: dict[Path, str] = {}
        self._model, self._chart = model, chart
        home = Path(os.environ.get("ROS_HOME") or "~/.ros") / "avf_ros"
        self._stem = Path(settings.state_dir or home).expanduser() / node_name.lstrip("/")
        self._is_on, self._within_s = settings.state_dir != "none", settings.resume_within_s
        self._next_save = 0.0
        self._saved: object = None
        # Until the site is known, a file of its own spares the one that may yet be resumed.
        self._early, self._main = self._fresh("early"), self._fresh("state")
        self._knows_site = False

    def _path(self, kind: str) -> Path:
        return self._stem.with_suffix(f".{kind}.npz")

    def read(self, kind: str) -> State | None:
        return read_state(self._path(kind), self._model) if self._is_on else None

    def write(self, kind: str, state: State, compress: bool = True) -> bool:
        with self._on_disk(kind) as path:
            if self._is_on:
                write_state(path, self._model, state, compress)
        return path not in self._problems

    @contextmanager
    def _on_disk(self, kind: str) -> Iterator[Path]:
        try:
            yield (path := self._path(kind))
            self._problems.pop(path, None)
        except OSError as error:
            self._problems[path] = (
                f"{path} cannot be saved ({error.strerror}), so a restart loses what is newer; "
                "free the disk, or set state_dir"
            )

    @property
    def problem(self) -> str:
        return next(iter(list(self._problems.values())), "")

    def _fresh(self, kind: str) -> tuple[State, float] | None:
        """And its age. That is negative if a power cut set the clock back."""
        if state := self.read(kind):
            if (age_s := time.time() - self._path(kind).stat().st_mtime) < self._within_s:
                return state, age_s
            self.outcome = f"the saved state is {age_s / 3600:.1f} h old, so of another dive"
        return None

    @property
    def _site(self) -> Grid | None:
        """Positions are in the map frame's system, which a new datum changes under one raster."""
        depth = self._chart.depth
        return depth and replace(depth, system=f"{depth.system} {self._chart.navigation.system}")

    def recall(self) -> Iterator[State]:
        """Each saved state once, as soon as it is known to apply. Grown ground is put back."""
        if early := self._early:
            self._early = None
            yield early[0]
        if self._knows_site or not (site := self._site):
            return
        if self._chart.is_growing and np.count_nonzero(np.isfinite(site.values)) < LEAST_CELLS:
            return
        main, self._main, self._knows_site, self._saved = self._main, None, True, None
        if main and is_same_site(ground := Grid.unpacked(main[0]), site, main[1]):
            if main[0]["is_growing"]:
                self._chart.add_earlier(replace(ground, system=""))
            self.outcome = f"resumed from {main[1]:.0f} s before"
            yield main[0]
        elif main:
            self.outcome = "the saved state is of another site"

    def keep(self, version: object, state: Callable[[], State], at_once: bool = False) -> None:
        """Every few seconds. `version` differs whenever the state does."""
        if not self._is_on or not (at_once or time.monotonic() >= self._next_save):
            return
        self._next_save = time.monotonic() + SAVE_PERIOD_S
        kind, growing = "state" if self._knows_site else "early", self._chart.is_growing
        if (version := (version, self._chart.version)) == self._saved:
            with self._on_disk(kind) as path:
                self._saved = None  # in case the file is gone
                os.utime(path)  # a quiet hour does not make it another dive's
                self._saved = version
            return
        values = state()
        if self._knows_site and (site := self._site):
            values.update(
                (site if growing else sample_of(site)).packed(), is_growing=np.array(growing)
            )
        if self.write(kind, values):
            self._saved = version
            if self._knows_site:
                with self._on_disk("early") as path:
                    path.unlink(missing_ok=True)
