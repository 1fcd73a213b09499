"""Usage: python -m benchmarks.soak [HOURS] [SEED]. A simulated dive at 2 Hz, played to `avf run`
as fast as it answers, with faults at random. It exits with status 1 if the nodes do not hold up.
"""

import random
import resource
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.rasters import read_bathymetry
from avf_ros.nodes.client import Client, spinning_node, wait_until
from avf_ros.sensing.records import NS_PER_S
from avf_ros.simulation.world import simulate
from benchmarks.vehicle import FAULTS, Vehicle

NODES = ("classifier", "mapper", "planner")
KINDS = (*FAULTS, "loop", "full disk")
SPELL_FRAMES = 120


class Soak:
    def __init__(self, node: object, folder: Path, run: psutil.Process, seed: int) -> None:
        self._run, self._random, self._answered = run, random.Random(seed), threading.Event()
        self.client = Client(node, lambda _: self._answered.set())
        self.vehicle = Vehicle(
            node, read_bathymetry(folder / "bathymetry.tif").depth, time.time_ns()
        )
        self.injected, self.stalls = Counter[str](), 0
        # Every kind comes once to begin with. Later a restart would hide a leak, so none is killed.
        self._first = self._random.sample(KINDS, len(KINDS)) + [f"kill {name}" for name in NODES]

    def process(self, name: str) -> psutil.Process:
        def found() -> list[psutil.Process]:
            alive = (child for child in self._run.children() if child.status() != "zombie")
            return [child for child in alive if f"avf_ros.nodes.{name}" in child.cmdline()]

        assert wait_until(found, 30)
        return found()[0]

    def memory_mb(self) -> list[float]:
        return [self.process(name).memory_info().rss / 1e6 for name in NODES]

    def frame(self, timeout_s: float) -> float | None:
        """Seconds until its answer; None if there is none in time."""
        start, stamp_ns, answers = (
            time.perf_counter(),
            self.vehicle.step(),
            self.client.observations,
        )
        while not (answers and answers[-1].stamp_ns == stamp_ns):
            if not self._answered.wait(start + timeout_s - time.perf_counter()):
                return None
            self._answered.clear()
        return time.perf_counter() - start

    def recover(self, fault: str) -> None:
        """Output has to resume, from all three sensors and at the true position."""
        for _ in range(300):
            self.frame(0.1)
            last = self.client.observations[-1] if self.client.observations else None
            at = self.vehicle.position(self.vehicle.now_ns)
            if last and len(last.sensors) == 3 and last.position == at:
                return
        self.stalls += 1
        print(f"no recovery after {fault}: {last and last.set_aside}", flush=True)

    def spell(self) -> list[float]:
        """A minute: half of them begin with a fault. Returns the latencies after it."""
        frames, mapper = SPELL_FRAMES, self.process("mapper")
        if self._first or self._random.random() < 0.5:
            fault = self._first.pop() if self._first else self._random.choice(KINDS)
            self.injected[fault] += 1
            self.vehicle.faults = {fault}
            if fault == "loop":
                self.vehicle.now_ns -= 600 * NS_PER_S
            elif fault == "full disk":
                mapper.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
                time.sleep(3.5)  # for a save to fall due
            elif fault.startswith("kill"):
                self.process(fault.split()[1]).kill()
                time.sleep(4)
            for _ in range(length := self._random.randint(1, 40)):
                self.frame(0.01)
            self.process("mapper").rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            self.vehicle.faults, frames = set(), frames - length
            self.recover(fault)
        return [self.frame(1) or 1 for _ in range(frames)]


def soak(folder: Path, hours: int, seed: int) -> bool:
    simulate(folder, rows=0)
    namespace = f"/soak_{time.time_ns()}"
    options = ["--bathymetry", folder / "bathymetry.tif", "--query-class", "kelp"]
    options += ["--namespace", namespace, "--state-dir", folder]
    command, log = [sys.executable, "-m", "avf_ros.cli", "run", DEMO_MODEL, *options], []
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run,
        spinning_node("soak", namespace) as node,
    ):
        threading.Thread(target=log.extend, args=[run.stderr], daemon=True).start()
        try:
            dive, memory, latency = Soak(node, folder, psutil.Process(run.pid), seed), [], []
            dive.client.grid("utility_grid")
            for _ in range(15):  # until the planner has found the pose too
                time.sleep(0.2)
                dive.recover("the start")
            dive.client.plan_survey(5400 * hours + 5000)
            for hour in range(hours):
                spells, sizes = zip(
                    *((dive.spell(), dive.memory_mb()) for _ in range(60)), strict=True
                )
                latency.append(np.percentile(np.concatenate(spells), [50, 99]) * 1e3)
                memory.append(np.min(sizes[30:], 0))  # a leak raises the floor; a plan does not
                print(
                    f"hour {hour + 1}: {np.round(memory[-1])} MB, {latency[-1].round(1)} ms",
                    flush=True,
                )
        finally:
            run.terminate()
    kills = sum(count for fault, count in dive.injected.items() if fault.startswith("kill"))
    crashes = sum("started again" in line or "Traceback" in line for line in log) - kills
    growth = np.max(memory, 0) / memory[0] - 1
    print(f"{dive.injected.total()} faults of {len(dive.injected)} kinds, {kills} of them kills")
    print(f"{crashes} crashes, {dive.stalls} stalls, {len(log)} log lines")
    print("growth after the first hour:", *map("{} {:.1%}".format, NODES, growth))
    slowed = latency[-1][0] > 1.25 * latency[0][0]
    return not (crashes or dive.stalls or growth.max() > 0.05 or slowed or run.returncode)


if __name__ == "__main__":
    hours, seed = [*map(int, sys.argv[1:]), *(10, 0)[len(sys.argv) - 1 :]]
    with TemporaryDirectory() as scratch:
        raise SystemExit(not soak(Path(scratch), hours, seed))
