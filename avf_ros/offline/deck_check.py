"""Before a dive: whether the topics will give this model what it needs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from avf_ros.autonomy.chart import Chart
from avf_ros.messages.clouds import POINT_CLOUD
from avf_ros.messages.headers import Message
from avf_ros.messages.inputs import FRAME_LOSS_CURE, INPUTS, Offer
from avf_ros.models.manifest import Manifest
from avf_ros.offline.intake import Intake
from avf_ros.sensing.cadence import missing_messages
from avf_ros.sensing.clocks import CLOCK_CURE, MAX_OFFSET_S, largest_offset
from avf_ros.sensing.continuity import Continuity
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import NS_PER_S, Frame, Position, Record, Sound, Soundings, Transforms
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.terrain import FAIR_COARSENING, TerrainSpec

MAX_LOST_SHARE = 0.05


class Finding(NamedTuple):
    subject: str
    found: str
    cure: str = ""
    """Empty for a pass."""

    def __str__(self) -> str:
        if self.cure:
            return f"FAIL  {self.subject}: {self.found}; {self.cure}"
        return f"PASS  {self.subject}: {self.found}"


def failed(subject: str, refusal: object) -> Finding:
    found, _, cure = str(refusal).rpartition("; ")
    return Finding(subject, found, cure) if found else Finding(subject, cure, "check its source")


class Inspection:
    """Give `intake` the messages, then ask for the findings."""

    def __init__(self, manifest: Manifest, chart: Chart) -> None:
        self.intake = Intake(chart, self._take)
        self._manifest = manifest
        self._chart = chart
        self._stamps: dict[str, list[int]] = defaultdict(list)
        self._delays_ns: dict[str, list[int]] = defaultdict(list)
        self._stream = Continuity()
        self._sound_runs = 0
        self._camera_id = ""
        self._spacing_m = chart.depth.resolution_m if chart.depth else None
        self._track: list[Position] = []
        self._next_fix_ns = 0

    def _take(self, record: Record, message: Message, arrival_ns: int) -> None:
        if isinstance(record, Grid):
            self._spacing_m = record.resolution_m
            self._stamps["bathymetry"].append(arrival_ns)
        elif not isinstance(record, Transforms):
            kinds = {Frame: "image", Sound: "audio", Soundings: "bathymetry"}
            name, end_ns = kinds.get(type(record), "pose"), record.stamp_ns
            if isinstance(record, Sound):
                self._sound_runs += not self._stream.continues(record)
                end_ns += record.duration_ns
            self._camera_id = record.frame_id if isinstance(record, Frame) else self._camera_id
            self._stamps[name].append(record.stamp_ns)
            self._delays_ns[name].append(arrival_ns - end_ns)
        self._chart.add(record)
        if (now_ns := self._chart.navigation.latest_ns) and abs(
            now_ns - self._next_fix_ns
        ) >= NS_PER_S:
            # A second behind, so that tf has caught up.
            if position := self._chart.navigation.locate(self._next_fix_ns, self._camera_id):
                self._track.append(position)
            self._next_fix_ns = now_ns

    def findings(self, offers: Mapping[str, Offer]) -> Iterator[Finding]:
        navigation, sensors = self._chart.navigation, self._manifest.sensors
        for name in (*sensors, "pose"):
            if name == "pose" and not navigation.has_pose and navigation.frame_id:
                yield Finding("pose type", f"from tf, in the frame {navigation.frame_id!r}")
            elif name in offers:
                yield from self._topic(name, offers[name])
        yield self._clocks()
        yield self._frames()
        if terrain := self._manifest.bathymetry:
            yield from self._seabed(terrain)
        if (audio := self._manifest.audio) and (sound := self._stream.last):
            try:
                audio.check_rate(sound.rate_hz)
                band = f"{audio.low_hz:g} to {audio.high_hz:g} Hz"
                yield Finding("sound band", f"{sound.rate_hz} Hz suits the model's {band}")
            except Refusal as refusal:
                yield failed("sound band", refusal)

    def _topic(self, name: str, offer: Offer) -> Iterator[Finding]:
        stamps, dropped = self._stamps[name], self.intake.dropped[name]
        if not offer.type_name:
            cure = (
                f"publish {' or '.join(INPUTS[name])}, or name its topic with --topic {name}=TOPIC"
            )
            yield Finding(f"{name} type", offer.problem.partition("; ")[0], cure)
            return
        if dropped > MAX_LOST_SHARE * len(stamps):
            yield failed(f"{name} type", f"{dropped} messages dropped: {self.intake.causes[name]}")
        else:
            yield Finding(f"{name} type", f"{offer.topic} is {offer.type_name}")
        is_map = name == "bathymetry" and offer.type_name != POINT_CLOUD
        yield self._rate(name, is_map)
        yield self._loss(name, offer, is_map)
        cure = ""
        if is_map and offer.latched is False and len(stamps) < 2:
            cure = "a node that starts later misses it: publish it transient-local, or repeat it"
        yield Finding(f"{name} QoS", offer.qos, cure)

    def _rate(self, name: str, is_map: bool) -> Finding:
        stamps, subject = self._stamps[name], f"{name} rate"
        if is_map and stamps:
            return Finding(subject, f"{len(stamps)} received")
        if len(stamps) < 2:
            cure = "start its driver, or listen for longer with --seconds"
            return Finding(subject, f"{len(stamps)} usable messages came", cure)
        if (period_s := float(np.median(np.diff(stamps))) / NS_PER_S) <= 0:
            return Finding(subject, "its stamps do not advance", "stamp each message in its driver")
        longest_s = self._chart.pairing.max_pose_gap_s
        slow = name == "pose" and period_s > longest_s
        return Finding(
            subject, f"{1 / period_s:.3g} Hz", f"publish every {longest_s:g} s or faster" * slow
        )

    def _loss(self, name: str, offer: Offer, is_map: bool) -> Finding:
        stamps, subject = self._stamps[name], f"{name} loss"
        cure = FRAME_LOSS_CURE if name == "image" else "publish it reliably, and check its driver"
        if name == "audio" and self._manifest.audio and stamps:
            gaps = max(self._sound_runs - 1, offer.lost)
            spoilt = gaps * self._manifest.audio.length_s * NS_PER_S > MAX_LOST_SHARE * np.ptp(
                stamps
            )
            return Finding(subject, f"{gaps} gaps in {len(stamps)} chunks", cure * bool(spoilt))
        lost = max(offer.lost, 0 if is_map else missing_messages(stamps))
        sent = lost + len(stamps) + self.intake.dropped[name]
        if not sent:
            return Finding(subject, "it has a publisher, but nothing arrives", cure)
        return Finding(subject, f"{lost} of {sent} lost", cure * (lost > MAX_LOST_SHARE * sent))

    def _clocks(self) -> Finding:
        if not (offset := largest_offset(self._delays_ns)):
            return Finding("clocks", "no two streams to compare")
        return Finding("clocks", str(offset), CLOCK_CURE * (offset.seconds > MAX_OFFSET_S))

    def _frames(self) -> Finding:
        navigation = self._chart.navigation
        if unrelated := self.intake.unrelated:
            return failed("frames", unrelated)
        if not self._track:
            return Finding(
                "frames", "the vehicle has no position", "start its navigation, or get a fix"
            )
        camera = f"; {navigation.camera_note}" if navigation.camera_note else ""
        return Finding("frames", f"positions are in {self._track[-1].frame_id!r}{camera}")

    def _seabed(self, spec: TerrainSpec) -> Iterator[Finding]:
        depth, navigation = self._chart.depth, self._chart.navigation
        if self._spacing_m:
            coarse = self._spacing_m > FAIR_COARSENING * spec.resolution_m
            cure = "use a finer grid, or train on this one" * coarse
            yield Finding(
                "spacing",
                f"cells are {self._spacing_m:g} m, and the model's are {spec.resolution_m:g} m",
                cure,
            )
        elif depth:
            yield Finding("spacing", f"soundings are gridded at {spec.resolution_m:g} m")
        if depth is None:
            cure = "publish bathymetry, or give --bathymetry"
            yield from (
                Finding(subject, "there is no map", cure) for subject in ("on the map", "depths")
            )
            return
        track = [(at.x_m, at.y_m) for at in self._track if at.frame_id == depth.frame_id]
        beneath = depth.at(*depth.own_coordinates(navigation.system, *np.reshape(track, (-1, 2)).T))
        known = beneath[np.isfinite(beneath)]
        cure = "check the map, and the --datum of a local frame" * (2 * len(known) <= len(track))
        yield Finding(
            "on the map", f"{len(known)} of {len(track)} positions are over known ground", cure
        )
        where = "beneath the vehicle" if len(known) else "on the map"
        known = known if len(known) else depth.values[np.isfinite(depth.values)]
        low_m, high_m = spec.trusted_depths_m
        outside = np.mean((known < low_m) | (known > high_m)) > 0.1
        yield Finding(
            "depths",
            f"{known.min():.1f} to {known.max():.1f} m {where}, and the model was trained on "
            f"{spec.depth_min_m:.1f} to {spec.depth_max_m:.1f} m",
            "check --depth-unit, or train on these depths" * bool(outside),
        )
