"""Bold's image and audio streams, and the first stage of their fine-tuning: each on its own."""

from abc import abstractmethod
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import timm
import torch
from torch import Tensor, nn

from avf_ros.sensing.records import Array, Progress
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.spectrogram import FLOOR_DB, SpectrogramSpec, middle_window
from avf_ros.training.examples import Media
from avf_ros.training.optimise import descend
from avf_ros.training.settings import ImageSettings, StreamSettings

BATCH = 32


class Stream(nn.Module):
    """An encoder, and the layer of class scores that Bold calls FC8."""

    def __init__(self, settings: StreamSettings, channels: int, shape: tuple[int, int]) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = _create_encoder(settings, channels).eval()
        try:
            with torch.no_grad():
                self.width = self.encoder(torch.zeros(1, channels, *shape)).shape[1]
        except (AssertionError, RuntimeError) as error:
            raise Refusal(
                f"the encoder {settings.encoder} does not take {shape[0]} x {shape[1]} inputs "
                f"({error}); set its size in --config"
            ) from error
        self.fc8 = nn.Linear(self.width, 1)

    @abstractmethod
    def features(self, inputs: Tensor) -> Tensor:
        """[n, width] from a batch as the vehicle prepares it."""

    @abstractmethod
    def batch(self, items: Sequence[Array], augment: bool) -> Tensor: ...

    def forward(self, inputs: Tensor) -> Tensor:
        return self.fc8(self.features(inputs))

    @torch.no_grad()
    def encode(self, items: Sequence[Array], augment: bool = False) -> Tensor:
        batches = (items[first : first + BATCH] for first in range(0, len(items), BATCH))
        return torch.cat([self.features(self.batch(batch, augment)) for batch in batches])

    def fine_tune(
        self, task: str, items: Sequence[Array], labels: Array, frozen: bool, progress: Progress
    ) -> None:
        """Classes are drawn equally often, so the scores carry no prior of their own.

        With `frozen`, only the layer of scores is trained.
        """
        self.fc8 = nn.Linear(self.width, int(labels.max()) + 1)
        nn.init.zeros_(self.fc8.weight)
        odds = torch.from_numpy(1 / np.bincount(labels)[labels])
        passes = 20 * len({id(item) for item in items}) // BATCH
        rate = self.settings.learning_rate

        def loss() -> Tensor:
            chosen = torch.multinomial(odds, BATCH, replacement=True).numpy()
            scores = self(self.batch([items[index] for index in chosen], augment=True))
            targets = torch.from_numpy(labels[chosen])
            return nn.functional.cross_entropy(scores, targets, label_smoothing=0.05)

        groups = [
            {"params": self.encoder.parameters(), "lr": rate, "weight_decay": 0.05},
            {"params": self.fc8.parameters(), "lr": max(rate, 3e-3)},
        ]
        self.encoder.requires_grad_(not frozen).train(not frozen)
        descend(task, groups, loss, self.settings.steps or min(max(passes, 60), 300), progress)
        self.eval()


class ImageStream(Stream):
    """Takes uint8 RGB [n, size, size, 3]."""

    def __init__(self, settings: ImageSettings) -> None:
        super().__init__(settings, 3, (settings.size_px, settings.size_px))
        published = timm.data.resolve_model_data_config(self.encoder)
        self.mean = nn.Buffer(255 * torch.tensor(published["mean"])[:, None, None])
        self.gain = nn.Buffer(1 / (255 * torch.tensor(published["std"])[:, None, None]))

    def features(self, inputs: Tensor) -> Tensor:
        return self.encoder((inputs.float().permute(0, 3, 1, 2) - self.mean) * self.gain)

    def batch(self, items: Sequence[Array], augment: bool) -> Tensor:
        """A downward camera has no up, and altitude changes its scale, exposure and colour."""
        pixels = torch.from_numpy(np.stack(items))
        if not augment:
            return pixels
        count = len(pixels)
        angle, zoom = torch.rand(count) * 2 * torch.pi, torch.empty(count).uniform_(0.7, 1.05)
        cos, sin, mirror = zoom * angle.cos(), zoom * angle.sin(), torch.randn(count).sign()
        shift = 0.1 * torch.randn(2, count)
        warp = torch.stack([cos * mirror, -sin, shift[0], sin * mirror, cos, shift[1]], 1)
        planes = pixels.float().permute(0, 3, 1, 2)
        grid = nn.functional.affine_grid(warp.view(count, 2, 3), list(planes.shape), False)
        # Interpolation would blur, and the vehicle's frames are sharp.
        planes = nn.functional.grid_sample(planes, grid, "nearest", "reflection", False)
        light = (0.15 * torch.randn(count, 1, 1, 1) + 0.05 * torch.randn(count, 3, 1, 1)).exp()
        return (planes * light).clamp(0, 255).permute(0, 2, 3, 1).contiguous()


class AudioStream(Stream):
    """Takes levels in dB, [n, bands, columns]. Loudness is kept: a quiet seabed is evidence."""

    def __init__(self, settings: StreamSettings, sounds: Media[SpectrogramSpec]) -> None:
        super().__init__(settings, 1, (sounds.spec.bands, sounds.spec.columns))
        self.spec = sounds.spec
        heard = np.concatenate([clip[clip > FLOOR_DB][::101] for clip in sounds.items])
        self.mean_db, self.spread_db = float(heard.mean()), max(float(heard.std()), 1.0)

    def features(self, inputs: Tensor) -> Tensor:
        return self.encoder(((inputs[:, None] - self.mean_db) / self.spread_db).clamp(min=-4))

    def batch(self, items: Sequence[Array], augment: bool) -> Tensor:
        if not augment:
            return torch.from_numpy(np.stack([middle_window(clip, self.spec) for clip in items]))
        starts, span = torch.randint(2**30, (len(items),)).tolist(), np.arange(self.spec.columns)
        crops = [
            clip[:, (at + span) % clip.shape[1]] for clip, at in zip(items, starts, strict=True)
        ]
        levels = torch.from_numpy(np.stack(crops))
        return torch.where(levels > FLOOR_DB, levels + 3 * torch.randn(len(items), 1, 1), levels)


def _create_encoder(settings: StreamSettings, channels: int) -> nn.Module:
    name = settings.encoder
    if not timm.is_model(name):
        nearest = get_close_matches(name, timm.list_models(), 1, 0)[0]
        raise Refusal(f"timm has no encoder {name!r}; the nearest is {nearest}")
    try:
        encoder = timm.create_model(name, settings.pretrained, num_classes=0, in_chans=channels)
    except Exception as error:  # the hub's client raises many kinds
        raise Refusal(
            f"the weights of {name} cannot be loaded ({type(error).__name__}); train once with a "
            "connection to huggingface.co, or set `pretrained: false` in --config"
        ) from error
    return encoder.to(memory_format=torch.channels_last)
