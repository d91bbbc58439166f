"""Scores that are few enough to hold, with what is known of each pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from openveinnet.compute.arrays import Bools, Doubles, Ints
from openveinnet.metrics.figures import Rates
from openveinnet.metrics.resampling import Resampler
from openveinnet.metrics.tally import Tally


@dataclass(frozen=True)
class ScoreList:
    """Higher is more alike, and NaN is a pair without a score."""

    scores: Doubles
    is_genuine: Bools
    people: tuple[Ints, Ints] | None = None
    """The person of each pair's probe and reference, as numbers in the natural order of their names."""
    is_attack: Bools | None = None
    """Where the probe is a fake. Such a pair is neither genuine nor an impostor pair."""

    @staticmethod
    def joined(parts: Sequence["ScoreList"]) -> "ScoreList":
        """The parts must number their people alike."""
        people = [part.people for part in parts if part.people]
        attacks = [np.zeros(p.scores.size, bool) if p.is_attack is None else p.is_attack for p in parts]
        return ScoreList(
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.is_genuine for part in parts]),
            tuple(np.concatenate(people, axis=1)) if people else None,
            np.concatenate(attacks),
        )

    def only(self, chosen: Bools | Ints) -> "ScoreList":
        return ScoreList(
            self.scores[chosen],
            self.is_genuine[chosen],
            self.people and (self.people[0][chosen], self.people[1][chosen]),
            None if self.is_attack is None else self.is_attack[chosen],
        )

    def real(self) -> "ScoreList":
        return self if self.is_attack is None else replace(self.only(~self.is_attack), is_attack=None)

    def attacks(self) -> "ScoreList":
        return self.only(np.zeros(0, np.int64) if self.is_attack is None else self.is_attack)

    def negated(self) -> "ScoreList":
        """Distances as similarities."""
        return replace(self, scores=-self.scores)

    def split(self) -> tuple[Doubles, Doubles]:
        """The genuine and the impostor scores."""
        real = self.real()
        return real.scores[real.is_genuine], real.scores[~real.is_genuine]

    def tally(self, threshold: float | None = None) -> Tally:
        genuine, impostor = self.split()
        tally = Tally(genuine, threshold)
        tally.add(impostor)
        return tally

    def rates(self, threshold: float | None = None) -> Rates:
        real = self.real()
        figures = real.tally(threshold).rates()
        if real.people is None or figures.eer is None:
            return figures
        present = np.zeros(max(side.max() for side in real.people) + 1, bool)
        present[real.people[0]] = present[real.people[1]] = True
        first, second = ((np.cumsum(present) - 1)[side] for side in real.people)
        genuine, impostor = real.split()
        resampler = Resampler(int(present.sum()), genuine, threshold)
        resampler.add_pairs(first[~real.is_genuine], second[~real.is_genuine], impostor)
        return resampler.with_intervals(figures, genuine, first[real.is_genuine])
