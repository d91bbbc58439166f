"""A finger's lasting features, drawn on the unrolled surface of a cylinder.

Rows run round the finger and columns along it, base first. Layers hold log brightness. A cell is about
a quarter of a millimetre round the finger and a third along it.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from openveinnet.compute.arrays import Doubles, Floats
from openveinnet.synthetic.fields import blur, log_uniform, smooth_field

SHEET = (144, 288)
CELLS_PER_RADIAN = 34.0

_STEP = 4.0
_SUBPIXEL_BITS = 3


@dataclass(frozen=True)
class Finger:
    shallow: Floats
    """Channels: the vessels under the skin, its creases, its fine ridges, and the glow of the joints."""
    deep: Floats
    """Vessels and tissue nearer the bone, which a roll moves less."""
    girth: Floats
    """The radius at each column, about 1."""


def grow_finger(rng: Generator) -> Finger:
    joints = SHEET[1] / 2 + rng.normal(0, 6) + np.array([-0.4, 0.6]) * rng.uniform(62, 84)
    columns = np.arange(SHEET[1], dtype=np.float32)
    # A joint's glow may set in sharply at its crease and fade slowly toward the tip.
    onsets = [log_uniform(rng, 2, 20) for _ in joints]
    spreads = np.where(columns < joints[:, None], np.c_[onsets], rng.uniform(8, 24, (2, 1)))
    at_joints = np.exp(-0.5 * ((columns - joints[:, None]) / spreads) ** 2).astype(np.float32)
    at_joints = 0.5 * (at_joints + blur(at_joints.ravel()[None], 10).reshape(at_joints.shape))
    near_joint = at_joints.sum(axis=0)

    vessels, deep_vessels = _vessels(rng, near_joint)
    glow = (rng.uniform(0.12, 0.7, 2).astype(np.float32) @ at_joints) * (
        1 + 0.22 * smooth_field(rng, SHEET, (7, 5))
    )
    mottle = smooth_field(rng, SHEET, (16, 20)) + 0.5 * smooth_field(rng, SHEET, (32, 50))
    deep = log_uniform(rng, 0.008, 0.03) * mottle + 0.05 * smooth_field(rng, SHEET, (7, 8)) - deep_vessels
    girth = 1 - rng.uniform(0.1, 0.35) * (columns / SHEET[1] - 0.5) + rng.uniform(0.02, 0.07) * near_joint
    return Finger(np.dstack([-vessels, _creases(rng, joints), _ridges(rng), glow]), deep, girth)


def _vessels(rng: Generator, near_joint: Floats) -> tuple[Floats, Floats]:
    """Light absorbed by the shallow vessels and by the deep ones."""
    wander, density = rng.uniform(0.2, 0.55), log_uniform(rng, 0.65, 1.6)

    def some(mean: float) -> int:
        return 1 + int(rng.poisson(mean * density))

    trunks = np.concatenate([_trunks(rng, some(3), wander), _trunks(rng, some(1), 0.35 * wander)])
    branches = _branches(rng, trunks, some(20), 22, wander)
    twigs = _branches(rng, branches, some(40), 10, 1.5 * wander)
    deep = _trunks(rng, some(4), 0.7 * wander)
    calibre = log_uniform(rng, 0.75, 1.5)

    def layer(paths: Doubles, sigma: float, depth: float) -> Floats:
        # A vessel is sharp where it rises toward the skin, as it does over a joint, and fades where it dives.
        lines = _draw(rng, paths) * (2.5 * sigma * calibre * depth)
        sharp = blur(lines, sigma * calibre)
        rise = np.clip(0.45 + 0.4 * smooth_field(rng, SHEET, (6, 9)) + 0.35 * near_joint, 0, 1.2)
        beading = 1 + 0.22 * smooth_field(rng, SHEET, (20, 40))
        soft = blur(sharp, 1.6 * sigma * calibre)
        return np.asarray(beading * (rise * sharp + 0.8 * (1.2 - rise) * soft), np.float32)

    shallow = (
        layer(trunks, 2.0, 0.21) + layer(branches, 1.45, 0.14) + layer(twigs, 1.0, rng.uniform(0.02, 0.08))
    )
    fat = rng.uniform(0.25, 0.6) if rng.random() < 0.15 else 1  # dims the vessels under it
    return np.asarray(fat * 0.4 * np.tanh(shallow / 0.4), np.float32), layer(
        deep, 3.0, rng.uniform(0.04, 0.18)
    )


def _trunks(rng: Generator, count: int, wander: float) -> Doubles:
    """Paths (count, points, xy) that run the finger's length, spread round it."""
    rows = (np.arange(count) + rng.uniform(0, 1, count)) * SHEET[0] / count
    paths = _walk(rng, np.zeros((count, 2)), rng.normal(0, 0.12, count), 84, wander)
    paths[..., 1] += (rows - paths[..., 1].mean(axis=1))[:, None]
    return paths


def _branches(rng: Generator, parents: Doubles, count: int, points: int, wander: float) -> Doubles:
    """Paths that leave their parents at an angle, either way along the finger."""
    starts = parents[rng.integers(len(parents), size=count), rng.integers(parents.shape[1], size=count)]
    headings = rng.choice([-1, 1], count) * rng.uniform(0.2, 1.1, count) + np.pi * (rng.random(count) < 0.4)
    return _walk(rng, starts, headings, points, wander)


def _walk(rng: Generator, starts: Doubles, headings: Doubles, points: int, wander: float) -> Doubles:
    def turns(cells: int) -> Floats:
        return smooth_field(rng, (len(starts), points), (len(starts), max(cells, 2)))

    angles = headings[:, None] + wander * (0.8 * turns(points // 8) + 0.7 * turns(points // 2))
    steps = _STEP * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    return np.asarray(starts[:, None] + np.cumsum(steps, axis=1) - steps[:, :1], np.float64)


def _draw(rng: Generator, paths: Doubles) -> Floats:
    canvas = np.zeros(SHEET, np.uint8)
    fixed = np.round(paths * 2**_SUBPIXEL_BITS).astype(np.int32)
    for path, shade in zip(fixed, np.sort(rng.uniform(90, 255, len(paths))), strict=True):
        cv2.polylines(canvas, [path], False, float(shade), 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return np.divide(canvas, 255, dtype=np.float32)


def _creases(rng: Generator, joints: Doubles) -> Floats:
    """Bright folds across the joints, and faint wrinkles between them."""
    places = np.repeat(joints, rng.integers(1, 5, 2))
    places += rng.normal(0, 4.5, len(places))
    starts = np.stack([places, rng.uniform(-10, 25, len(places))], axis=1)
    folds = _draw(rng, _walk(rng, starts, np.pi / 2 + rng.normal(0, 0.05, len(places)), 34, 0.12))
    count = int(rng.integers(1, 30))
    headings = np.pi / 2 * (rng.random(count) < 0.6) + rng.normal(0, 0.2, count)
    wrinkles = _draw(rng, _walk(rng, rng.uniform(0, SHEET[::-1], (count, 2)), headings, 8, 0.1))
    folds = blur(folds, rng.uniform(0.7, 1.8)) * np.clip(
        1 + 0.5 * smooth_field(rng, SHEET, (12, 12)), 0, None
    )
    lines = log_uniform(rng, 0.06, 0.26) * folds + rng.normal(0.005, 0.018) * blur(wrinkles, 0.6)
    return np.asarray(lines, np.float32)


def _ridges(rng: Generator) -> Floats:
    """Friction ridges, which a crop resolves only in places, and the grain of the skin."""
    columns = np.arange(SHEET[1], dtype=np.float32)
    phase = columns * rng.uniform(1.7, 2.6) + 14 * smooth_field(rng, SHEET, (4, 6))
    patches = np.clip(smooth_field(rng, SHEET, (5, 8)), 0, 1)
    grain = log_uniform(rng, 0.008, 0.03) * blur(rng.standard_normal(SHEET, np.float32), 0.7)
    return np.asarray(0.006 * patches * np.sin(phase) + grain, np.float32)
