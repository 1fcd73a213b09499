import pytest

from avf_ros.files.answers import write_csv
from avf_ros.files.outputs import staged, staged_bundle
from avf_ros.sensing.refusal import Refusal


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged_bundle(tmp_path / "new" / "model") as folder:
        (folder / "image.onnx").touch()
        raise KeyboardInterrupt
    assert names(tmp_path) == []


def test_a_bundle_that_appears_meanwhile_is_not_overwritten(tmp_path):
    with pytest.raises(OSError), staged_bundle(tmp_path / "model") as folder:
        (folder / "ours").touch()
        (tmp_path / "model" / "theirs").mkdir(parents=True)
    assert names(tmp_path / "model") == ["theirs"]


def test_overwriting_removes_stale_results_and_nothing_else(tmp_path):
    for name in ("habitat.tif", "utility.tif", "notes.txt"):
        (tmp_path / name).write_text("old")
    results = ["habitat.tif", "utility.tif"]
    with pytest.raises(Refusal, match="--overwrite"), staged(tmp_path, results, False):
        pass
    with staged(tmp_path, results, True) as folder:
        (folder / "habitat.tif").write_text("new")
    assert names(tmp_path) == ["habitat.tif", "notes.txt"]
    assert (tmp_path / "habitat.tif").read_text() == "new"


def test_an_input_is_never_overwritten(tmp_path):
    (tmp_path / "bag").mkdir()
    inputs = [tmp_path / "bag" / "dive.mcap"]
    with pytest.raises(Refusal, match="also an input"), staged(tmp_path, ["bag"], True, inputs):
        pass


def test_a_formula_stays_text_and_a_number_stays_a_number(tmp_path):
    write_csv(tmp_path / "out.csv", ["label", "x"], [["=1+1", -2.5]])
    assert (tmp_path / "out.csv").read_text() == "label,x\n'=1+1,-2.5\n"
