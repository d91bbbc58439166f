"""The wide line detector (Huang et al., 2010): a vein is darker than most of what surrounds it."""

import numpy as np

from openveinnet.compute.arrays import Bools, Floats


def wide_lines(image: Floats, mask: Bools, radius: int, tolerance: int, most: int) -> Bools:
    """Pixels whose disc of `radius` holds at most `most` that exceed them by at most `tolerance` of 255.

    Pixels within `radius` of the border are not veins.
    """
    levels = np.rint(image * 255).astype(np.int16)
    inner = np.s_[radius:-radius, radius:-radius]
    limit = levels[inner] + tolerance
    rows, columns = limit.shape
    offsets = np.arange(-radius, radius + 1)
    counts = np.zeros_like(limit)
    for down, along in np.argwhere(offsets[:, None] ** 2 + offsets**2 <= radius**2).tolist():
        counts += levels[down : down + rows, along : along + columns] <= limit
    veins = np.zeros(image.shape, bool)
    veins[inner] = counts <= most
    return veins & mask
