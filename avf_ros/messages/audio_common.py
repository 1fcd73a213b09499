"""The two ROS packages named audio_common_msgs: one over GStreamer, one over PortAudio."""

import re
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from avf_ros.messages.headers import Message, stamp_ns
from avf_ros.messages.sounds import first_channel
from avf_ros.sensing.records import NS_PER_S, Array, Sound
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.spectrogram import make_sound

AUDIO_DATA = "audio_common_msgs/msg/AudioData"
AUDIO_DATA_STAMPED = "audio_common_msgs/msg/AudioDataStamped"
AUDIO_INFO = "audio_common_msgs/msg/AudioInfo"
AUDIO_STAMPED = "audio_common_msgs/msg/AudioStamped"

NO_INFO = "no AudioInfo says what its bytes are; publish audio_info beside it"
INFO_WAIT_NS = 12 * NS_PER_S  # it is sent every 5 s
MAX_HELD_CHUNKS = 20_000
FOREIGN_CLOCK_NS = 3600 * NS_PER_S

_PORTAUDIO = {1: "float32", 2: "int32", 8: "int16", 16: "int8", 32: "uint8"}
_GSTREAMER = re.compile(r"([SU])(8|16|24|32)(_32)?(LE|BE)?|F(32|64)(LE|BE)")


def decode_audio_stamped(message: Message) -> Sound:
    info = message.audio.info
    if not (kind := _PORTAUDIO.get(info.format)):
        raise Refusal(f"the sample format {info.format} is none of {_PORTAUDIO}")
    values = np.asarray(getattr(message.audio.audio_data, f"{kind}_data"), kind)
    samples = _full_scale(first_channel(values, int(info.channels)), 8 * values.itemsize)
    return make_sound(stamp_ns(message), int(info.rate), samples)


def _full_scale(values: Array, bits: int) -> Array:
    samples = values.astype(np.float32, copy=False)
    if values.dtype.kind != "f":
        samples *= np.float32(2.0 ** (1 - bits))
    if values.dtype.kind == "u":
        samples -= 1
    return samples


def pcm_reader(info: Message) -> Callable[[Array], Array]:
    """From bytes to the first channel's samples, as an AudioInfo describes them."""
    if info.coding_format.lower() not in ("wave", "wav", "pcm", "raw"):
        raise Refusal(
            f"the sound is coded as {info.coding_format.upper() or 'nothing named'}, which is not "
            "decoded; start audio_capture with format:=wave"
        )
    if not (named := _GSTREAMER.fullmatch(info.sample_format.upper().replace("_LE", "LE"))):
        raise Refusal(f"the sample format {info.sample_format!r} is not known; use S16LE or F32LE")
    bits = int(named[2] or named[5])
    order = ">" if named[0].endswith("BE") else "<"
    kind = order + {"S": "i", "U": "u", "F": "f"}[named[0][0]]
    return partial(_read_pcm, kind, bits, 4 if named[3] else bits // 8, int(info.channels))


def _read_pcm(kind: str, bits: int, size: int, channels: int, data: Array) -> Array:
    if len(data) % size:
        raise Refusal(f"{len(data)} bytes are not whole samples of {size} bytes")
    if bits != 24:
        return _full_scale(first_channel(data.view(f"{kind}{size}"), channels), bits)
    # Each value is read as 32 bits, of which the high 8 are not its own and are shifted out.
    padded = np.concatenate([data[:1], data, data[:1]])
    start = 0 if (kind[0], size) == (">", 3) else 1
    words = np.ndarray(len(data) // size, f"{kind}4", padded, start, size)
    return _full_scale(first_channel(words, channels) << 8, 32)


class ByteStream:
    """AudioData or AudioDataStamped. Bytes are held until an AudioInfo says what they are."""

    def __init__(self) -> None:
        self._read: Callable[[Array], Array] | None = None
        self._rate_hz = 0
        self._cause = ""
        self._held: deque[tuple[Message, int]] = deque(maxlen=MAX_HELD_CHUNKS)
        self._clock_offset_ns = 0

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def describe(self, info: Message) -> list[Sound]:
        """Returns the sound that was held."""
        held, self._held = self._held, deque(maxlen=MAX_HELD_CHUNKS)
        try:
            self._read, self._rate_hz = pcm_reader(info), int(info.sample_rate)
        except Refusal as refusal:
            self._read, self._cause = None, str(refusal)
            raise
        return [sound for message, arrival_ns in held for sound in self.add(message, arrival_ns)]

    def add(self, message: Message, arrival_ns: int) -> list[Sound]:
        """`arrival_ns` dates a chunk whose stamp is missing, or from GStreamer's own clock."""
        if self._read is None:
            self._hold(message, arrival_ns)
            return []
        stamped = hasattr(message, "header")
        data = np.frombuffer((message.audio if stamped else message).data, np.uint8)
        sound = make_sound(0, self._rate_hz, self._read(data))
        start_ns = arrival_ns - sound.duration_ns
        if own_ns := stamped and stamp_ns(message):
            if abs(start_ns - own_ns - self._clock_offset_ns) > FOREIGN_CLOCK_NS:
                foreign = abs(start_ns - own_ns) > FOREIGN_CLOCK_NS
                self._clock_offset_ns = start_ns - own_ns if foreign else 0
            start_ns = own_ns + self._clock_offset_ns
        return [Sound(start_ns, sound.rate_hz, sound.samples)]

    def _hold(self, message: Message, arrival_ns: int) -> None:
        if self._cause:
            raise Refusal(self._cause)
        self._held.append((message, arrival_ns))
        if abs(arrival_ns - self._held[0][1]) > INFO_WAIT_NS:
            self._held.popleft()
            raise Refusal(NO_INFO)
