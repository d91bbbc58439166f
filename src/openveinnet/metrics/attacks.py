"""How often a fake is accepted: the impostor attack presentation accept rate, IAPAR."""

from dataclasses import dataclass

import numpy as np

from openveinnet.metrics.figures import Interval, Rates
from openveinnet.metrics.resampling import Resampler
from openveinnet.metrics.score_list import ScoreList


@dataclass(frozen=True)
class Acceptance:
    threshold: float
    iapar: float
    interval: Interval | None


@dataclass(frozen=True)
class AttackRates:
    """A pair without a score counts as an attack that was turned away."""

    pairs: int
    failed: int
    at_threshold: Acceptance | None
    at_eer: Acceptance | None
    """At the threshold where the real pairs have their EER."""


def attack_rates(attacks: ScoreList, threshold: float | None, real: Rates) -> AttackRates | None:
    """None without any attack."""
    if not attacks.scores.size:
        return None
    balanced = real.curve.eer_threshold() if real.curve else None
    found = (None if level is None else acceptance(attacks, level) for level in (threshold, balanced))
    return AttackRates(attacks.scores.size, int(np.isnan(attacks.scores).sum()), *found)


def acceptance(attacks: ScoreList, threshold: float) -> Acceptance:
    accepted, interval = attacks.scores >= threshold, None
    if attacks.people:
        victims, owners = np.unique(attacks.people[1], return_inverse=True)
        interval = Resampler(len(victims), np.zeros(0)).share_interval(accepted, owners)
    return Acceptance(threshold, float(accepted.mean()), interval)
