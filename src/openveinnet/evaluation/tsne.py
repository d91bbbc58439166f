"""Lay embeddings out in the plane by t-SNE, for the best fingers, the worst and all."""

import logging
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from openveinnet.compute.arrays import Floats, Ints
from openveinnet.evaluation.protocols.labels import GenuinePairs, Labels

FINGERS = 50
MAX_POINTS = 3000  # about twenty seconds

_MIN_POINTS = 10
_POINTS_A_FINGER = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scatter:
    """One point for each capture, with a number for its finger."""

    title: str
    fingers: tuple[int, ...]
    points: tuple[tuple[float, float], ...]


def lay_out(embeddings: Floats, labels: Labels, genuine: GenuinePairs) -> tuple[Scatter, ...]:
    """Fingers rank by their mean genuine score. Of fewer than 100, the halves stand for best and worst."""
    if not find_spec("sklearn"):
        log.info("t-SNE is left out of the report; it needs: pip install 'openveinnet[train]'")
        return ()
    scored = ~np.isnan(genuine.scores)
    ranked, owners = np.unique(labels.fingers[genuine.first[scored]], return_inverse=True)
    ranked = ranked[np.argsort(-np.bincount(owners, genuine.scores[scored]) / np.bincount(owners))]
    fingers, count = labels.fingers[labels.sources], min(FINGERS, len(ranked) // 2)
    choices = {
        f"Best {count} fingers": ranked[:count],
        f"Worst {count} fingers": ranked[len(ranked) - count :],
        f"All {len(np.unique(fingers)):,} fingers": fingers,
    }
    scatters = []
    for title, chosen in choices.items():
        candidates = np.flatnonzero(np.isin(fingers, chosen))
        shown = candidates[_thinned(fingers[candidates])]
        if len(shown) < len(candidates):
            title += f" ({len(shown):,} of {len(candidates):,} captures)"
        if len(shown) >= _MIN_POINTS and np.ptp(embeddings[shown], axis=0).any():
            scatters.append(Scatter(title, tuple(fingers[shown].tolist()), _tsne(embeddings[shown])))
    return tuple(scatters)


def _thinned(fingers: Ints) -> Ints:
    """The first few captures of every finger, as far as `MAX_POINTS` allows."""
    nth = np.arange(len(fingers)) - np.searchsorted(fingers, fingers)
    each = np.searchsorted(np.cumsum(np.bincount(nth)), MAX_POINTS, "right")
    return np.flatnonzero(nth < max(int(each), _POINTS_A_FINGER))[:MAX_POINTS]


def _tsne(embeddings: Floats) -> tuple[tuple[float, float], ...]:
    from sklearn.manifold import TSNE  # type: ignore[import-untyped]

    perplexity = min(30, (len(embeddings) - 1) / 3)
    points = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(embeddings)
    return tuple((round(x, 3), round(y, 3)) for x, y in points.tolist())
