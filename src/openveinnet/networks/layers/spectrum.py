"""Adds to the embedding what the map knows, in a form that a slide or a roll of the finger leaves alone."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

_WINDOWS = 3  # along the finger, each half its length
_ALONG = (-1, 0, 1)  # waves in a window
_ACROSS = (1, 2, 3, 4)  # round the finger; 0 would be the creases, which all fingers have
_LOUDEST = 1.5  # in standard deviations
_WEIGHT = 2.0  # against the embedding, both being of unit length


def _waves(cells: int, start: int, length: int, frequencies: tuple[int, ...]) -> Tensor:
    """Complex waves (frequencies, cells) under a sine window."""
    places = (torch.arange(cells) - start + 0.5) / length
    window = torch.sin(math.pi * places.clamp(0, 1))
    return torch.polar(window.abs(), 2 * math.pi * torch.tensor(frequencies)[:, None] * places)


class SpectrumHead(nn.Module):
    """Projects the embedding and the map's cross-spectra together, and keeps the embedding's length.

    A shift turns the phase of every channel's Fourier coefficient alike, so one channel's coefficient times
    another's conjugate stays as it is.
    """

    across: Tensor
    along: Tensor

    def __init__(self, channels: int, rows: int, columns: int, size: int) -> None:
        super().__init__()
        length = max(columns // 2, 1)
        starts = [window * (columns - length) // (_WINDOWS - 1) for window in range(_WINDOWS)]
        across = _waves(rows, 0, rows, _ACROSS)
        along = torch.cat([_waves(columns, start, length, _ALONG) for start in starts])
        self.register_buffer("across", torch.cat([across.real, across.imag]), persistent=False)
        self.register_buffer("along", torch.cat([along.real, along.imag]).T.contiguous(), persistent=False)
        self.projection = nn.Linear(size + channels**2 * len(across) * len(along), size)

    def joined(self, embedding: Tensor, feature_map: Tensor) -> Tensor:
        """The projection's input, from embeddings (B, D) and maps (B, C, rows, columns)."""
        cells = feature_map - feature_map.mean(2, keepdim=True)
        cells = torch.tanh(cells / (_LOUDEST * (cells.square().mean((1, 2, 3), keepdim=True) + 1e-12).sqrt()))
        cosines, sines = (self.across @ cells @ self.along).chunk(2, 2)
        (cos_cos, cos_sin), (sin_cos, sin_sin) = cosines.chunk(2, 3), sines.chunk(2, 3)
        real, imaginary = (cos_cos - sin_sin).flatten(2), (cos_sin + sin_cos).flatten(2)
        damping = (real.square() + imaginary.square() + 1e-6) ** -0.25
        real, imaginary = real * damping, imaginary * damping
        # The products' real parts are symmetric and their imaginary parts are not, so the sum loses nothing.
        products = (real + imaginary)[:, None] * real[:, :, None]
        products = products + (imaginary - real)[:, None] * imaginary[:, :, None]
        return torch.cat(
            [functional.normalize(embedding), _WEIGHT * functional.normalize(products.flatten(1))], 1
        )

    def forward(self, embedding: Tensor, feature_map: Tensor) -> Tensor:
        with torch.autocast(embedding.device.type, enabled=False):
            direction = functional.normalize(self.projection(self.joined(embedding, feature_map)))
        length: Tensor = embedding.norm(dim=1, keepdim=True)
        return direction * length
