"""The crops that fine-tuning learns from, with their masks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from openveinnet.capture import Cropper, Geometry, read_capture
from openveinnet.compute.arrays import Doubles
from openveinnet.compute.cores import on_all_cores, small_matrices
from openveinnet.datasets import Capture
from openveinnet.support.errors import CaptureRefusedError

_SHORT, _SHORTEST = 0.85, 0.4  # as shares of the usual length


@dataclass(frozen=True)
class Views:
    crops: NDArray[np.float16]
    """(N, 2, 2, H, W): each capture as it is and cut short; its pixels and where they are usable."""
    short_share: float
    """Of the captures that came short."""


def read_views(
    captures: Sequence[Capture], cropper: Cropper, geometry: Geometry, size: tuple[int, int], seed: int
) -> Views:
    """A dataset's few short captures teach too little, so the others are also cut as short as those."""
    axis = 0 if geometry.pose == "standing" else 1
    lengths = np.array(on_all_cores(lambda each: read_capture(each.path).shape[axis], captures))
    usual = np.median(lengths)
    short: Doubles = lengths[(lengths < _SHORT * usual) & (lengths > _SHORTEST * usual)]

    def read(row: int) -> NDArray[np.float16]:
        image, random = read_capture(captures[row].path), np.random.default_rng([seed, row])
        whole = cut = cropper.crop(image, geometry, size)
        if len(short) and (length := random.choice(short)) < lengths[row]:
            start = random.integers(lengths[row] - length + 1)
            with suppress(CaptureRefusedError):
                cut = cropper.crop(image.take(range(start, start + length), axis), geometry, size)
        return np.array([[crop.pixels, crop.usable] for crop in (whole, cut)], np.float16)

    with small_matrices():
        return Views(np.stack(on_all_cores(read, range(len(captures)))), len(short) / len(captures))
