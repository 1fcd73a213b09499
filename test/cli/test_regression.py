import shutil

import pytest

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.offline.regression import differences
from test.helpers import avf, refusal

pytestmark = pytest.mark.xdist_group("regression")


@pytest.fixture(scope="module")
def replay(world, tmp_path_factory):
    command = ["replay", DEMO_MODEL, world / "dive", "--query-class", "kelp"]
    avf(*command, "--out", earlier := tmp_path_factory.mktemp("earlier"))
    return command, earlier


def test_a_second_replay_is_the_same_to_the_byte(replay, tmp_path):
    command, earlier = replay
    assert "It matches" in avf(*command, "--out", tmp_path, "--expect", earlier).stdout
    files = [path.relative_to(earlier) for path in earlier.rglob("*") if path.is_file()]
    assert len(files) >= 10
    assert [f for f in files if (earlier / f).read_bytes() != (tmp_path / f).read_bytes()] == []


def test_a_change_fails_with_a_readable_difference(replay, tmp_path):
    command, earlier = replay
    changed = ("--topic", "audio=none", "--start", 100, "--out", tmp_path, "--expect", earlier)
    lines = avf(*command, *changed, status=1).stdout
    assert "of 160 answers are missing, first at stamp_ns" in lines
    assert "answers changed class" in lines and "utility.tif: " in lines
    assert differences(earlier, tmp_path, 1) == []


def test_a_map_that_is_gone_is_a_difference(replay, tmp_path):
    (shutil.copytree(replay[1], tmp_path / "now") / "utility.tif").unlink()
    assert differences(replay[1], tmp_path / "now", 0) == [
        "utility.tif: only the earlier replay has it"
    ]


def test_the_expected_results_are_never_overwritten(replay, tmp_path):
    command, earlier = replay
    assert "also an input" in refusal(
        *command, "--out", earlier, "--expect", earlier, "--overwrite"
    )
    assert "no observations.csv" in refusal(*command, "--out", tmp_path, "--expect", tmp_path)
