import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from avf_ros.nodes.outputs import OUTPUTS, VIEWS
from tools.reference import page

ROOT = Path(__file__).parents[2]


def test_colcon_builds_without_symlinks_and_its_test_passes(tmp_path):
    """`make setup` builds with them. The checkout's own build is taken off the paths."""
    own, environment = str(ROOT / "install"), dict(os.environ)
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH"):
        kept = [part for part in environment.get(name, "").split(":") if own not in part]
        environment[name] = ":".join([*filter(None, kept), *[sys.prefix] * ("PREFIX" in name)])
    python = f"-DPython3_EXECUTABLE={sys.executable}"
    for verb in (["build", "--cmake-args", python], ["test", "--return-code-on-test-failure"]):
        command = [sys.executable, "-m", "colcon", verb[0], "--paths", ROOT, *verb[1:]]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert "100% tests passed" in (tmp_path / "log/latest_test/avf_ros/stdout.log").read_text()
    (installed,) = tmp_path.glob("install/avf_ros/lib/python*/*/avf_ros")
    source = {
        p.relative_to(ROOT / "avf_ros") for p in (ROOT / "avf_ros").rglob("*.*") if p.is_file()
    }
    assert [p for p in source if p.suffix != ".pyc" and not (installed / p).is_file()] == []


@pytest.mark.parametrize("name", ["enu_vehicle.yaml", "ned_vehicle.yaml"])
def test_the_example_settings_start_the_nodes(rig, name):
    rig.start("classifier", "mapper", parameter_file=ROOT / "config" / name)
    assert all("pose received" in rig.status(node)[1] for node in ("classifier", "mapper"))


def test_the_viewers_name_only_our_topics():
    rviz = YAML(typ="safe").load(ROOT / "config/avf_ros.rviz")["Visualization Manager"]
    layout = json.dumps(json.loads((ROOT / "config/foxglove_layout.json").read_text()))
    for topics in (
        {display["Topic"]["Value"] for display in rviz["Displays"]},
        set(re.findall(r'"/(\w+)', layout)) - {"diagnostics"},
    ):
        assert {"habitat_track", "habitat_image"} < topics <= {*OUTPUTS, *VIEWS}


def test_the_reference_page_is_current():
    assert (ROOT / "docs/reference.md").read_text().strip() == page(), "run `make docs`"


def test_the_tutorial_runs(rig, tmp_path):
    for name in ("config", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    script = "trap 'kill $(jobs -p) 2> /dev/null || true' EXIT\n" + "".join(blocks)
    subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env={**os.environ, "AUV": rig.namespace}, check=True
    )
    scores = json.loads((tmp_path / "tutorial/scores/metrics.json").read_text())["sensors"]
    assert scores["image + audio + bathymetry"]["accuracy"]["value"] > 0.5
    assert rig.client.observations and "utility_grid" in rig.client.grids
