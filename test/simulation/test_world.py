from avf_ros.files.rasters import read_bathymetry
from avf_ros.files.survey_table import read_survey_table
from avf_ros.simulation.seabed import CLASSES
from avf_ros.simulation.world import simulate
from test.helpers import avf, read_csv, share_right


def test_a_seed_gives_the_same_files_and_another_seed_others(world, tmp_path):
    for seed, same in ((7, True), (8, False)):
        (folder := tmp_path / str(seed)).mkdir()
        simulate(folder, seed, rows=0)
        for name in ("bathymetry.tif", "truth.tif", "dive/dive.mcap"):
            assert ((folder / name).read_bytes() == (world / name).read_bytes()) == same


def test_the_tables_have_five_classes_and_share_no_group(world):
    train, test = read_csv(world / "train.csv"), read_csv(world / "test.csv")
    assert {row["label"] for row in train} == {row["label"] for row in test} == set(CLASSES)
    assert not {row["group"] for row in train} & {row["group"] for row in test}


def test_each_sensor_alone_is_ambiguous_and_together_they_are_less_so(world, bundle):
    table, raster = (
        read_survey_table(world / "train.csv"),
        read_bathymetry(world / "bathymetry.tif"),
    )

    alone = [share_right(bundle, table, raster, [sensor]) for sensor in bundle.manifest.sensors]
    assert min(alone) > 0.5 and max(alone) < 0.88
    assert share_right(bundle, table, raster) > max(alone) + 0.05


def test_real_terrain_photos_and_sounds_can_stand_in(data, tmp_path):
    terrain = data / "bathymetry_files" / "bedford_basin_9m.tif"
    photos, sounds = data / "seafloor_photos" / "train.csv", data / "whale_sounds" / "train.csv"
    sources = ("--bathymetry", terrain, "--photos", photos, "--sounds", sounds)
    assert "Semi-synthetic" in avf("simulate", "--out", tmp_path, "--rows", 200, *sources).stderr
    assert read_bathymetry(tmp_path / "bathymetry.tif").depth.same_as(
        read_bathymetry(terrain).depth
    )
    train, test = (
        {(tmp_path / row["image"]).read_bytes() for row in read_csv(tmp_path / name)}
        for name in ("train.csv", "test.csv")
    )
    assert train and test and not train & test
