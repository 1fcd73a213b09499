"""Encoders by name: timm's, one in a local folder, CaffeNet or ScSPM."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import timm
import torch
from torch import nn

from avf_ros.sensing.refusal import Refusal
from avf_ros.training.caffenet import caffenet
from avf_ros.training.scspm import MIN_SIDE_PX, ScSPM
from avf_ros.training.settings import OWN_ENCODERS, StreamSettings


def create_encoder(
    settings: StreamSettings, channels: int, shape: tuple[int, int], up_to_pool5: bool = False
) -> tuple[nn.Module, int]:
    """A module from [n, channels, *shape] to [n, width], and that width."""
    name = settings.encoder
    try:
        encoder: nn.Module
        if name == "caffenet":
            encoder = caffenet(channels, shape, up_to_pool5)
        elif name == "scspm":
            if min(shape) < MIN_SIDE_PX:
                raise RuntimeError(f"a side needs {MIN_SIDE_PX} pixels")
            encoder = ScSPM()
        else:
            encoder = _from_timm(settings, channels, shape)
        with torch.no_grad():
            width = encoder.eval()(torch.zeros(1, channels, *shape)).shape[1]
    except (AssertionError, RuntimeError) as error:
        raise Refusal(
            f"the encoder {name} does not take {shape[0]} x {shape[1]} inputs ({error}); "
            "set its size in --config"
        ) from error
    return encoder, width


def _from_timm(settings: StreamSettings, channels: int, shape: tuple[int, int]) -> nn.Module:
    name = settings.encoder
    if timm.is_model(name):
        source, cure = name, "check the name, and train once with a connection to huggingface.co"
    elif Path(name).is_dir():
        source, cure = f"local-dir:{name}", "it needs timm's config.json and model.safetensors"
    else:
        nearest = get_close_matches(name, [*timm.list_models(), *OWN_ENCODERS], 1, 0)[0]
        raise Refusal(f"there is no encoder or folder {name!r}; the nearest name is {nearest}")

    def create(**options: Any) -> nn.Module:
        try:
            return timm.create_model(source, num_classes=0, in_chans=channels, **options)
        except AssertionError:
            raise
        except Exception as error:  # the hub's client raises many kinds
            raise Refusal(
                f"the encoder {name} cannot be loaded ({type(error).__name__}); {cure}"
            ) from error

    # A transformer is built for one size of input.
    with torch.device("meta"):
        fixed = create(pretrained=False).pretrained_cfg.get("fixed_input_size")  # type: ignore
    encoder = create(pretrained=settings.pretrained, **({"img_size": shape} if fixed else {}))
    return encoder.to(memory_format=torch.channels_last)
