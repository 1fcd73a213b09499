import numpy as np
import pytest
import soundfile

from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import read_bathymetry
from avf_ros.files.survey_table import read_survey_table
from avf_ros.messages.images import decode_compressed_image
from avf_ros.offline.predict import predict
from avf_ros.simulation.seabed import CRS_NAME
from avf_ros.training.pipeline import train
from test import vehicles
from test.helpers import avf, bag_messages, classified, read_csv, refusal
from test.small import small


@pytest.fixture(scope="module")
def dive(world):
    return bag_messages(world / "dive")


def extracted(tmp_path, messages, *options):
    bag = vehicles.record(tmp_path / "bag", messages)
    avf("extract", bag, "--out", tmp_path / "survey", *options)
    return read_csv(tmp_path / "survey" / "survey.csv")


def test_an_extracted_dive_predicts_like_its_replay_and_trains(bundle, world, raster, tmp_path):
    command = ("extract", world / "dive", "--out", tmp_path, "--crs", CRS_NAME, "--overwrite")
    avf(*command, "--sound-length", bundle.manifest.audio.length_s)
    table, ground = tmp_path / "survey.csv", read_bathymetry(tmp_path / "bathymetry.tif")
    assert ground.depth.same_as(raster.depth)
    answers = predict(bundle, read_survey_table(table), ground)
    pairs = zip(answers, classified(bundle, world / "dive"), strict=True)
    assert np.mean([a.label == b.label and a.sensors == b.sensors for a, b in pairs]) > 0.95
    header, *lines = table.read_text().splitlines()
    truth = [
        "rock" if row["label"] in ("reef", "kelp") else "soft"
        for row in read_csv(world / "dive_truth.csv")
    ]
    labelled = (f"{line[:-1]}{label}," for line, label in zip(lines, truth, strict=True))
    table.write_text("\n".join([header, *labelled]))
    manifest, _ = train(read_survey_table(table), ground, tmp_path / "model", small())
    assert (len(manifest.sensors), manifest.classes) == (3, ("rock", "soft"))
    assert "it has labels" in refusal(*command)


def test_raw_frames_keep_their_pixels_and_a_gap_has_no_sound(dive, tmp_path):
    def raw(message):
        frame = decode_compressed_image(message)
        return vehicles.raw_frame(frame.rgb, "bgr16", frame.stamp_ns)

    messages = vehicles.with_each(dive[:120], "image", raw)
    del messages[[n for n, entry in enumerate(messages) if entry[0] == "audio"][19]]
    rows = extracted(tmp_path, messages, "--every", 7, "--sound-length", 3)
    assert [bool(row["audio"]) for row in rows[:3]] == [True, False, True]
    first = decode_compressed_image(next(entry[2] for entry in dive if entry[0] == "image"))
    np.testing.assert_array_equal(read_photo(tmp_path / "survey" / rows[0]["image"]), first.rgb)
    heard, rate_hz = soundfile.read(tmp_path / "survey" / rows[0]["audio"], dtype="float32")
    sent = np.concatenate([message.samples for name, _, message in dive[:40] if name == "audio"])
    np.testing.assert_array_equal(heard, sent[3 * rate_hz // 4 :][: 3 * rate_hz])


def test_with_no_camera_sound_sets_the_pace_and_soundings_make_the_raster(dive, raster, tmp_path):
    messages = [e for e in vehicles.with_multibeam(dive[:200], raster.depth) if e[0] != "image"]
    rows = extracted(tmp_path, messages, "--spacing", 5)
    assert len(rows) > 8 and all(row["audio"] and row["x"] for row in rows)
    assert set(np.diff([int(row["stamp_ns"]) for row in rows])) == {4 * 10**9}
    depth = read_bathymetry(tmp_path / "survey" / "bathymetry.tif").depth
    assert np.nanmax(np.abs(depth.values - raster.depth.values_under(depth))) < 1e-3


def test_positions_from_before_tf_related_the_frames_are_left_out(dive, tmp_path):
    messages = vehicles.with_each(dive[:400], "pose", lambda m: vehicles.reframed(m, "odom"))
    link = ("map", "odom", (1, 2, 0), vehicles.LEVEL)
    messages += [("tf", time_ns, vehicles.tf(time_ns, link)) for _, time_ns, _ in dive[200:400]]
    rows = extracted(tmp_path, messages)
    assert not rows[0]["x"] and rows[-2]["x"]
