"""avf_ros/HydrophoneSamples."""

import numpy as np

from avf_ros.messages.headers import Make, Message, encode_header, stamp_ns
from avf_ros.sensing.records import Array, Sound
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.spectrogram import make_sound

HYDROPHONE_SAMPLES = "avf_ros/msg/HydrophoneSamples"


def decode_hydrophone(message: Message) -> Sound:
    samples = first_channel(np.asarray(message.samples, np.float32), int(message.channels))
    return make_sound(stamp_ns(message), int(message.sample_rate_hz), samples)


def first_channel(interleaved: Array, channels: int) -> Array:
    """Averaging spaced hydrophones would notch the spectrum."""
    if channels < 1 or len(interleaved) % channels:
        raise Refusal(f"{len(interleaved)} samples do not divide into {channels} channels")
    return interleaved[::channels]


def encode_hydrophone(make: Make, sound: Sound) -> Message:
    return make(
        HYDROPHONE_SAMPLES,
        header=encode_header(make, sound.stamp_ns, "hydrophone"),
        sample_rate_hz=sound.rate_hz,
        channels=1,
        samples=sound.samples,
    )
