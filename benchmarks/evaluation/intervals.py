"""How often the 95% intervals cover the truth: `python -m benchmarks.evaluation.intervals [--trials N]`.

Scores are normal. Each person shifts their genuine and their impostor scores by amounts of their own.
"""

import argparse
from statistics import NormalDist

import numpy as np

from openveinnet.metrics import ScoreList

GENUINE_MEAN, GENUINE_EFFECT, IMPOSTOR_EFFECT, NOISE = 3.2, 0.7, 0.3, 0.7
TRUE_EER = NormalDist().cdf(
    -GENUINE_MEAN / (np.hypot(GENUINE_EFFECT, NOISE) + np.hypot(IMPOSTOR_EFFECT * 2**0.5, NOISE))
)
DESIGNS = ((8, 6), (10, 6), (20, 6), (55, 3), (200, 3))  # people, and captures of each


def simulate(people: int, captures: int, seed: int, *, independent: bool = False) -> ScoreList:
    """All pairs of one finger a person. `independent` labels the pairs as if no two shared a person."""
    random = np.random.default_rng([people, seed])
    first, second = (index // captures for index in np.triu_indices(people * captures, 1))
    goats, wolves = random.normal(0, GENUINE_EFFECT, people), random.normal(0, IMPOSTOR_EFFECT, people)
    genuine = first == second
    means = np.where(genuine, GENUINE_MEAN + goats[first], wolves[first] + wolves[second])
    scores = random.normal(means, NOISE)
    if independent:
        first = second = random.integers(0, people, len(scores))
    return ScoreList(scores, genuine, (first, second))


def coverage(people: int, captures: int, trials: int, *, independent: bool = False) -> float:
    lists = (simulate(people, captures, seed, independent=independent) for seed in range(trials))
    spans = [scores.rates().intervals.eer for scores in lists]
    return float(np.mean([low <= TRUE_EER <= high for low, high in spans]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials = parser.parse_args().trials
    print(f"True EER {TRUE_EER:.2%}; {trials} trials each. How often the 95% interval holds it:")
    for people, captures in DESIGNS:
        print(f"{people} people × {captures} captures: {coverage(people, captures, trials):.1%}", flush=True)
