import json
import os
import shutil
import subprocess
import sys

import onnxruntime
import pytest

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.models.bundle import Bundle
from avf_ros.sensing.refusal import Refusal

AUDIO = json.loads((DEMO_MODEL / "manifest.json").read_text())["audio"]
HAS_CUDA = "CUDAExecutionProvider" in onnxruntime.get_available_providers()


def test_the_demo_model_is_small_and_says_what_it_knows(bundle):
    assert sum(path.stat().st_size for path in DEMO_MODEL.iterdir()) <= 5_000_000
    assert "knows only the simulation" in bundle.manifest.note


def edit(**changes):
    def spoil(folder):
        path = folder / "manifest.json"
        path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))

    return spoil


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "manifest.json").unlink(), "no manifest.json"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "audio.onnx").unlink(), "audio.onnx: missing"),
        (lambda folder: (folder / "audio.onnx").write_bytes(b"cut"), "audio.onnx: its hash"),
        (edit(format_version=99), "upgrade avf_ros"),
        (edit(graphs={"../image": ""}), "outside"),
        (edit(audio={"bands": 3}), "damaged"),
        (edit(image={"size_px": 32, "encoder": ""}), "gives pixels the shape"),
        (edit(classes=["a", "b"], class_shares=[0.5, 0.5]), "gives p_image the shape"),
        (edit(audio={**AUDIO, "windows_per_column": 0}), "a window in each"),
        (edit(graphs={}), "not those of its sensors"),
        (edit(components="many"), "components is 'many'"),
    ],
)
def test_a_damaged_bundle_is_refused(tmp_path, spoil, cause):
    spoil(shutil.copytree(DEMO_MODEL, tmp_path / "model"))
    with pytest.raises(Refusal, match=cause):
        Bundle(tmp_path / "model")


@pytest.mark.skipif(HAS_CUDA, reason="this ONNX Runtime has CUDA")
@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_a_named_device_that_is_not_in_use_is_refused(bundle, device):
    assert bundle.device == "cpu"
    with pytest.raises(Refusal, match=f"{device} was asked for, but ONNX Runtime is using cpu"):
        Bundle(DEMO_MODEL, device)


def test_telemetry_is_off_by_default(tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-n", "true"]).returncode:
        pytest.skip("a test of network defaults needs `unshare -n`")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_", "CI"))}
    code = (
        "from avf_ros.cli.demo import DEMO_MODEL; from avf_ros.models.bundle import Bundle;"
        "Bundle(DEMO_MODEL).warm_up()"
    )
    environment = {**kept, "HOME": str(tmp_path)}
    subprocess.run(["unshare", "-n", sys.executable, "-c", code], env=environment, check=True)
    assert list(tmp_path.rglob("*")) == []
