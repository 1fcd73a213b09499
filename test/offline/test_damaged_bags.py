import shutil

import pytest

from avf_ros.autonomy.chart import Chart
from avf_ros.files.bags import read_bag
from avf_ros.offline.replay import classify_bag
from avf_ros.sensing.refusal import Refusal
from test.helpers import bag_messages
from test.vehicles import LEVEL, record, tf


@pytest.fixture(scope="module")
def messages(world):
    return bag_messages(world / "dive")[:400]


def replayed(bundle, path, start_s=0):
    with read_bag(path, start_s=start_s) as bag:
        return classify_bag(bundle, bag, Chart(bundle.manifest.bathymetry))


def gist(dive):
    return [(a.stamp_ns, a.position, a.sensors, a.label) for a in dive.observations]


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", None), ("mcap", "STORAGE"), ("sqlite3", None), ("sqlite3", "MESSAGE")],
)
@pytest.mark.parametrize("has_metadata", [True, False])
def test_a_cut_bag_is_replayed_as_far_as_it_goes(
    bundle, messages, tmp_path, storage, compression, has_metadata
):
    path = record(tmp_path / "dive", messages, storage, compression)
    whole = gist(replayed(bundle, path))
    (file,) = set(path.iterdir()) - {path / "metadata.yaml"}
    file.write_bytes(file.read_bytes()[: int(0.7 * file.stat().st_size)])
    if not has_metadata:
        (path / "metadata.yaml").unlink()
    before, dive = file.read_bytes(), replayed(bundle, path)
    found = gist(dive)
    assert 0.5 * len(whole) < len(found) < len(whole) and found[:-1] == whole[: len(found) - 1]
    assert f"{file.name} is cut short" in dive.problems[0] and file.read_bytes() == before
    assert ("of the 400 messages" if has_metadata else "no usable metadata.yaml") in dive.problems[
        1
    ]


@pytest.mark.parametrize(("storage", "compression"), [("mcap", None), ("sqlite3", "FILE")])
def test_split_files_need_no_metadata(bundle, messages, tmp_path, storage, compression):
    (path := tmp_path / "dive").mkdir()
    for number, part in enumerate((messages[:200], messages[200:])):
        folder = record(tmp_path / f"part{number}", part, storage, compression)
        shutil.move(next(folder.glob("part*")), path)
    assert gist(replayed(bundle, path)) == gist(
        replayed(bundle, record(tmp_path / "one", messages))
    )


def test_a_file_with_nothing_left_is_refused(tmp_path):
    (tmp_path / "dive_0.mcap").write_bytes(b"\x89MCAP0\r\n\x01")
    with pytest.raises(Refusal, match="not a whole bag"), read_bag(tmp_path):
        pass


def test_the_latched_map_and_static_transforms_hold_after_an_offset(bundle, messages, tmp_path):
    arm = tf(0, ("base_link", "camera", (3, 0, 0), LEVEL))
    path = record(tmp_path / "dive", [("tf_static", messages[0][1], arm), *messages])
    whole, late = gist(replayed(bundle, path)), gist(replayed(bundle, path, 60))
    plain = gist(replayed(bundle, record(tmp_path / "plain", messages)))
    assert 5 < len(late) < len(whole) - 10 and late[1:] == whole[1 - len(late) :]
    assert "bathymetry" in late[-1][2] and late[-1][1].x_m == pytest.approx(plain[-1][1].x_m + 3)
    with pytest.raises(Refusal, match="lower --start"):
        replayed(bundle, path, 10_000)
