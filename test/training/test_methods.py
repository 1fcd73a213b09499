"""Every method trains, exports and classifies. The nodes' tests run the same bundles."""

import numpy as np
import onnx
import pytest
import timm
import torch
from sklearn.decomposition import sparse_encode

from avf_ros.files.survey_table import read_survey_table
from avf_ros.models.bundle import Bundle
from avf_ros.offline.evaluate import evaluate
from avf_ros.training import fusions, pipeline
from avf_ros.training.caffenet import caffenet
from avf_ros.training.encoders import create_encoder
from avf_ros.training.export import GPU_OPERATORS
from avf_ros.training.half_precision import check_half
from avf_ros.training.methods import METHODS, add_heads
from avf_ros.training.novelty import add_novelty
from avf_ros.training.queries import add_kinds
from avf_ros.training.scspm import SPARSITY_COST, ScSPM
from avf_ros.training.settings import ImageSettings, Settings
from test.helpers import share_right
from test.small import small, table, unpaired

CHANCE = 0.35  # the commonest simulated class has less


def accuracies(model, world, raster=None):
    metrics = evaluate(Bundle(model), table(world, "test.csv"), raster)
    return {name: found["accuracy"]["value"] for name, found in metrics["sensors"].items()}


@pytest.mark.parametrize("fusion", METHODS)
def test_every_subset_of_sensors_answers_and_all_beat_any_one(fused, world, raster, fusion):
    found = list(accuracies(fused(fusion)[0], world, raster).values())
    assert len(found) == 7 and min(found) > CHANCE
    assert found[-1] > max(found[:3])


def test_no_two_fusions_are_the_same_model(fused):
    graphs = [tuple(Bundle(fused(fusion)[0]).manifest.graphs.values()) for fusion in METHODS]
    assert len(set(graphs)) == len(METHODS)


def test_every_operator_is_on_the_gpus_lists(fused):
    graphs = [
        onnx.load(path).graph for fusion in METHODS for path in fused(fusion)[0].glob("*.onnx")
    ]
    assert {node.op_type for graph in graphs for node in graph.node} <= GPU_OPERATORS


def test_16_bits_are_allowed_only_for_an_encoder_that_keeps_its_answers(first_stage):
    course = first_stage._course.branch(small())
    for add in (add_heads, add_novelty, add_kinds):
        add(course)
    assert check_half(course)["image"]["passed"]
    encode = course.streams["image"]
    course.network.add("features_image", lambda pixels: encode(pixels) * 1e6 / 1e6, "pixels")
    assert not check_half(course)["image"]["passed"]


def test_mkl_reports_weights_of_unit_norm_for_each_class(fused):
    manifest = Bundle(fused("mkl")[0]).manifest
    weights = np.array(
        list(manifest.trained_on["validation"]["image + audio"]["kernel_weights"].values())
    )
    assert weights.shape == (9, len(manifest.classes))
    np.testing.assert_allclose(np.linalg.norm(weights, axis=0), 1, atol=1e-3)


@pytest.mark.parametrize("readout", ["responsibilities", "component"])
def test_the_components_alone_tell_the_classes(first_stage, world, raster, tmp_path, readout):
    first_stage.finish(tmp_path, small(fusion="mixrbm", mixrbm={"readout": readout}))
    assert accuracies(tmp_path, world, raster)["image + bathymetry"] > 0.5


@pytest.mark.parametrize(("tuning", "fusion"), [("scratch", "middle"), ("one-stage", "sum")])
def test_both_streams_learn_together_from_files_that_were_never_paired(
    world, tmp_path, tuning, fusion
):
    tasks, settings = set(), small(tuning=tuning, fusion=fusion)
    pipeline.train(
        unpaired(table(world)), None, tmp_path, settings, lambda task, *_: tasks.add(task)
    )
    assert "Tuning both streams" in tasks and "Tuning the image stream" not in tasks
    assert accuracies(tmp_path, world)["image + audio"] > 0.55


def test_scspm_needs_no_weights(world, tmp_path):
    settings = small(image={"encoder": "scspm", "size_px": 48})
    pipeline.train(table(world, audio=None), None, tmp_path, settings)
    assert accuracies(tmp_path, world)["image"] > 0.45


def test_the_sparse_codes_come_near_the_lassos_optimum():
    torch.manual_seed(0)
    coder = ScSPM()
    descriptors = coder.descriptors(torch.rand(1, 1, 48, 48)).flatten(0, 2)
    best = sparse_encode(descriptors.numpy(), coder.atoms.numpy(), alpha=SPARSITY_COST)
    ours, optimum = (
        (codes @ coder.atoms - descriptors).square().sum() / 2 + SPARSITY_COST * codes.abs().sum()
        for codes in (coder.codes(descriptors), torch.tensor(best))
    )
    assert optimum <= ours < 1.05 * optimum


def test_caffenet_has_the_published_size():
    weights = sum(p.numel() for p in caffenet(3, (227, 227), up_to_pool5=False).parameters())
    assert weights + 4097 * 1000 == 60_965_224


def test_caffenet_trains_on_the_dissertations_spectrograms(world, tmp_path):
    audio = {"preset": "bold", "encoder": "caffenet", "steps": 2, "high_hz": 8000, "length_s": 1}
    survey = read_survey_table(world / "test.csv")
    settings = Settings(audio={**audio, "bands": 67, "columns": 67})
    manifest, _ = pipeline.train(table(world, "test.csv", image=None), None, tmp_path, settings)
    assert (manifest.audio.scale, manifest.audio.low_hz) == ("linear", 0)
    assert (manifest.audio.window_s, manifest.audio.quiet_share) == (512 / 16_000, 0.25)
    assert share_right(Bundle(tmp_path), survey, None) > CHANCE


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
def test_an_encoder_comes_from_a_local_folder_at_any_size(tmp_path, name):
    saved = timm.create_model(name)
    timm.models.save_for_hf(saved, tmp_path, safe_serialization=True)
    encoder, width = create_encoder(ImageSettings(encoder=str(tmp_path)), 3, (64, 64))
    key, weights = list(encoder.state_dict().items())[-8]
    assert width == saved.num_features and weights.equal(saved.state_dict()[key])


def test_two_streams_that_say_no_do_not_multiply_to_a_yes():
    scores = torch.tensor([[2.0, -9.0]])
    assert fusions.Product(2)(scores, scores).argmax() == 0


def test_oversampling_finds_more_of_a_rare_class(world, tmp_path):
    survey = table(world, image=None)
    rare = [row for row in survey.rows if row.label == "kelp"][::5]
    survey.rows[:] = [row for row in survey.rows if row.label != "kelp"] + rare
    found = []
    for oversample in (False, True):
        model = tmp_path / str(oversample)
        manifest, _ = pipeline.train(survey, None, model, small(oversample=oversample))
        kelp = manifest.classes.index("kelp")
        scores = evaluate(Bundle(model), table(world, "test.csv"), None)["sensors"]["audio"]
        found.append(scores["confusion"][kelp][kelp])
    assert found[1] > found[0]
