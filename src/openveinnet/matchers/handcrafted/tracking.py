"""Repeated line tracking (Miura, Nagasaka and Miyatake, 2004): veins are where many random tracks run."""

import math

import numpy as np

from openveinnet.compute.arrays import Bools, Doubles, Floats, Ints
from openveinnet.compute.compiling import compiled
from openveinnet.matchers.handcrafted.curvature import upper_half

_STEPS = np.array([(down, along) for down in (-1, 0, 1) for along in (-1, 0, 1) if down or along])
_KEEP_HORIZONTAL, _KEEP_VERTICAL = 0.5, 0.25  # chances; otherwise a step may go anywhere


def repeated_line_tracking(
    image: Floats, mask: Bools, starts: int, distance: int, width: int, seed: int = 0
) -> Bools:
    """The veins of an image. A valley is measured `distance` pixels ahead, over a profile of `width`."""
    random = np.random.default_rng(seed)
    framed = np.pad(mask, 1)  # so that no step leaves the array
    places = np.argwhere(framed)
    origins = places[random.permutation(len(places))[:starts]]
    depths = np.pad(_depths(image, distance, width), ((1, 1), (1, 1), (0, 0)))
    return upper_half(_track(depths, framed, origins, _STEPS, random)[1:-1, 1:-1])


def _depths(image: Floats, distance: int, width: int) -> Floats:
    """(rows, columns, steps): how deep a valley lies ahead of a track that enters a pixel by that step."""
    margin = distance + width // 2
    padded = np.pad(image, margin, mode="edge")

    def moved(offset: Ints) -> Floats:
        down, along = margin + offset
        return padded[down : down + image.shape[0], along : along + image.shape[1]]

    depths = []
    for step in _STEPS:
        length = math.hypot(*step)
        ahead = step * round(distance / length)
        aside = np.array([step[1], -step[0]]) * round(width // 2 / length)
        depths.append(moved(ahead + aside) + moved(ahead - aside) - 2 * moved(ahead))
    return np.stack(depths, axis=-1)


@compiled
def _track(depths: Floats, mask: Bools, origins: Ints, steps: Ints, random: np.random.Generator) -> Doubles:
    """How many tracks pass through each pixel."""
    counts = np.zeros(mask.shape)
    last_track = np.full(mask.shape, -1)
    for track in range(len(origins)):
        row, column = origins[track, 0], origins[track, 1]
        vertical = 1 if random.random() < 0.5 else -1
        horizontal = 1 if random.random() < 0.5 else -1
        while True:
            counts[row, column] += 1
            last_track[row, column] = track
            chance = random.random()
            best, deepest = -1, 0.0
            for step in range(len(steps)):
                down, along = steps[step, 0], steps[step, 1]
                if chance < _KEEP_HORIZONTAL:
                    allowed = along == horizontal
                else:
                    allowed = down == vertical or chance >= _KEEP_HORIZONTAL + _KEEP_VERTICAL
                y, x = row + down, column + along
                if allowed and mask[y, x] and last_track[y, x] != track and depths[y, x, step] > deepest:
                    best, deepest = step, depths[y, x, step]
            if best < 0:
                break
            row, column = row + steps[best, 0], column + steps[best, 1]
    return counts
