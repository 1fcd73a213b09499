"""Training settings. A YAML file holds only its differences from these defaults."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from avf_ros.sensing.refusal import Refusal, blaming

MAX_COMPONENTS = 64
OWN_ENCODERS = ("caffenet", "scspm")

NetworkFusion = Literal["sum", "early", "middle", "product", "concat", "bilinear", "average"]
KernelFusion = Literal["svm", "mkl"]
RaoFusion = Literal["midlayer", "dae", "mixrbm"]
KernelName = Literal["linear", "rbf", "poly", "sigmoid", "laplacian", "chi2", "additive_chi2"]

DISSERTATION_AUDIO = {
    "low_hz": 0,
    "high_hz": 10_000,
    "scale": "linear",
    "window_samples": 512,
    "length_s": 10,
    "bands": 227,
    "columns": 227,
    "quiet_share": 0.25,
    "changes": False,
}


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class StreamSettings(_Section):
    encoder: str = Field(
        "mobilenetv4_conv_small",
        min_length=1,
        description="A timm model's name or folder, `caffenet` or `scspm`",
    )
    pretrained: bool = Field(True, description="Start from a timm encoder's published weights")
    steps: int | None = Field(
        None, ge=0, description="Batches of 32; 0 freezes the encoder. By default set by the data"
    )
    learning_rate: float = Field(3e-4, gt=0, le=1, description="The encoder's peak rate")

    @property
    def starts_trained(self) -> bool:
        return self.pretrained and self.encoder not in OWN_ENCODERS


class ImageSettings(StreamSettings):
    size_px: int = Field(224, ge=32, le=1024, description="The side that a frame is reduced to")


class AudioSettings(StreamSettings):
    preset: Literal["bold"] | None = Field(
        None, description="`bold` takes the dissertation's values as this section's defaults"
    )
    low_hz: float = Field(15.0, ge=0, description="The bottom of the band")
    high_hz: float | None = Field(
        None, gt=0, description="The top of the band; by default 0.45 of the median rate"
    )
    scale: Literal["log", "linear"] = Field("log", description="Or `linear`: the bands' spacing")
    window_s: float = Field(0.064, gt=0, le=10, description="The length of one Hann window")
    window_samples: int | None = Field(
        None,
        ge=16,
        description="Instead, windows this long at the median rate, overlapping by half",
    )
    length_s: float | None = Field(
        None, gt=0, le=60, description="Sound per answer; by default the median clip, 0.5 to 4 s"
    )
    bands: int = Field(96, ge=32, le=1024, description="Rows of the spectrogram")
    columns: int = Field(96, ge=32, le=1024, description="Columns of the spectrogram")
    quiet_share: float = Field(
        0.0, ge=0, le=1, description="In a file, pass over lengths under this share of its peak"
    )
    changes: bool = Field(
        True, description="Also use each band less its mean, and the bands' statistics"
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("preset") == "bold":
            return {**DISSERTATION_AUDIO, **values}
        return values


class MixRBMSettings(_Section):
    components: int | None = Field(
        None, ge=1, le=MAX_COMPONENTS, description="By default found by splitting and removal"
    )
    hidden: int = Field(64, ge=2, le=2048, description="Hidden units in each component")
    features: int = Field(64, ge=2, le=2048, description="The width of each mid layer")
    readout: Literal["hidden", "responsibilities", "component"] = Field(
        "hidden",
        description="Or `responsibilities` or `component`: what fusion `mixrbm` classifies",
    )
    dae_hidden: int = Field(512, ge=2, le=8192, description="Hidden units of fusion `dae`")
    rank: int = Field(64, ge=1, description="The rank of any W whose sides are over twice this")
    steps: int = Field(2000, ge=20, description="Batches of 128, also for each autoencoder")
    learning_rate: float = Field(3e-3, gt=0, le=1, description="Adam's peak rate")
    sparsity: float = Field(0.1, gt=0, lt=1, description="A hidden unit's target activation")
    sparsity_cost: float = Field(0.1, ge=0, description="The weight of that target")
    weight_decay: float = Field(1e-3, ge=0, description="The weight of the squared norm of W")
    regroup: bool = Field(
        True, description="Split and remove; false starts all `components` at random"
    )
    split_share: float = Field(0.15, gt=0, le=1, description="Split a component with more data")
    remove_share: float = Field(0.01, ge=0, lt=0.5, description="Remove one with less")
    queries: Literal["learned", "published"] = Field(
        "learned", description="Or `published`: photo queries by equations 7 and 8"
    )
    calibrate: bool = Field(
        True, description="Fit a temperature and offsets in equation 7; false is as published"
    )


class KernelSettings(_Section):
    name: KernelName = Field("rbf", description="The kernel of fusion `svm`")
    solver: Literal["lp", "average", "spg"] = Field(
        "lp", description="Or `average` or `spg`: how fusion `mkl` weighs its kernels"
    )
    p: float = Field(2.0, ge=1, description="The norm of those weights")


class Settings(_Section):
    seed: int = Field(0, ge=0, lt=2**32, description="The seed of every random choice")
    note: str = Field("", description="A caution, shown wherever the model is loaded")
    fusion: Literal[NetworkFusion, KernelFusion, RaoFusion] = Field(
        "sum", description="How the sensors are joined"
    )
    tuning: Literal["scratch", "one-stage", "two-stage"] | None = Field(
        None, description="How the encoders learn; by default two stages, where the data allow"
    )
    oversample: bool = Field(True, description="Weigh every class equally in photos and sounds")
    pairs: int = Field(5, ge=0, le=50, description="Sounds drawn for each photo that has none")
    image: ImageSettings = ImageSettings()
    audio: AudioSettings = AudioSettings()
    mixrbm: MixRBMSettings = MixRBMSettings()
    kernel: KernelSettings = KernelSettings()

    @model_validator(mode="after")
    def _apply_scratch(self) -> "Settings":
        if self.tuning == "scratch":
            self.image = self.image.model_copy(update={"pretrained": False})
            self.audio = self.audio.model_copy(update={"pretrained": False})
        return self


def read_settings(path: Path | None, overrides: dict[str, Any]) -> Settings:
    """The file's settings, then each override that is not None, keyed as `section.name`."""
    with blaming(path or "settings"):
        values = _read_yaml(path) if path else {}
        _validated(values)
    for key, value in overrides.items():
        if value is not None:
            section, _, name = key.rpartition(".")
            (values.setdefault(section, {}) if section else values)[name] = value
    settings = _validated(values)
    _check_used(settings)
    return settings


def _check_used(settings: Settings) -> None:
    """A choice that the fusion ignores would give a model other than the one asked for."""
    defaults = Settings()
    for section, name, fusion in (
        ("kernel", "name", "svm"),
        ("kernel", "solver", "mkl"),
        ("kernel", "p", "mkl"),
        ("mixrbm", "readout", "mixrbm"),
    ):
        given, usual = (getattr(getattr(s, section), name) for s in (settings, defaults))
        if given != usual and settings.fusion != fusion:
            raise Refusal(
                f"{section}.{name} applies only to fusion {fusion}; add --fusion {fusion}"
            )
    if not (settings.mixrbm.regroup or settings.mixrbm.components):
        raise Refusal("mixrbm.regroup is false, so set mixrbm.components")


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
