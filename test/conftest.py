import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.rasters import read_bathymetry
from avf_ros.models.bundle import Bundle
from avf_ros.simulation.world import simulate
from test.helpers import avf

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a trained model run in one process, so that it is trained once."""
    for item in items:
        if shared := {"geographe", "first_stage"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(min(shared)))


@pytest.fixture(scope="session", autouse=True)
def ros_home(tmp_path_factory):
    """The nodes' logs and saved states stay out of the user's own."""
    os.environ["ROS_HOME"] = str(tmp_path_factory.mktemp("ros_home"))


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real survey data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A simulated seabed that the demo model was not trained on."""
    folder = tmp_path_factory.mktemp("world")
    simulate(folder, seed=7, rows=600)
    return folder


@pytest.fixture(scope="session")
def raster(world):
    return read_bathymetry(world / "bathymetry.tif")


@pytest.fixture(scope="session")
def first_stage(world, raster):
    from avf_ros.training.pipeline import Training  # a vehicle's Python has no PyTorch
    from test.small import small, table

    return Training(table(world), raster, small())


@pytest.fixture(scope="session")
def fused(first_stage, tmp_path_factory):
    """For a fusion, a bundle for all three sensors and the network that it was exported from."""
    from test.small import small

    @cache
    def finish(fusion):
        model = tmp_path_factory.mktemp(fusion)
        return model, first_stage.finish(model, small(fusion=fusion))[1]

    return finish


@pytest.fixture(scope="session")
def bundle():
    return Bundle(DEMO_MODEL)


@pytest.fixture(scope="session")
def geographe(data, tmp_path_factory):
    """The default model for the real survey, and its replay of the real dive with a photo query."""
    site, folder = data / "geographe", tmp_path_factory.mktemp("geographe")
    model, replay = folder / "model", folder / "replay"
    photo = data / "seafloor_photos" / "sand" / "161.jpg"
    avf("train", site / "train.csv", "--bathymetry", site / "bathymetry.tif", "--out", model)
    query = ("--query-image", photo, "--crs", "EPSG:32750")
    avf("replay", model, site / "dive", "--out", replay, *query)
    return model, replay, photo
