"""What to look for, as a vector over the kinds of seabed or over the classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from avf_ros.autonomy.evidence import Evidence, audio_evidence, image_evidence
from avf_ros.models.bundle import Bundle, Values
from avf_ros.sensing.images import prepare_image
from avf_ros.sensing.records import Array, Observation, Sound
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.spectrogram import middle_window, sound_levels

CLASSES, KINDS, PUBLISHED = "p_bathymetry", "kinds_bathymetry", "expected_visual"
"""The tables of a map's index."""


@dataclass(frozen=True, eq=False)
class Query:
    """Utility is the product of `vector` with each cell's row of `table`; or `EXPLORE`."""

    description: str
    table: str
    vector: Array

    def packed(self) -> dict[str, Array]:
        """As plain arrays, to be saved."""
        return {"query": np.array([self.description, self.table]), "vector": self.vector}

    @staticmethod
    def unpacked(saved: Mapping[str, Array]) -> "Query":
        description, table = saved["query"].tolist()
        return Query(description, table, saved["vector"])


EXPLORE = Query("ground where a look would teach the most", "", np.array([0.0, 1.0]))


def make_query(
    bundle: Bundle,
    photos: Sequence[Array] = (),
    sound: Sound | None = None,
    class_name: str = "",
    view: Observation | None = None,
    explore: bool = False,
) -> Query:
    """From RGB photos, a sound, a class, an answer's frame, or the wish to explore."""
    if sum(map(bool, (photos, sound, class_name, view, explore))) != 1:
        raise Refusal("a query is photos, a sound, a class, the view or explore; give exactly one")
    if explore:
        return EXPLORE
    if class_name:
        classes = bundle.manifest.classes
        if class_name not in classes:
            raise Refusal(f"the model has no class {class_name!r}; use one of {', '.join(classes)}")
        vector = np.eye(len(classes), dtype=np.float32)[classes.index(class_name)]
        return Query(f"the class {class_name}", CLASSES, vector)
    bundle.load("audio" if sound else "image")
    if not bundle.offers("likeness_audio" if sound else "likeness_image"):
        missing = "sounds" if sound else "photos"
        raise Refusal(f"the model learned no {missing} of mapped ground; query by class instead")
    if view:
        return Query("seabed like the camera's view", KINDS, np.array(view.likeness, np.float32))
    if sound:
        spec = bundle.manifest.audio
        assert spec
        heard = audio_evidence(bundle, middle_window(sound_levels(sound, spec), spec))
        return Query("seabed that sounds like this", KINDS, _usable(heard)["likeness_audio"][0])
    return _photo_query(bundle, photos)


def _photo_query(bundle: Bundle, photos: Sequence[Array]) -> Query:
    spec = bundle.manifest.image
    assert spec
    seen = [_usable(image_evidence(bundle, prepare_image(rgb, spec))) for rgb in photos]
    description = f"seabed like the {'photo' if len(seen) == 1 else f'{len(seen)} photos'}"
    if bundle.offers(PUBLISHED):
        codes = np.concatenate([values["visual"] for values in seen])
        return Query(description, PUBLISHED, (codes.T / np.linalg.norm(codes, axis=1)).mean(1))
    return Query(description, KINDS, np.mean([values["likeness_image"][0] for values in seen], 0))


def _usable(evidence: Evidence) -> Values:
    if isinstance(evidence, str):
        raise Refusal(f"{evidence}; query with a clear one")
    return evidence
