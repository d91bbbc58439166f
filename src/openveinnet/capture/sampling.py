"""Read an image between its pixels, with the same result under OpenCV 4 and 5."""

import cv2
import numpy as np

from openveinnet.compute.arrays import Floats

# OpenCV 4 rounds each place to 1/32 of a pixel, which moves a score by up to 0.02.
_REMAP_IS_EXACT = int(cv2.__version__.partition(".")[0]) >= 5


def sample(image: Floats, columns: Floats, rows: Floats) -> Floats:
    """The image at these places, interpolated linearly. Beyond its border it repeats."""
    if _REMAP_IS_EXACT:
        found = cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(found, np.float32)
    left, top = np.floor(columns), np.floor(rows)

    def corner(right: int, down: int) -> Floats:
        found = cv2.remap(image, left + right, top + down, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(found, np.float32)

    upper, lower = (_between(corner(0, down), corner(1, down), columns - left) for down in (0, 1))
    return _between(upper, lower, rows - top)


def _between(one: Floats, other: Floats, share: Floats) -> Floats:
    """Rounded once, like the fused multiply-add of OpenCV 5."""
    return np.asarray(one + (other - one) * share.astype(np.float64), np.float32)
