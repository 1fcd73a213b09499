"""Small models, from scratch, on the simulated survey."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from avf_ros.autonomy.mapper import Mapper
from avf_ros.autonomy.queries import make_query
from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import Raster
from avf_ros.models.bundle import Bundle
from avf_ros.offline.predict import predict
from avf_ros.sensing.images import prepare_image
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.terrain import Terrain
from avf_ros.training import pipeline
from test.helpers import mapped, share_right
from test.small import changed, small, table


def accuracy(model, world, raster):
    return share_right(Bundle(model), table(world, "test.csv"), raster)


def test_the_bundle_stores_the_spectrogram_settings(fused):
    audio = Bundle(fused("sum")[0]).manifest.audio
    assert (audio.low_hz, audio.high_hz, audio.window_s, audio.length_s) == (100, 7000, 0.064, 0.9)


def test_the_published_query_is_equation_8(first_stage, world, raster, tmp_path):
    _, network = first_stage.finish(tmp_path, small(mixrbm={"queries": "published"}))
    bundle, mixture = Bundle(tmp_path), network.owners["hidden_image_bathymetry"]
    photo = read_photo(world / "query.jpg")
    utility = mapped(bundle, raster.depth).utility(make_query(bundle, [photo])).values

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    pixels = prepare_image(photo, bundle.manifest.image)
    query = network.compute("visual", {"pixels": torch.tensor(pixels[None])})[0].detach().numpy()
    terrain = Terrain(raster.depth, bundle.manifest.bathymetry)
    components = list(zip(*(p.double().numpy() for p in mixture.parameters()), strict=True))
    for row, column in np.random.default_rng(0).integers(0, 240, (50, 2)):
        relief, _, depth, _ = map(
            torch.tensor, terrain.patches(np.array([row]), np.array([column]))
        )
        x_b = network.compute("terrain", {"relief": relief, "depth": depth})[0].numpy()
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
        pipeline.train(table(world, image=None), None, tmp_path / name, small())[0] for name in "ab"
    )
    assert first == second and first.sensors == ("audio",)
    assert accuracy(tmp_path / "a", world, None) > 0.4
    with pytest.raises(Refusal, match="cannot map"):
        Mapper(Bundle(tmp_path / "a"))


def test_bathymetry_alone_maps_but_takes_no_photo_query(world, raster, tmp_path):
    pipeline.train(table(world, image=None, audio=None, group=""), raster, tmp_path / "m", small())
    assert accuracy(tmp_path / "m", world, raster) > 0.4
    with pytest.raises(Refusal, match="no photos"):
        make_query(Bundle(tmp_path / "m"), [read_photo(world / "query.jpg")])


def test_a_photo_query_needs_no_label(world, raster, tmp_path):
    manifest, _ = pipeline.train(
        table(world, audio=None, label=""), raster, tmp_path / "m", small()
    )
    assert manifest.classes[:2] == ("cluster_00", "cluster_01")
    query = make_query(bundle := Bundle(tmp_path / "m"), [read_photo(world / "query.jpg")])
    utility, rows = mapped(bundle, raster.depth).utility(query), table(world, "test.csv").rows
    found = utility.at(*np.transpose([(row.x, row.y) for row in rows]))
    assert roc_auc_score([row.label in ("kelp", "reef") for row in rows], found) > 0.75


def test_photos_with_no_label_are_clustered(world, tmp_path):
    manifest, _ = pipeline.train(table(world, audio=None, label=""), None, tmp_path, small())
    answers = predict(Bundle(tmp_path), table(world, "test.csv"))
    assert len({answer.component for answer in answers}) > manifest.components / 2 > 2
    assert np.mean([a.label == f"cluster_{a.component:02}" for a in answers]) > 0.7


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
    survey = changed(table(world), change)
    with pytest.raises(Refusal, match=cause):
        pipeline.train(survey, raster, tmp_path / "model", small())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("copies", "blanked", "settings", "cause"),
    [
        (13, {}, {"fusion": "mkl"}, "over the limit of 5,000 for fusion mkl"),
        (1, {"audio": None}, {"fusion": "bilinear"}, "needs photos and sounds"),
        (1, {"image": None}, {"fusion": "dae"}, "needs photos or bathymetry"),
        (1, {}, {"fusion": "svm", "tuning": "one-stage"}, "use --tuning two-stage"),
        (1, {"image": None, "label": ""}, {}, "no row has a label"),
    ],
)
def test_a_method_that_cannot_succeed_is_refused_before_a_file_is_read(
    world, tmp_path, copies, blanked, settings, cause
):
    survey, tasks = table(world, **blanked), []
    survey = replace(survey, rows=survey.rows * copies)
    with pytest.raises(Refusal, match=cause):
        pipeline.train(survey, None, tmp_path, small(**settings), lambda *task: tasks.append(task))
    assert tasks == []


@pytest.mark.parametrize(("scale", "offset_m"), [(0.03, 0.7), (1, 5950)])
def test_sites_from_one_metre_to_the_abyss_train_alike(world, raster, tmp_path, scale, offset_m):
    site = Raster(raster.depth.with_values(raster.depth.values * scale + offset_m))
    blanked = {"image": None, "audio": None}
    pipeline.train(table(world, **blanked), site, tmp_path, small())
    assert share_right(Bundle(tmp_path), table(world, "test.csv", **blanked), site) > 0.55
