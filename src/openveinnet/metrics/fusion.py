"""Join several matchers' scores of the same pairs into one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from openveinnet.metrics.score_list import ScoreList
from openveinnet.support.errors import InputError

_RIDGE = 1e-3  # keeps the weights finite where the development scores have no errors
_MOST_STEPS = 50


@dataclass(frozen=True)
class LinearFusion:
    """A weighted sum that estimates the log likelihood ratio of genuine to impostor."""

    weights: tuple[float, ...]
    bias: float

    @classmethod
    def fit(cls, members: Sequence[ScoreList]) -> "LinearFusion":
        """By logistic regression, in which genuine and impostor pairs weigh the same in all."""
        real = [member.real() for member in members]
        scores = np.column_stack([member.scores for member in real])
        scored = np.isfinite(scores).all(axis=1)
        scores, genuine = scores[scored], real[0].is_genuine[scored]
        if genuine.all() or not genuine.any():
            raise InputError("fusion needs genuine and impostor development pairs that every matcher scored")
        shares = 0.5 / np.where(genuine, genuine.sum(), (~genuine).sum())
        centres = shares @ scores
        scales = np.where(np.ptp(scores, axis=0) > 0, np.sqrt(shares @ (scores - centres) ** 2), np.inf)
        inputs = np.column_stack([(scores - centres) / scales, np.ones(len(scores))])
        fitted = np.zeros(inputs.shape[1])
        for _ in range(_MOST_STEPS):  # of Newton's method
            chances = (1 + np.tanh(inputs @ fitted / 2)) / 2
            slope = inputs.T @ (shares * (chances - genuine)) + _RIDGE * fitted
            bend = (inputs.T * (shares * chances * (1 - chances))) @ inputs + _RIDGE * np.eye(len(fitted))
            fitted -= (step := np.linalg.solve(bend, slope))
            if np.abs(step).max() < 1e-9:
                break
        weights = fitted[:-1] / scales
        return cls(tuple(weights.tolist()), float(fitted[-1] - weights @ centres))

    def apply(self, members: Sequence[ScoreList]) -> ScoreList:
        """A pair has no score if any member has none for it."""
        terms = [weight * member.scores for weight, member in zip(self.weights, members, strict=True)]
        # As precise as any matcher's scores, so that an export holds them exactly.
        fused = (np.sum(terms, axis=0) + self.bias).astype(np.float32)
        return replace(members[0], scores=fused.astype(np.float64))
