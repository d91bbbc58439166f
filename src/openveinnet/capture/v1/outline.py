"""Find the two long edges of a finger that lies along the width of a frame.

An edge is a continuous path of sharp steps in brightness: veins and shading are soft, and housing seldom
runs as far. One edge steps up and the other down, whichever of finger and background is brighter.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from openveinnet.compute.arrays import Doubles, Floats, Ints
from openveinnet.compute.cores import small_matrices

ROWS, COLUMNS = 160, 64
"""The grid on which edges are searched. Its cells are long, so that noise averages out along the finger."""

_MOVES = np.arange(-3, 4)
_SLOPE_COST = 2.0  # times the squared slope in the frame's own pixels
_HALF_STEP = 0.05  # a step of this much log brightness a row is half the evidence of a certain edge
_BORDER_EVIDENCE = 0.15  # lets an edge that has left the frame run along the border, not along a vein
_CANDIDATES = 4
_RIM = 5
_MIN_WIDTH = 0.1 * ROWS


@dataclass(frozen=True)
class Outline:
    """Edge positions at `COLUMNS` even steps along the frame, as fractions of its height."""

    top: Doubles
    bottom: Doubles
    strengths: tuple[float, float]
    """How clearly the top and the bottom edge show, from 0 to 1."""
    clutter: float
    """How much sharp structure lies between the edges, from 0 to 1. A finger is soft inside."""


def find_outline(frame: Floats) -> Outline:
    """The most finger-like pair of edges. There always is one: `strengths` says whether to believe it."""
    small = np.asarray(cv2.resize(frame, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA), np.float32)
    small = small / max(float(small.max()), 1e-6)
    steps = _sharp_steps(small)
    evidence = np.stack([steps, -steps]).clip(0)
    rewards = evidence.copy()
    rewards[:, [0, -1]] = _BORDER_EVIDENCE
    cell_aspect = (frame.shape[0] / ROWS) / (frame.shape[1] / COLUMNS)
    rises, falls = _best_paths(rewards, (_SLOPE_COST * (cell_aspect * _MOVES) ** 2).astype(np.float32))
    rise, fall, clutter = _best_pair(small, rewards, rises, falls)
    columns = np.arange(COLUMNS)
    edges = [(rise, evidence[0, rise, columns]), (fall, evidence[1, fall, columns])]
    (top, top_evidence), (bottom, bottom_evidence) = edges[::-1] if rise.mean() > fall.mean() else edges
    smooth_top, smooth_bottom = _smooth(np.stack([top, bottom]), np.stack([top_evidence, bottom_evidence]))
    strengths = float(top_evidence.mean()), float(bottom_evidence.mean())
    return Outline((smooth_top + 0.5) / ROWS, (smooth_bottom + 0.5) / ROWS, strengths, clutter)


def _sharp_steps(small: Floats) -> Floats:
    """Signed evidence in (−1, 1) that brightness steps up at each cell, going down the frame."""
    slope = np.gradient(np.log(small + 0.06), axis=0).astype(np.float32)
    fine = cv2.GaussianBlur(slope, (1, 5), 0, sigmaY=0.7)
    coarse = cv2.GaussianBlur(slope, (1, 19), 0, sigmaY=3.0)
    sharp = np.sign(fine) * np.clip(np.abs(fine) - np.abs(coarse), 0, None)
    sharp[[0, -1]] = 0
    return np.asarray(sharp / (np.abs(sharp) + _HALF_STEP), np.float32)


def _best_paths(rewards: Floats, move_costs: Floats) -> Ints:
    """For each of two reward maps, the best few distinct paths: (2, candidates, COLUMNS) rows.

    Dynamic programming runs from both ends to the middle, which gives the best path through each row there.
    """
    half, reach = COLUMNS // 2, _MOVES[-1]
    halves = np.concatenate([rewards[..., :half], rewards[..., : half - 1 : -1]])
    padded = np.full((4, ROWS + 2 * reach), -np.inf, np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(padded, ROWS, axis=1)
    options = np.empty((half, 4, len(_MOVES), ROWS), np.float32)
    totals = np.zeros((4, ROWS), np.float32)
    for column in range(half):
        padded[:, reach:-reach] = totals + halves[..., column]
        totals = np.subtract(windows, move_costs[:, None], out=options[column]).max(axis=1)

    through = totals[:2] + totals[2:]
    is_peak = through == cv2.dilate(through, np.ones((1, 9), np.uint8))
    rows = np.tile(np.argsort(-through * is_peak, axis=1, kind="stable")[:, :_CANDIDATES], (2, 1))
    paths = np.empty((4, _CANDIDATES, half), np.int64)
    for column in reversed(range(half)):
        rows = rows + _MOVES[options[column, np.arange(4)[:, None], :, rows].argmax(axis=-1)]
        paths[..., column] = rows
    return np.concatenate([paths[:2], paths[2:, :, ::-1]], axis=-1)


def _best_pair(small: Floats, rewards: Floats, rises: Ints, falls: Ints) -> tuple[Ints, Ints, float]:
    """The two paths that are strong and hold something like a finger between them, and their clutter."""
    columns = np.arange(COLUMNS)
    strength = np.sqrt(rewards[0, rises, columns].mean(1))[:, None] + np.sqrt(
        rewards[1, falls, columns].mean(1)
    )
    top, bottom = np.minimum(rises[:, None], falls), np.maximum(rises[:, None], falls)
    width = np.maximum(bottom - top, 1)
    # Lit tissue is neither black nor clipped, unlike most gaps between a finger and the housing.
    tissue_above = np.cumsum((small > 0.06) & (small < 0.97), axis=0)
    tissue = ((tissue_above[bottom, columns] - tissue_above[top, columns]) / width).mean(-1)
    off_centre = np.maximum(top - ROWS / 2, ROWS / 2 - bottom).clip(0).mean(-1) / ROWS
    breadth = np.minimum(np.median(width, axis=-1) / _MIN_WIDTH, 1) ** 4 * (width.mean(-1) / ROWS) ** 0.15
    rows, some = np.arange(ROWS), slice(2, None, 4)
    inside = (rows > top[..., some, None] + _RIM) & (rows < bottom[..., some, None] - _RIM)
    clutter = (inside * rewards[..., some].max(axis=0).T).max(axis=-1).mean(-1)
    # Edges that run exactly parallel and have more edges between them are the housing's rails.
    parallel = 1 / (1 + (width.std(-1) / 0.7) ** 4)
    softness = np.maximum(1 - (0.4 + parallel) * clutter, 0.2)
    merit = strength * (0.5 + tissue) * breadth * softness * (1 - off_centre)
    rise, fall = np.unravel_index(merit.argmax(), merit.shape)
    return rises[rise], falls[fall], float(clutter[rise, fall])


def _stiffness() -> Doubles:
    """The penalty on a (top, bottom) pair of curves for bending, and for changing width."""
    identity = np.eye(COLUMNS)
    slope, bend = np.diff(identity, 1, axis=0), np.diff(identity, 2, axis=0)
    widening = np.hstack([-slope, slope])
    return np.asarray(np.kron(np.eye(2), 30 * bend.T @ bend) + 0.5 * widening.T @ widening, np.float64)


_STIFFNESS = _stiffness()


def _smooth(edges: Ints, evidence: Floats) -> Doubles:
    """Smooth both edges at once, so that one that is faint or out of the frame follows the other."""
    weights = (evidence.astype(np.float64) ** 2 + 0.002).ravel()
    with small_matrices():
        curves = np.linalg.solve(np.diag(weights) + _STIFFNESS, weights * edges.ravel())
    return np.asarray(curves.reshape(2, COLUMNS), np.float64)
