from dataclasses import replace

import pytest

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.message_types import make
from avf_ros.messages.grids import decode_grid_map, encode_grid_map
from avf_ros.messages.headers import encode_header, stamp_ns
from test.helpers import avf, bag_messages, failures
from test.vehicles import record, reframed, with_audio_common, with_each


@pytest.fixture(scope="module")
def dive(world):
    return bag_messages(world / "dive")[:800]


def regridded(change):
    def spoil(dive):
        return with_each(
            dive, "bathymetry", lambda m: encode_grid_map(make, change(decode_grid_map(m)), 0)
        )

    return spoil


def thinned(name, keeps):
    def spoil(dive):
        kept = [entry for n, entry in enumerate(e for e in dive if e[0] == name) if keeps(n)]
        return [entry for entry in dive if entry[0] != name] + kept

    return spoil


def each(name, change):
    return lambda dive: with_each(dive, name, change)


def late(message):
    return replace(message, header=encode_header(make, stamp_ns(message) - 5 * 10**9, "camera"))


def as_mp3(dive):
    return with_each(
        with_audio_common(dive, "AudioData"),
        "audio_info",
        lambda m: replace(m, coding_format="mp3"),
    )


def test_a_good_dive_passes_a_line_for_each_subject(world):
    lines = avf("check", DEMO_MODEL, world / "dive").stdout.splitlines()
    topics = [
        f"{n} {w}"
        for n in ("image", "audio", "bathymetry", "pose")
        for w in ("type", "rate", "loss", "QoS")
    ]
    rest = ["clocks", "frames", "spacing", "on the map", "depths", "sound band"]
    assert [line.partition(":")[0] for line in lines] == [
        f"PASS  {s}" for s in ("bundle", "device", *topics, *rest)
    ]


def test_the_real_dive_passes(geographe, data):
    assert not failures(avf("check", geographe[0], data / "geographe" / "dive"))


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (thinned("image", lambda n: False), {"image type": "no such topic"}),
        (thinned("image", lambda n: n % 4), {"image loss": "fastdds.xml"}),
        (thinned("audio", lambda n: n % 20), {"audio loss": "gaps"}),
        (thinned("pose", lambda n: n % 8 == 0), {"pose rate": "every 3 s"}),
        (each("image", late), {"clocks": "image stamps are 5.00 s behind"}),
        (each("pose", lambda m: reframed(m, "odom")), {"frames": "'odom'", "on the map": "0 of"}),
        (regridded(lambda g: replace(g, x_min_m=0)), {"on the map": "--datum"}),
        (regridded(lambda g: g.with_values(g.values + 300)), {"depths": "train on these"}),
        (regridded(lambda g: g.resampled(15)), {"spacing": "15 m"}),
        (
            each(
                "audio",
                lambda m: replace(
                    m, sample_rate_hz=m.sample_rate_hz // 8, samples=m.samples[::8].copy()
                ),
            ),
            {"sound band": "Hz or more"},
        ),
        (as_mp3, {"audio type": "MP3", "audio rate": "0 usable"}),
    ],
)
def test_each_fault_fails_its_own_line_with_a_cure(dive, tmp_path, spoil, expected):
    found = failures(avf("check", DEMO_MODEL, record(tmp_path / "bag", spoil(dive)), status=1))
    assert found.keys() == expected.keys()
    assert all(
        words in found[subject] and "; " in found[subject] for subject, words in expected.items()
    )


def test_a_bad_bundle_and_an_absent_device_fail(world, tmp_path):
    assert list(failures(avf("check", tmp_path, world / "dive", status=1))) == ["bundle"]
    done = avf("check", DEMO_MODEL, world / "dive", "--device", "quantum", status=1)
    assert list(failures(done)) == ["device"]
