import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf_ros.files.message_types import make
from avf_ros.messages.inputs import Decoder
from avf_ros.messages.sounds import decode_hydrophone, encode_hydrophone
from avf_ros.sensing.conventions import Conventions
from avf_ros.sensing.records import NS_PER_S, Sound
from avf_ros.sensing.refusal import Refusal
from test.vehicles import audio_data, audio_info, audio_stamped, pose

NOW = 1_800_000_000 * NS_PER_S
SECOND = bytes(2 * 8000)
SAMPLES = st.lists(st.integers(-128, 127), min_size=1, max_size=30).map(lambda v: np.array(v) / 128)


@pytest.fixture
def decoder():
    return Decoder(Conventions())


def hear(decoder, message, arrival_ns=NOW, name="audio"):
    return decoder.decode(name, message.__msgtype__, message, arrival_ns)


def interleaved(samples, channels):
    return np.column_stack([samples, *[0 * samples + 0.25] * (channels - 1)]).ravel()


def pcm(samples, name):
    order = "big" if name.endswith("BE") else "little"
    bits = int(name[1:3].rstrip("LB"))
    if name[0] == "F":
        return samples.astype(f"{'<>'[order == 'big']}f{bits // 8}").tobytes()
    size, signed = 4 if "_32" in name else bits // 8, name[0] == "S"
    values = (int((sample + (not signed)) * 2 ** (bits - 1)) for sample in samples)
    return b"".join(value.to_bytes(size, order, signed=signed) for value in values)


@pytest.mark.parametrize(
    "name",
    ["S8", "U8"]
    + [
        k + o
        for k in ("S16", "U16", "S24", "U24", "S24_32", "S32", "F32", "F64")
        for o in ("LE", "BE")
    ],
)
@given(samples=SAMPLES, channels=st.integers(1, 4))
def test_each_gstreamer_format_gives_the_first_channel(name, samples, channels):
    decoder = Decoder(Conventions())
    hear(decoder, audio_info(384_000, name, channels))
    (sound,) = hear(decoder, audio_data(pcm(interleaved(samples, channels), name), NOW))
    np.testing.assert_array_equal(sound.samples, samples)
    assert (sound.stamp_ns, sound.rate_hz, sound.samples.dtype) == (NOW, 384_000, np.float32)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("float32", "F32"), ("int32", "S32"), ("int16", "S16"), ("int8", "S8"), ("uint8", "U8")],
)
@given(samples=SAMPLES, channels=st.integers(1, 4))
def test_each_portaudio_format_gives_the_first_channel(kind, name, samples, channels):
    values = np.frombuffer(pcm(interleaved(samples, channels), name), kind)
    (sound,) = hear(Decoder(Conventions()), audio_stamped(7, 1000, values, channels))
    np.testing.assert_array_equal(sound.samples, samples)
    assert (sound.stamp_ns, sound.rate_hz) == (7, 1000)


def test_bytes_wait_for_a_late_audio_info_and_are_dated_by_their_arrival(decoder):
    assert [hear(decoder, audio_data(SECOND), NOW + n * NS_PER_S) for n in (1, 2)] == [[], []]
    sounds = hear(decoder, audio_info(8000), NOW + 5 * NS_PER_S)
    assert [sound.stamp_ns for sound in sounds] == [NOW, NOW + NS_PER_S]


def test_an_audio_info_that_never_comes_is_named(decoder):
    hear(decoder, audio_data(SECOND))
    with pytest.raises(Refusal, match="no AudioInfo"):
        hear(decoder, audio_data(SECOND), NOW + 20 * NS_PER_S)


def test_mp3_is_refused_by_name_and_never_read(decoder):
    assert hear(decoder, audio_data(SECOND)) == []
    for message in (audio_info(8000, coding="mp3"), audio_data(SECOND)):
        with pytest.raises(Refusal, match="MP3"):
            hear(decoder, message)


def test_stamps_of_another_clock_keep_their_spacing_on_the_poses_clock(decoder):
    played_ns = NOW + 10**15
    hear(decoder, pose("Odometry", NOW, "map", (0, 0, 0)), played_ns, "pose")
    hear(decoder, audio_info(8000))
    (first,) = hear(decoder, audio_data(SECOND, 500 * NS_PER_S), played_ns + NS_PER_S)
    (later,) = hear(decoder, audio_data(SECOND, 503 * NS_PER_S), played_ns + 5 * NS_PER_S)
    assert (first.stamp_ns, later.stamp_ns) == (NOW, NOW + 3 * NS_PER_S)


def test_the_first_of_several_channels_is_heard():
    message = encode_hydrophone(make, Sound(7, 48_000, np.arange(6, dtype=np.float32)))
    message.channels = 2
    assert decode_hydrophone(message).samples.tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("channels", 0),
        ("channels", 4),
        ("sample_rate_hz", 0),
        ("samples", [np.nan]),
        ("samples", []),
    ],
)
def test_malformed_sound_is_refused(name, value):
    message = encode_hydrophone(make, Sound(7, 48_000, np.zeros(6, np.float32)))
    setattr(message, name, value)
    with pytest.raises(Refusal):
        decode_hydrophone(message)


@pytest.mark.parametrize("data", [b"", b"123", b"123456"])
def test_bytes_that_are_no_whole_samples_are_refused(decoder, data):
    hear(decoder, audio_info(8000, channels=2))
    with pytest.raises(Refusal):
        hear(decoder, audio_data(data))
