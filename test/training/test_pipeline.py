"""Small models, from scratch, on the simulated survey."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from avf_ros.autonomy.mapper import Mapper
from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import read_bathymetry
from avf_ros.files.survey_table import read_survey_table
from avf_ros.models.bundle import Bundle, sensor_subsets
from avf_ros.sensing.images import prepare_image
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.terrain import Terrain
from avf_ros.training import pipeline
from avf_ros.training.settings import Settings
from test.helpers import share_right

STREAM = {"encoder": "test_resnet", "pretrained": False, "steps": 150, "learning_rate": 0.003}
SMALL = Settings(
    image={**STREAM, "size_px": 32},
    audio={**STREAM, "bands": 32, "columns": 32, "low_hz": 100, "high_hz": 7000, "length_s": 0.9},
    mixrbm={"hidden": 16, "features": 16, "steps": 400, "calibrate": False},
)


@pytest.fixture(scope="module")
def raster(world):
    return read_bathymetry(world / "bathymetry.tif")


def table(world, name="train.csv", **blanked):
    whole = read_survey_table(world / name)
    return replace(whole, rows=[replace(row, **blanked) for row in whole.rows])


def accuracy(model, world, raster, sensors=None):
    return share_right(Bundle(model), table(world, "test.csv"), raster, sensors)


@pytest.fixture(scope="module")
def trained(world, raster, tmp_path_factory):
    """A bundle for all three sensors, and the PyTorch networks that it was exported from."""
    model = tmp_path_factory.mktemp("all") / "model"
    return model, pipeline.train(table(world), raster, model, SMALL)[1]


def test_every_subset_of_sensors_answers_and_all_beat_any_one(trained, world, raster):
    subsets = list(sensor_subsets(("image", "audio", "bathymetry")))
    scores = [accuracy(trained[0], world, raster, sensors) for sensors in subsets]
    assert len(scores) == 7 and min(scores) > 0.4
    assert scores[-1] > max(scores[:3])


def test_the_bundle_stores_the_spectrogram_settings(trained):
    audio = Bundle(trained[0]).manifest.audio
    assert (audio.low_hz, audio.high_hz, audio.window_s, audio.length_s) == (100, 7000, 0.064, 0.9)


def test_the_indexed_query_is_equation_8(trained, world, raster):
    bundle, networks = Bundle(trained[0]), trained[1]
    photo, mapper, rao = read_photo(world / "query.jpg"), Mapper(bundle), networks.rao
    utility = mapper.index(raster.depth).utility(mapper.query(photo)).values

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    pixels = prepare_image(photo, bundle.manifest.image)
    query = rao.visual(networks.image.encode([pixels]))[0].numpy()
    terrain = Terrain(raster.depth, bundle.manifest.bathymetry)
    components = list(zip(*(p.double().numpy() for p in rao.mixture.parameters()), strict=True))
    for row, column in np.random.default_rng(0).integers(0, 240, (50, 2)):
        relief, depth, _ = terrain.patches(np.array([row]), np.array([column]))
        x_b = rao.terrain(torch.tensor(relief), torch.tensor(depth))[0].numpy()
        energies, similarities = [], []
        for w, (a,), (b,) in components:
            hidden = sigmoid(b + np.append(x_b, 0 * query) @ w)  # Algorithm 1
            x_v = sigmoid(a + w @ hidden)[len(x_b) :]
            x = np.append(x_b, x_v)
            energies.append(-a @ x - np.logaddexp(0, b + x @ w).sum())  # equation 3
            similarities.append(query @ x_v / np.linalg.norm(query) / np.linalg.norm(x_v))
        odds = np.exp(min(energies) - np.array(energies))  # equation 7
        assert utility[row, column] == pytest.approx(odds @ similarities / odds.sum(), abs=1e-4)


def test_sound_alone_trains_and_the_same_seed_gives_the_same_bundle(world, tmp_path):
    first, second = (
        pipeline.train(table(world, image=None), None, tmp_path / name, SMALL)[0] for name in "ab"
    )
    assert first == second and first.sensors == ("audio",)
    assert accuracy(tmp_path / "a", world, None) > 0.4
    with pytest.raises(Refusal, match="cannot map"):
        Mapper(Bundle(tmp_path / "a"))


def test_bathymetry_alone_maps_but_takes_no_photo_query(world, raster, tmp_path):
    pipeline.train(table(world, image=None, audio=None, group=""), raster, tmp_path / "m", SMALL)
    assert accuracy(tmp_path / "m", world, raster) > 0.4
    with pytest.raises(Refusal, match="without photos"):
        Mapper(Bundle(tmp_path / "m")).query(read_photo(world / "query.jpg"))


def test_a_photo_query_needs_no_label(world, raster, tmp_path):
    manifest, _ = pipeline.train(table(world, audio=None, label=""), raster, tmp_path / "m", SMALL)
    assert manifest.classes[:2] == ("cluster_00", "cluster_01")
    mapper = Mapper(Bundle(tmp_path / "m"))
    utility = mapper.index(raster.depth).utility(mapper.query(read_photo(world / "query.jpg")))
    assert np.ptp(utility.values) > 0.01


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row: {"label": "kepl"} if row.line == 5 else {}, "'kepl' has only 1"),
        (lambda row: {"label": "sand"}, "1 classes"),
        (lambda row: {"audio": None} if row.label == "kelp" else {}, "'kelp' has audio"),
        (lambda row: {"image": row.audio} if row.line == 9 else {}, "line 9: .*photograph"),
        (lambda row: {"x": row.y, "y": row.x}, "swapped"),
    ],
)
def test_a_survey_that_cannot_be_learned_is_refused(world, raster, tmp_path, change, cause):
    survey = table(world)
    survey = replace(survey, rows=[replace(row, **change(row)) for row in survey.rows])
    with pytest.raises(Refusal, match=cause):
        pipeline.train(survey, raster, tmp_path / "model", SMALL)
    assert list(tmp_path.iterdir()) == []
