import cv2
import numpy as np
import pytest

from avf_ros.autonomy.evidence import audio_evidence, image_evidence, weigh
from avf_ros.sensing.images import prepare_image
from avf_ros.sensing.records import NS_PER_S, Sound
from avf_ros.sensing.sound_history import SoundHistory
from avf_ros.sensing.spectrogram import middle_window, sound_levels
from avf_ros.simulation.photos import paint_photo
from avf_ros.simulation.seabed import REEF
from avf_ros.simulation.sounds import RATE_HZ, make_sound

RNG = np.random.default_rng(0)
PHOTO, SAMPLES = paint_photo(RNG, REEF), make_sound(RNG, REEF, 2.0)


def see(bundle, rgb):
    noisy = (rgb + RNG.normal(0, 2, PHOTO.shape)).clip(0, 255).astype(np.uint8)
    return image_evidence(bundle, prepare_image(noisy, bundle.manifest.image))


@pytest.mark.parametrize(
    ("rgb", "fault"),
    [
        (PHOTO * 0.06, "too dark"),
        (PHOTO * 4.0, "blown out"),
        (0.15 * cv2.GaussianBlur(PHOTO, (0, 0), 3) + (60, 110, 100), "turbid"),
    ],
)
def test_a_spoilt_frame_is_set_aside_with_its_fault(bundle, rgb, fault):
    assert fault in see(bundle, rgb)


def test_ordinary_frames_are_kept_and_few_are_novel(bundle):
    answers = [weigh(bundle, {"image": see(bundle, paint_photo(RNG, n % 5))}) for n in range(200)]
    assert np.mean([answer.novelty > 1 for answer in answers]) < 0.05


def test_what_looks_like_no_seabed_is_flagged_and_still_has_a_best_guess(bundle):
    board = (np.indices((128, 128)) // 16).sum(0)[..., None] % 2 * np.array([200, 30, 30]) + (
        0,
        60,
        150,
    )
    answer = weigh(bundle, {"image": see(bundle, board)})
    assert answer.unknown and answer.novelty > 1 and answer.probabilities.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("samples", "kept"),
    [
        (SAMPLES, True),
        (np.round(SAMPLES * 300) / 32768, True),
        (0.99 * np.sin(np.arange(len(SAMPLES)) / 7), True),
        (np.clip(SAMPLES * 1000, -1, 1), False),
        (np.clip(SAMPLES * 1000, -0.5, 0.5), False),
        (0 * SAMPLES + 0.2, False),
    ],
)
def test_quiet_and_loud_sound_is_evidence_but_clipped_and_dead_sound_is_not(bundle, samples, kept):
    spec, sound = bundle.manifest.audio, Sound(0, RATE_HZ, samples.astype(np.float32))
    (live := SoundHistory(spec, NS_PER_S, NS_PER_S)).add(sound)
    for levels in (live.at(2 * NS_PER_S), middle_window(sound_levels(sound, spec), spec)):
        assert isinstance(audio_evidence(bundle, levels), dict) == kept
