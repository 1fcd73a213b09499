import numpy as np
import pytest
import rasterio

from avf_ros.autonomy.chart import Chart
from avf_ros.files.bags import read_bag
from avf_ros.offline.replay import classify_bag, replay
from avf_ros.sensing.refusal import Refusal
from test.helpers import agreement, bag_messages, classified, read_csv
from test.vehicles import record


def assert_placed_and_right(rows, truth, share):
    assert [row["stamp_ns"] for row in rows] == [row["stamp_ns"] for row in truth]
    found, true = (np.array([(r["x"], r["y"]) for r in table], float) for table in (rows, truth))
    assert np.linalg.norm(found - true, axis=1).max() < 1
    assert agreement(rows, truth) >= share


def test_the_real_dive_is_placed_classified_and_mapped(geographe, data):
    _, folder, _ = geographe
    rows = read_csv(folder / "observations.csv")
    assert len(rows) == 150 and {row["sensors"] for row in rows} == {"image bathymetry"}
    assert_placed_and_right(rows, read_csv(data / "geographe" / "dive_truth.csv"), 0.9)
    with (
        rasterio.open(folder / "utility.tif") as utility,
        rasterio.open(data / "geographe" / "bathymetry.tif") as survey,
    ):
        assert (utility.crs, utility.res) == (survey.crs, survey.res)
        depth = survey.read(1, window=survey.window(*utility.bounds), masked=True)
        np.testing.assert_array_equal(utility.read_masks(1) == 0, depth.mask)


def test_the_simulated_dive_is_placed_and_classified(bundle, world, tmp_path):
    with read_bag(world / "dive") as bag:
        assert replay(bundle, bag, Chart(bundle.manifest.bathymetry), tmp_path).problems == []
    rows = read_csv(tmp_path / "observations.csv")
    assert_placed_and_right(rows, read_csv(world / "dive_truth.csv"), 0.8)


def test_bad_messages_are_dropped_and_counted(bundle, world, tmp_path):
    messages = bag_messages(world / "dive")[:200]
    frames = [message for name, _, message in messages if name == "image"]
    for frame in frames[:2]:
        frame.data = frame.data[:100]
    with read_bag(record(tmp_path / "dive", messages)) as bag:
        dive = classify_bag(bundle, bag, Chart(bundle.manifest.bathymetry))
    answers, (problem,) = dive.observations, dive.problems
    assert len(answers) == len(frames) - 2 and problem.startswith("2 image messages dropped")


def test_a_bag_with_no_camera_is_answered_from_the_other_sensors(bundle, world, tmp_path):
    messages = [entry for entry in bag_messages(world / "dive")[:100] if entry[0] != "image"]
    answers = classified(bundle, record(tmp_path / "dive", messages))
    assert len(answers) >= 20 and answers[-1].sensors == ("audio", "bathymetry")


def test_two_cameras_need_a_choice(world, tmp_path):
    frames = [entry for entry in bag_messages(world / "dive") if entry[0] == "image"]
    path = record(tmp_path / "dive", [*frames[:3], ("forward", *frames[3][1:])])
    with pytest.raises(Refusal, match="--topic image=TOPIC"), read_bag(path):
        pass
    with read_bag(path, {"image": "forward"}) as bag:
        assert len(list(bag)) == 1


def test_one_stream_that_is_published_twice_needs_no_choice(world, tmp_path):
    frame = next(entry[1:] for entry in bag_messages(world / "dive") if entry[0] == "image")
    topics = ("down/image", "down/image/compressed", "down/image/compressedDepth")
    with read_bag(record(tmp_path / "dive", [(topic, *frame) for topic in topics])) as bag:
        assert bag.topics == {"image": "/down/image"}
