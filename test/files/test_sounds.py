import numpy as np
import soundfile

from avf_ros.files.sounds import read_loud_frames


def test_the_quiet_frame_filter_keeps_the_loud_frames_in_order(tmp_path):
    loudness = np.repeat([0.01, 0.4, 0.1, 0.8, 0.19], 1000)
    soundfile.write(tmp_path / "call.wav", loudness * (-1) ** np.arange(5000), 1000)
    for most, kept in ((3, [0.4, 0.8]), (1, [0.8])):
        sound = read_loud_frames(tmp_path / "call.wav", 1.0, 0.25, most)
        np.testing.assert_allclose(sound.samples[::1000], kept, atol=1e-3)
