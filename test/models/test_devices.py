"""`make test-gpu` runs the marked ones on a vehicle. The others simulate a GPU, or need none."""

import os
from pathlib import Path

import numpy as np
import pytest

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.models.bundle import Bundle
from avf_ros.models.graph import onnxruntime
from avf_ros.models.hardware import CUDA, PROVIDERS, TENSORRT, Hardware
from avf_ros.sensing.refusal import Refusal
from test.failing_gpu import install

MODEL = Path(os.environ.get("MODEL") or DEMO_MODEL)


def answer(bundle, seed=0):
    rng = np.random.default_rng(seed)
    spans = {"pixels": (0, 255), "spectrogram": (-110, -60), "depth": (10, 30)}
    values = {
        name: rng.uniform(*spans.get(name, (-1, 1)), blank.shape).astype(blank.dtype)
        for name, blank in bundle.blank_inputs().items()
    }
    return bundle.probabilities(bundle.manifest.sensors, values)


@pytest.fixture(params=["cuda", "tensorrt"])
def device(request):
    if PROVIDERS[request.param][0] not in onnxruntime.get_available_providers():
        pytest.skip(f"this ONNX Runtime has no {request.param}")
    return request.param


@pytest.mark.gpu
def test_a_gpu_gives_the_cpus_answers(device):
    ours, exact = Bundle(MODEL, device), Bundle(MODEL, "cpu")
    assert ours.device == device
    for seed in range(5):
        np.testing.assert_allclose(answer(ours, seed), answer(exact, seed), atol=0.03)


@pytest.mark.gpu
def test_no_operator_is_left_to_the_cpu(device):
    for path in MODEL.glob("*.onnx"):
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        options.add_free_dimension_override_by_name("batch", 1)
        session = onnxruntime.InferenceSession(str(path), options, providers=PROVIDERS[device])
        assert session.get_providers()[0] == PROVIDERS[device][0]


def test_bound_buffers_give_each_run_its_own_answer_and_a_failure_is_never_silent(
    tmp_path, monkeypatch
):
    expected = [answer(Bundle(DEMO_MODEL, "cpu"), seed) for seed in range(3)]
    install(tmp_path / "fail", monkeypatch.setattr)
    auto, named = Bundle(DEMO_MODEL), Bundle(DEMO_MODEL, "cuda")
    np.testing.assert_array_equal([answer(auto, seed) for seed in range(3)], expected)
    assert (auto.device, auto.failure) == ("cuda", "")
    (tmp_path / "fail").touch()
    np.testing.assert_array_equal(answer(auto), expected[0])
    assert "cpu" in auto.device and "the CPU has taken over" in auto.failure
    with pytest.raises(Refusal, match="cuda failed"):
        answer(named)


def test_tensorrt_gets_a_cap_and_a_cache_for_each_graph(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    options = dict(Hardware("tensorrt", 1, 100).providers([TENSORRT, CUDA], "abc-1", half=True))
    assert Path(options[TENSORRT]["trt_engine_cache_path"]) == tmp_path / "avf_ros/tensorrt/abc-1"
    assert options[CUDA]["gpu_mem_limit"] == 100 * 2**20 and options[TENSORRT]["trt_fp16_enable"]
