"""Bold's image and audio streams, up to their features, and the variety that they train on."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import timm
import torch
from torch import Tensor, nn

from avf_ros.sensing.records import Array
from avf_ros.sensing.spectrogram import FLOOR_DB, SpectrogramSpec, middle_window
from avf_ros.training.encoders import create_encoder
from avf_ros.training.examples import Media
from avf_ros.training.settings import AudioSettings, ImageSettings, StreamSettings

TYPICAL_CHANGE_DB = 7.0


class Stream(nn.Module):
    """From a batch as the vehicle prepares it to features [n, sum(blocks)]."""

    settings: StreamSettings
    shape: tuple[int, int]
    encoder: nn.Module
    blocks: list[int]
    """The width of each kind of feature."""

    @abstractmethod
    def planes(self, inputs: Tensor) -> Tensor:
        """What the encoder sees: [n, channels, height, width]."""

    @abstractmethod
    def batch(self, items: Sequence[Array], augment: bool) -> Tensor: ...

    def forward(self, inputs: Tensor) -> Tensor:
        return self.encoder(self.planes(inputs))


class ImageStream(Stream):
    """Takes uint8 RGB [n, size, size, 3]."""

    def __init__(self, settings: ImageSettings, up_to_pool5: bool = False) -> None:
        super().__init__()
        self.settings, self.shape = settings, (settings.size_px, settings.size_px)
        self.encoder, width = create_encoder(settings, 3, self.shape, up_to_pool5)
        self.blocks = [width]
        published = timm.data.resolve_data_config({}, model=self.encoder)
        self.mean = nn.Buffer(255 * torch.tensor(published["mean"])[:, None, None])
        self.gain = nn.Buffer(1 / (255 * torch.tensor(published["std"])[:, None, None]))

    def planes(self, inputs: Tensor) -> Tensor:
        return (inputs.float().permute(0, 3, 1, 2) - self.mean) * self.gain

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

    def __init__(
        self, settings: AudioSettings, sounds: Media[SpectrogramSpec], up_to_pool5: bool = False
    ) -> None:
        super().__init__()
        self.settings, self.spec, self.changes = settings, sounds.spec, settings.changes
        self.shape = (self.spec.bands, self.spec.columns)
        self.encoder, width = create_encoder(settings, 1, self.shape, up_to_pool5)
        self.blocks = [width, width, 2 * self.spec.bands] if self.changes else [width]
        heard = np.concatenate([clip[clip > FLOOR_DB][::101].copy() for clip in sounds.items])
        self.mean_db, self.spread_db = float(heard.mean()), max(float(heard.std()), 1.0)

    def planes(self, inputs: Tensor) -> Tensor:
        return ((inputs[:, None] - self.mean_db) / self.spread_db).clamp(min=-4)

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.changes:
            return super().forward(inputs)
        # A recorder and a site colour each band by a constant, which the changes are free of.
        levels = self.planes(inputs)
        changes = (inputs - inputs.mean(2, keepdim=True))[:, None] / TYPICAL_CHANGE_DB
        both = self.encoder(torch.stack([levels, changes], 1).flatten(0, 1))
        spread = ((changes * changes).mean(3) + 1e-6).sqrt()
        return torch.cat(
            [both.reshape(-1, sum(self.blocks[:2])), levels.mean(3)[:, 0], spread[:, 0]], 1
        )

    def batch(self, items: Sequence[Array], augment: bool) -> Tensor:
        """Another moment, through another recorder: the gain differs smoothly between bands."""
        if not augment:
            return torch.from_numpy(np.stack([middle_window(clip, self.spec) for clip in items]))
        starts, span = torch.randint(2**30, (len(items),)).tolist(), np.arange(self.spec.columns)
        crops = [
            clip[:, (at + span) % clip.shape[1]] for clip, at in zip(items, starts, strict=True)
        ]
        levels = torch.from_numpy(np.stack(crops))
        knots_db = 3 * torch.randn(len(items), 1, 1) + 3 * torch.randn(len(items), 1, 5)
        gain_db = nn.functional.interpolate(knots_db, self.spec.bands, None, "linear", True)
        return torch.where(levels > FLOOR_DB, levels + gain_db.mT, levels)
