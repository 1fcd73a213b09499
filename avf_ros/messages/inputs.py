"""The input topics, and the types that each accepts. Live and replay share these decoders."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from avf_ros.messages import audio_common as audio
from avf_ros.messages import poses
from avf_ros.messages.clouds import POINT_CLOUD, decode_point_cloud
from avf_ros.messages.grids import GRID_MAP, decode_grid_map
from avf_ros.messages.headers import Message
from avf_ros.messages.images import COMPRESSED_IMAGE, IMAGE, decode_compressed_image, decode_image
from avf_ros.messages.sounds import HYDROPHONE_SAMPLES, decode_hydrophone
from avf_ros.sensing.clocks import Clocks
from avf_ros.sensing.conventions import Conventions
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Record, Transforms
from avf_ros.sensing.refusal import Refusal

INPUTS = {
    "image": (IMAGE, COMPRESSED_IMAGE),
    "audio": (HYDROPHONE_SAMPLES, audio.AUDIO_STAMPED, audio.AUDIO_DATA_STAMPED, audio.AUDIO_DATA),
    "audio_info": (audio.AUDIO_INFO,),
    "bathymetry": (GRID_MAP, POINT_CLOUD),
    "pose": (*poses.POSES, poses.NAV_SAT_FIX),
    "tf": (poses.TF_MESSAGE,),
    "tf_static": (poses.TF_MESSAGE,),
}
NAVIGATION = ("pose", "tf", "tf_static")
OPTIONAL = ("audio_info", "tf", "tf_static")
FRAME_LOSS_CURE = "start the camera's process with fastdds.xml, or publish reliably or compressed"


@dataclass(frozen=True)
class Offer:
    """What is on an input's topic. The QoS is None where a bag did not record it."""

    topic: str
    type_name: str = ""
    reliable: bool | None = None
    latched: bool | None = None
    lost: int = 0
    """Messages that DDS knows were sent, and never came."""
    problem: str = ""
    """Why nothing can arrive."""

    @property
    def qos(self) -> str:
        if self.reliable is None:
            return "not recorded; the nodes match whatever is offered"
        reliability = "reliable" if self.reliable else "best effort"
        return f"{reliability} and {'transient-local' if self.latched else 'volatile'}"


def inputs_for(sensors: Iterable[str], has_raster: bool) -> set[str]:
    """What a classifier listens to. Frames set the pace even if its model does not look at them."""
    names = {"image", *NAVIGATION, *sensors} - ({"bathymetry"} if has_raster else set())
    return names | {"audio_info"} if "audio" in names else names


def beside(topic: str, name: str) -> str:
    """The topic `name` in the namespace of another."""
    return f"{topic.rpartition('/')[0]}/{name}"


class Decoder:
    """Turns one vehicle's messages into records, in their order of arrival."""

    def __init__(self, conventions: Conventions) -> None:
        self._stream = audio.ByteStream()
        self.clocks = Clocks()
        self._single: dict[str, Callable[[Message], Record]] = {
            IMAGE: partial(decode_image, bits=conventions.image_bits),
            COMPRESSED_IMAGE: partial(decode_compressed_image, bits=conventions.image_bits),
            HYDROPHONE_SAMPLES: decode_hydrophone,
            audio.AUDIO_STAMPED: audio.decode_audio_stamped,
            GRID_MAP: partial(decode_grid_map, conventions=conventions),
            POINT_CLOUD: decode_point_cloud,
            **dict.fromkeys(poses.POSES, poses.decode_pose),
            poses.NAV_SAT_FIX: poses.decode_fix,
        }

    @property
    def undescribed_sound(self) -> Refusal | None:
        """The refusal for sound that is still held, should no more messages come."""
        return Refusal(audio.NO_INFO) if self._stream.is_holding else None

    def decode(
        self, name: str, type_name: str, message: Message, arrival_ns: int
    ) -> Sequence[Record]:
        """Raises `Refusal` for a message that cannot be used."""
        if type_name in self._single:
            return [self.dated(name, self.undated(type_name, message), arrival_ns)]
        if type_name == poses.TF_MESSAGE:
            return [poses.decode_transforms(message, static=name == "tf_static")]
        if type_name == audio.AUDIO_INFO:
            return self._stream.describe(message)
        # Sound with no stamp is dated on the other sensors' clock.
        sounds = self._stream.add(message, arrival_ns + self.clocks.skew_ns)
        return [self.clocks.dated(name, sound, arrival_ns) for sound in sounds]

    def undated(self, type_name: str, message: Message) -> Record:
        """For a frame, the costly half of `decode`. Any thread may do it, in any order."""
        return self._single[type_name](message)

    def dated(self, name: str, record: Record, arrival_ns: int) -> Record:
        if isinstance(record, Grid | Transforms):
            return record
        return self.clocks.dated(name, record, arrival_ns)
