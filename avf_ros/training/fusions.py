"""Bold's chapter 4: the layers that join the streams."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from avf_ros.training.encoders import create_encoder
from avf_ros.training.streams import Stream

MIDDLE_WIDTH = 512
BILINEAR_WIDTH = 32
SILENCED_SHARE = 0.25


class Fusion(nn.Module):
    reads = "scores"
    """Of each sensor: its `planes`, `features` or `scores`."""
    gives_scores = True
    """If not, it gives features, and a last layer of scores follows."""

    def _silenced(self, parts: Sequence[Tensor]) -> list[Tensor]:
        """Training leaves out a sensor now and then. Else the one that is easier to learn by heart
        decides alone, as the dissertation found of its early and middle fusion."""
        if not self.training:
            return list(parts)
        left_out = (torch.rand(len(parts[0])) / SILENCED_SHARE).floor().to(parts[0].device)
        return [
            part * (left_out != number).view(-1, *[1] * (part.ndim - 1))
            for number, part in enumerate(parts)
        ]


class Sum(Fusion):
    def forward(self, *scores: Tensor) -> Tensor:
        return torch.stack(scores).sum(0)


class Product(Fusion):
    """Scores are made positive first: otherwise two streams' "no" would multiply to a "yes"."""

    def __init__(self, streams: int) -> None:
        super().__init__()
        self.gains = nn.Parameter(torch.ones(streams, 1, 1))
        self.offsets = nn.Parameter(torch.ones(streams, 1, 1))

    def forward(self, *scores: Tensor) -> Tensor:
        return nn.functional.softplus(torch.stack(scores) * self.gains + self.offsets).prod(0)


class Average(Fusion):
    """Simonyan's: the mean of the streams' probabilities."""

    def forward(self, *scores: Tensor) -> Tensor:
        return (torch.stack(scores).softmax(2).mean(0) + 1e-6).log()


class Concat(Fusion):
    """The FC8 concatenation."""

    gives_scores = False

    def forward(self, *scores: Tensor) -> Tensor:
        return torch.cat(scores, 1)


class Bilinear(Fusion):
    """Eitel's: every product of a feature of the photo with one of the sound."""

    reads, gives_scores = "features", False

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.reductions = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Dropout(), nn.Linear(width, BILINEAR_WIDTH - 1))
            for width in widths
        )

    def forward(self, *features: Tensor) -> Tensor:
        reduced = [layer(x).tanh() for layer, x in zip(self.reductions, features, strict=True)]
        # The appended 1 keeps each stream's own features among the products.
        seen, heard = (nn.functional.pad(x, (0, 1), value=1.0) for x in self._silenced(reduced))
        return (seen[:, :, None] * heard[:, None]).flatten(1)


class Middle(Fusion):
    """Net2: two fully connected layers on both streams' last pooling layers."""

    reads, gives_scores = "features", False

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for before in (sum(widths), MIDDLE_WIDTH):
            self.layers.extend([nn.Dropout(), nn.Linear(before, MIDDLE_WIDTH), nn.ReLU()])

    def forward(self, *features: Tensor) -> Tensor:
        scaled = [nn.functional.layer_norm(x, x.shape[1:]) for x in features]
        return self.layers(torch.cat(self._silenced(scaled), 1))


class Early(Fusion):
    """Net1: one encoder on the photo and the spectrogram side by side."""

    reads, gives_scores = "planes", False

    def __init__(self, image: Stream, from_stream: bool) -> None:
        """With `from_stream`, it starts from what the image stream has learned."""
        super().__init__()
        self.encoder, _ = create_encoder(image.settings, 3, (image.shape[0], 2 * image.shape[1]))
        if from_stream:
            own, tuned = self.encoder.state_dict(), image.encoder.state_dict()
            alike = {name: x for name, x in tuned.items() if x.shape == own[name].shape}
            self.encoder.load_state_dict({**own, **alike})

    def forward(self, photo: Tensor, sound: Tensor) -> Tensor:
        sound = nn.functional.interpolate(sound, photo.shape[2:], mode="bilinear")
        return self.encoder(torch.cat(self._silenced([photo, sound.expand(-1, 3, -1, -1)]), 3))
