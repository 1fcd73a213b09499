import pytest

from avf_ros.sensing.refusal import Refusal
from avf_ros.training.settings import read_settings


def test_options_override_the_file_and_the_file_the_defaults(tmp_path):
    path = tmp_path / "settings.yaml"
    path.write_text("\ufeffseed: 3\r\nimage:\r\nmixrbm: {hidden: 9, learning_rate: 1e-2}\r\n")
    settings = read_settings(path, {"seed": None, "mixrbm.hidden": 12})
    assert (settings.seed, settings.mixrbm.hidden, settings.mixrbm.learning_rate) == (3, 12, 0.01)
    assert settings.image.size_px == 224


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mixrbm: {hiden: 9}", "no setting mixrbm.hiden; the nearest is mixrbm.hidden"),
        ("audio: {window_s: -1}", "audio.window_s is -1"),
        ("seed: 1\nseed: 2", "YAML"),
        ("- seed", "mapping"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "settings.yaml").write_text(text)
    with pytest.raises(Refusal, match=f"settings.yaml: .*{cause}"):
        read_settings(tmp_path / "settings.yaml", {})


def test_the_dissertations_preset_gives_way_to_the_users_own_values(tmp_path):
    (tmp_path / "settings.yaml").write_text("audio: {high_hz: 4000}")
    audio = read_settings(tmp_path / "settings.yaml", {"audio.preset": "bold"}).audio
    assert (audio.window_samples, audio.length_s, audio.bands, audio.high_hz) == (
        512,
        10,
        227,
        4000,
    )


def test_from_scratch_takes_no_published_weights():
    settings = read_settings(None, {"tuning": "scratch"})
    assert not (settings.image.pretrained or settings.audio.pretrained)
