import threading

from avf_ros.nodes.worker import Worker


def test_only_the_newest_frame_survives_a_busy_spell_and_a_failure_ends_nothing():
    done, failures, release, finished = [], [], threading.Event(), threading.Event()
    worker = Worker(lambda: None, lambda name, error: failures.append(name))
    worker.post("audio", release.wait)
    for number in range(3):
        for name in ("image", "pose"):
            worker.post(name, lambda entry=(name, number): done.append(entry), name == "image")
    worker.post("audio", lambda: 1 / 0)
    worker.post("audio", finished.set)
    release.set()
    assert finished.wait(30)
    worker.stop()
    assert done == [("pose", 0), ("pose", 1), ("image", 2), ("pose", 2)]
    assert worker.skipped == {"image": 2} and failures == ["audio"]
