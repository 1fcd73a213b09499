import resource
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.geotiffs import write_bathymetry
from avf_ros.messages.grids import encode_grid_map
from avf_ros.models.bundle import Bundle
from avf_ros.nodes.client import spinning_node
from test.helpers import AVF, another_model
from test.nodes.dive import Dive
from test.nodes.rig import Rig


def child(run, name):
    children = psutil.Process(run.pid).children()
    return next(each for each in children if f"avf_ros.nodes.{name}" in each.cmdline())


def learned(rig, count):
    return rig.until("mapper", lambda _, values: int(values.get("answers learned", 0)) >= count)


def test_avf_run_restarts_killed_nodes_with_their_query_map_and_mission(
    rig, world, raster, tmp_path
):
    options = ["--bathymetry", world / "bathymetry.tif", "--query-class", "sand"]
    command = [*AVF, "run", DEMO_MODEL, "--namespace", rig.namespace, "--state-dir", tmp_path]
    with subprocess.Popen([*command, *options]) as run:
        try:
            (dive := Dive(rig, raster.depth)).recovers()
            rig.client.set_query(class_name="kelp")
            learned(rig, 20)
            rig.client.plan_survey(800)
            dive.vehicle.faults = {"cut frame"}
            time.sleep(4)  # for a save
            before, nodes = dict(rig.client.grids), psutil.Process(run.pid).children()
            for node in nodes:
                node.kill()
            (tmp_path / rig.namespace[1:] / "mapper.state.part").write_bytes(b"half a save")
            rig.client.grids.clear()
            rig.client.path = None
            rig.wait(lambda: all(rig.client.grid(t).same_as(grid) for t, grid in before.items()))
            values = rig.until(
                "mapper", lambda _, values: "resumed" in values.get("saved state", "")
            )[1]
            assert (values["query"], values["cells computed"]) == ("the class kelp", "0")
            rig.wait(lambda: rig.client.path is not None)
            dive.vehicle.faults = set()
            dive.recovers()
            nodes = psutil.Process(run.pid).children()
        finally:
            run.kill()
    rig.wait(lambda: all(not n.is_running() or n.status() == "zombie" for n in nodes))


def test_a_full_disk_is_an_error_and_state_never_crosses_sites_or_models(
    rig, world, raster, tmp_path
):
    options = {"bathymetry": world / "bathymetry.tif", "state_dir": tmp_path}
    _, mapper = rig.start("classifier", "mapper", **options)
    (dive := Dive(rig, raster.depth)).recovers()
    rig.client.set_query(class_name="kelp")
    time.sleep(3.5)
    psutil.Process(mapper.pid).rlimit(resource.RLIMIT_FSIZE, (100, 100))
    status = rig.says("mapper", "cannot be saved")
    saved = (state := tmp_path / rig.namespace[1:] / "mapper.state.npz").read_bytes()
    learned(rig, int(rig.status("mapper")[1]["answers learned"]) + 10)
    assert status.level == status.ERROR and state.read_bytes() == saved
    dive.vehicle.faults = {"cut frame"}
    mapper.kill()
    write_bathymetry(tmp_path / "other.tif", raster.depth.with_values(raster.depth.values[::-1]))
    for change, outcome, query in (
        ({"bathymetry": tmp_path / "other.tif"}, "another site", "none"),
        ({"datum": "-43.09,148.05"}, "another site", "none"),
        ({"model": another_model(tmp_path)}, "nothing was saved", "none"),
        ({}, "resumed", "the class kelp"),
    ):
        state.write_bytes(saved)
        (mapper,) = rig.start("mapper", **{**options, **change})
        values = rig.until("mapper", lambda _, v, text=outcome: text in v.get("saved state", ""))[1]
        assert values["query"] == query
        mapper.terminate()
        assert mapper.wait(10) == 0


def test_ground_that_was_gathered_comes_back_after_a_kill(rig, raster, tmp_path):
    def window(column):
        part = replace(raster.depth.window(0, column, 40, 40), system="")
        return encode_grid_map(rig.make, part, 1)

    (mapper,) = rig.start("mapper", state_dir=tmp_path)
    publisher = rig.node.create_publisher(type(window(0)), "bathymetry", 1)

    def show(column, columns):
        rig.client.grids.clear()
        rig.until("mapper", lambda *_: publisher.publish(window(column)) or rig.client.grids)
        rig.wait(lambda: rig.client.grid("habitat_grid").columns == columns)

    show(0, 40)
    show(30, 70)
    rig.client.set_query(explore=True)  # which saves at once
    rig.client.grid("utility_grid")
    time.sleep(0.5)
    mapper.kill()
    rig.start("mapper", state_dir=tmp_path)
    show(60, 100)
    assert (rig.client.grid("utility_grid").values >= 0).all()


def test_a_gpu_that_fails_is_an_error_and_auto_goes_on(rig, world, raster, tmp_path):
    """The GPU is simulated."""
    code = (
        f"from test.failing_gpu import install; install({str(tmp_path / 'fail')!r});"
        "from avf_ros.nodes.classifier import main; main()"
    )
    settings = [f"model:={DEMO_MODEL}", f"bathymetry:={world / 'bathymetry.tif'}"]
    arguments = ["--ros-args", "-r", f"__ns:={rig.namespace}", "-p", settings[0], "-p", settings[1]]
    process = rig.enter_context(subprocess.Popen([sys.executable, "-c", code, *arguments]))
    rig.callback(process.terminate)
    (dive := Dive(rig, raster.depth)).recovers()
    assert rig.status("classifier")[1]["device"] == "cuda"
    (tmp_path / "fail").touch()
    status = rig.says("classifier", "CUDA failure 719")
    assert status.level == status.ERROR and "the CPU has taken over" in status.message
    dive.recovers()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"max_wiat_s": 2.0}, "no parameter max_wiat_s; the nearest is max_wait_s"),
        ({"max_wait_s": -1.0}, "max_wait_s is -1.0; give 0.001 to 3,600"),
    ],
)
def test_a_bad_parameter_is_refused(rig, given, cause, capfd):
    (process,) = rig.start("classifier", **given)
    assert process.wait(30) == 2 and cause in capfd.readouterr().err


def test_fifty_cycles_leak_nothing_and_load_a_new_model(rig, world, tmp_path, capfd):
    names, other = ("classifier", "mapper"), another_model(tmp_path)
    processes = rig.start(*names, bathymetry=world / "bathymetry.tif")
    sizes = {name: [] for name in names}
    for cycle in range(50):
        for name, process in zip(names, (psutil.Process(p.pid) for p in processes), strict=True):
            assert rig.transition(name, "deactivate") and rig.transition(name, "cleanup")
            size = (process.memory_info().rss / 1e6, process.num_fds(), process.num_threads())
            sizes[name].append(size)
            if cycle == 49:
                assert rig.set(name, "model", str(other))
            assert rig.transition(name, "configure") and rig.transition(name, "activate")
    # A leak raises the floor. The heap's passing state does not.
    floors = [[np.min(each[at : at + 10], 0) for each in sizes.values()] for at in (10, 40)]
    assert (np.diff(floors, axis=0) <= (25, 2, 2)).all(), floors
    assert rig.status("classifier")[1]["model"] == Bundle(other).hash
    for process, number in zip(processes, (signal.SIGINT, signal.SIGTERM), strict=True):
        process.send_signal(number)
        assert process.wait(10) == 0
    assert "Traceback" not in capfd.readouterr().err


def test_two_vehicles_do_not_disturb_each_other(rig, world, raster):
    options = {"bathymetry": world / "bathymetry.tif"}
    with spinning_node("tester", f"{rig.namespace}_2") as node, Rig(node) as other:
        for each in (rig, other):
            each.start("classifier", "mapper", **options)
        Dive(rig, raster.depth).recovers()
        rig.client.set_query(class_name="kelp")
        learned(rig, 5)
        values = other.until("mapper", lambda status, _: status.message == "OK")[1]
        assert (values["query"], values["answers learned"]) == ("none", "0")
        assert not other.client.observations and "utility_grid" not in other.client.grids
