import threading
import time
from contextlib import contextmanager

from benchmarks.vehicle import Vehicle

ALL = ("image", "audio", "bathymetry")


class Dive:
    """A vehicle that flies at 10 Hz on a thread, until its rig closes."""

    def __init__(self, rig, depth, **options):
        self.rig, self.vehicle = rig, Vehicle(rig.node, depth, time.time_ns(), 0.1, **options)
        self.answers, self.pause_s, self._stop = rig.client.observations, 0.1, threading.Event()
        (thread := threading.Thread(target=self._fly)).start()
        rig.callback(thread.join)
        rig.callback(self._stop.set)

    def _fly(self):
        while not self._stop.wait(self.pause_s):
            self.vehicle.step()

    def is_sound(self, answer):
        return answer.sensors == ALL and answer.position == self.vehicle.position(answer.stamp_ns)

    def recovers(self):
        self.answers.clear()
        self.rig.wait(lambda: self.answers and self.is_sound(self.answers[-1]))

    def next_answers(self, count):
        self.answers.clear()
        self.rig.wait(lambda: len(self.answers) >= count)
        return list(self.answers)

    @contextmanager
    def fault(self, name):
        self.vehicle.faults = {name}
        try:
            yield
        finally:
            self.vehicle.faults, self.pause_s = set(), 0.1
        self.recovers()
