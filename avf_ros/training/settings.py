"""Training settings. A YAML file holds only its differences from these defaults."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from ruamel.yaml import YAML, YAMLError

from avf_ros.sensing.refusal import Refusal, blaming

MAX_COMPONENTS = 64


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class StreamSettings(_Section):
    encoder: str = Field("mobilenetv4_conv_small", description="A timm model's name")
    pretrained: bool = Field(True, description="Start from the encoder's published weights")
    steps: int | None = Field(
        None, ge=1, description="Batches of 32; by default 20 passes over the files, 60 to 300"
    )
    learning_rate: float = Field(3e-4, gt=0, le=1, description="The encoder's peak rate")


class ImageSettings(StreamSettings):
    size_px: int = Field(224, ge=32, le=1024, description="The side that a frame is reduced to")


class AudioSettings(StreamSettings):
    low_hz: float = Field(15.0, gt=0, description="The bottom of the band")
    high_hz: float | None = Field(
        None, gt=0, description="The top of the band; by default 0.45 of the median rate"
    )
    window_s: float = Field(0.064, gt=0, le=10, description="The length of one Hann window")
    length_s: float | None = Field(
        None, gt=0, le=60, description="Sound per answer; by default the median clip, 0.5 to 4 s"
    )
    bands: int = Field(96, ge=32, le=1024, description="Log-spaced rows of the spectrogram")
    columns: int = Field(96, ge=32, le=1024, description="Windows in the spectrogram")


class MixRBMSettings(_Section):
    components: int | None = Field(
        None, ge=1, le=MAX_COMPONENTS, description="By default found by splitting and removal"
    )
    hidden: int = Field(64, ge=2, le=2048, description="Hidden units in each component")
    features: int = Field(64, ge=2, le=2048, description="The width of each autoencoder")
    rank: int = Field(64, ge=1, description="The rank of any W whose sides are over twice this")
    steps: int = Field(2000, ge=20, description="Batches of 128, also for each autoencoder")
    learning_rate: float = Field(3e-3, gt=0, le=1, description="Adam's peak rate")
    sparsity: float = Field(0.1, gt=0, lt=1, description="A hidden unit's target activation")
    sparsity_cost: float = Field(0.1, ge=0, description="The weight of that target")
    weight_decay: float = Field(1e-3, ge=0, description="The weight of the squared norm of W")
    split_share: float = Field(0.15, gt=0, le=1, description="Split a component with more data")
    remove_share: float = Field(0.01, ge=0, lt=0.5, description="Remove one with less")
    calibrate: bool = Field(
        True, description="Fit a temperature and offsets in equation 7; false is as published"
    )


class Settings(_Section):
    seed: int = Field(0, ge=0, lt=2**32, description="The seed of every random choice")
    note: str = Field("", description="A caution, shown wherever the model is loaded")
    image: ImageSettings = ImageSettings()
    audio: AudioSettings = AudioSettings()
    mixrbm: MixRBMSettings = MixRBMSettings()


def read_settings(path: Path | None, overrides: dict[str, Any]) -> Settings:
    """The file's settings, then each override that is not None, keyed as `section.name`."""
    with blaming(path or "settings"):
        values = _validated(_read_yaml(path) if path else {}).model_dump()
    for key, value in overrides.items():
        if value is not None:
            section, _, name = key.rpartition(".")
            (values[section] if section else values)[name] = value
    return _validated(values)


def _read_yaml(path: Path) -> Any:
    try:
        values = YAML(typ="safe").load(path) or {}
    except (OSError, YAMLError) as error:
        raise Refusal(f"cannot be read as YAML: {error}") from error
    if not isinstance(values, dict):
        raise Refusal("not a YAML mapping; write lines such as `seed: 1`")
    # A section whose lines are all commented out reads as null.
    return {key: value for key, value in values.items() if value is not None}


def _validated(values: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] != "extra_forbidden":
            raise Refusal(f"{key} is {first['input']!r}: {first['msg'].lower()}") from error
        names = [
            f"{section}.{name}" if name else section
            for section, default in Settings().model_dump().items()
            for name in (["", *default] if isinstance(default, dict) else [""])
        ]
        nearest = get_close_matches(key, names, 1, 0)[0]
        raise Refusal(f"there is no setting {key}; the nearest is {nearest}") from error
