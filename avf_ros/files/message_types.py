"""The message types that a bag may hold without defining them."""

from functools import cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from avf_ros.messages.headers import Message


@cache
def typestore(audio_common: str = "gstreamer") -> Typestore:
    """Two packages share the name audio_common_msgs: `gstreamer` and `portaudio`."""
    store = get_typestore(Stores.ROS2_JAZZY)
    types = {}
    for path in Path(__file__).with_name("definitions").glob("*/msg/*.msg"):
        package, _, variant = path.parents[1].name.partition(".")
        if variant in ("", audio_common):
            text = path.read_text(encoding="utf-8")
            types.update(get_types_from_msg(text, f"{package}/msg/{path.stem}"))
    store.register(types)
    return store


def make(type_name: str, /, **fields: Any) -> Message:
    """The `Make` for messages that go into a bag."""
    return typestore().types[type_name](**fields)
