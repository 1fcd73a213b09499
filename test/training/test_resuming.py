import pytest

from avf_ros.training import optimise, pipeline
from test.small import small, table

SETTINGS = {"image": {"steps": 20}, "mixrbm": {"steps": 100}}


def train(world, raster, out, stop_at=None, **changes):
    """The manifest, and the steps that were taken."""
    steps = []

    def progress(task, done, total):
        steps.append((task, done))
        if stop_at == (task, done):
            raise KeyboardInterrupt

    survey, settings = table(world, "test.csv", audio=None), small(**SETTINGS, **changes)
    return pipeline.train(survey, raster, out, settings, progress)[0], steps


def test_a_training_that_is_interrupted_again_and_again_gives_the_unbroken_bundle(
    world, raster, tmp_path, monkeypatch
):
    unbroken, _ = train(world, raster, tmp_path / "unbroken")
    monkeypatch.setattr(optimise, "SAVE_INTERVAL_S", 0)
    for stop_at in [("Tuning the image stream", 7), ("Encoding image files", 9), ("MixRBM", 55)]:
        with pytest.raises(KeyboardInterrupt):
            train(world, raster, tmp_path / "resumed", stop_at)
        assert not (tmp_path / "resumed").exists()
    resumed, steps = train(world, raster, tmp_path / "resumed")
    assert resumed == unbroken
    assert next(step for step in steps if not step[0].startswith("Reading")) == ("MixRBM", 56)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "unbroken"]


def test_other_settings_never_resume_from_it(world, raster, tmp_path, caplog):
    with pytest.raises(KeyboardInterrupt):
        train(world, raster, tmp_path / "model", ("MixRBM", 1))
    with pytest.raises(KeyboardInterrupt):
        train(world, raster, tmp_path / "model", ("Tuning the image stream", 1), seed=1)
    assert "starts afresh" in caplog.text
