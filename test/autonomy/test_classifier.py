import numpy as np
import pytest

from avf_ros.autonomy.chart import Chart
from avf_ros.autonomy.classifier import Classifier
from avf_ros.files.rasters import read_bathymetry
from avf_ros.sensing.records import NS_PER_S, Frame, Pose, Sound
from avf_ros.simulation.photos import paint_photo
from avf_ros.simulation.seabed import REEF
from avf_ros.simulation.sounds import RATE_HZ, make_sound

PHOTO = paint_photo(np.random.default_rng(0), REEF)
SAMPLES = make_sound(np.random.default_rng(0), REEF, 1.0)


def frame(seconds, rgb=PHOTO):
    return Frame(round(seconds * NS_PER_S), "camera", rgb)


def pose(seconds, frame_id="map"):
    return Pose(round(seconds * NS_PER_S), frame_id, 585_500 + 2 * seconds, 5_228_500, -20)


def sound(seconds, samples=SAMPLES):
    return Sound(round(seconds * NS_PER_S), RATE_HZ, samples)


def feed(classifier, *records):
    return [answer for record in records for answer in classifier.add(record)]


@pytest.fixture
def classifier(bundle, world):
    classifier = Classifier(bundle, Chart(bundle.manifest.bathymetry))
    feed(classifier, read_bathymetry(world / "bathymetry.tif").depth, sound(8), sound(9), pose(10))
    return classifier


def test_frames_wait_for_the_next_pose_and_are_placed_between_the_two(classifier):
    assert feed(classifier, frame(10.25), frame(10.5), sound(10)) == []
    answers = feed(classifier, pose(11))
    assert [answer.position.x_m for answer in answers] == [585_520.5, 585_521]
    assert answers[0].sensors == ("image", "audio", "bathymetry")
    assert answers[0].probabilities.sum() == pytest.approx(1)


def test_a_silent_input_delays_one_frame_and_is_used_again_when_it_returns(classifier):
    answers = feed(classifier, pose(20), frame(20), pose(22), frame(22))
    assert [answer.sensors for answer in answers] == [("image", "bathymetry")] * 2
    (answer,) = feed(classifier, sound(22), sound(23), pose(24), frame(24))
    assert "audio" in answer.sensors


def test_an_old_pose_is_never_used(classifier):
    (answer,) = feed(classifier, frame(10.9)) + classifier.stop_waiting()
    assert answer.position is None and answer.sensors == ("image", "audio")


def test_a_pose_in_another_frame_is_not_laid_on_the_grid(classifier):
    (answer,) = feed(classifier, pose(10.5, "odom"), sound(10), frame(10.5))
    assert answer.position.frame_id == "odom"
    assert "'odom'" in dict(answer.set_aside)["bathymetry"]


def test_a_blank_frame_and_a_dead_hydrophone_are_set_aside(classifier):
    dead = [sound(seconds, 0 * SAMPLES) for seconds in (10, 11)]
    (answer,) = feed(classifier, *dead, pose(12), frame(12, 0 * PHOTO))
    assert answer.sensors == ("bathymetry",)


def test_with_no_usable_sensor_the_answer_is_the_prior_and_flagged(bundle):
    classifier = Classifier(bundle, Chart(bundle.manifest.bathymetry))
    (answer,) = feed(classifier, frame(1, 0 * PHOTO)) + classifier.stop_waiting()
    assert answer.unknown and answer.sensors == ()
    np.testing.assert_allclose(answer.probabilities, bundle.manifest.class_shares, atol=1e-6)


def test_without_a_camera_the_other_sensors_answer_once_a_period(classifier):
    classifier.has_camera = False
    records = [r for s in range(10, 14) for r in (pose(s + 0.5), sound(s), pose(s + 1))]
    answers = feed(classifier, *records)
    assert [answer.stamp_ns / NS_PER_S for answer in answers] == [10.5, 11.5, 12.5, 13.5]
    assert {answer.sensors for answer in answers} == {("audio", "bathymetry")}
