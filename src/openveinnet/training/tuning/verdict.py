"""Whether tuned weights beat those that they began with, on people set aside, and their thresholds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np

from openveinnet.capture import Geometry
from openveinnet.compute.arrays import Doubles, Floats, Ints
from openveinnet.datasets import Capture
from openveinnet.evaluation.extraction import extract_all
from openveinnet.evaluation.protocols.pairs import score_blocks
from openveinnet.matchers import ModelMatcher
from openveinnet.matchers.scoring.cosine import cosines
from openveinnet.matchers.thresholds import Table
from openveinnet.metrics import rates

LEAST_PEOPLE, LEAST_FINGERS = 5, 12

_MOST_CAPTURES, _MOST_OF_A_FINGER = 600, 6  # judged in one dataset
_CONFIDENCE, _RESAMPLES = 0.9, 2000
_NEAR_MISS = 8.0  # standard deviations above the impostors' mean, at which a genuine pair is half an error
_LEAST_ERRORS = 10  # a rate counts as measured if this many false matches are expected at it
_PER_FINGER_PAIR = 16  # more comparisons of the same two fingers say little that is new
_RATES = tuple(10.0**power for power in range(-9, 0))


@dataclass(frozen=True)
class Panel:
    """The captures of one dataset's people who are set aside."""

    captures: tuple[Capture, ...]
    geometry: Geometry

    @classmethod
    def of(cls, captures: Sequence[Capture], geometry: Geometry) -> "Panel":
        """Of many captures, a few of each finger, spread over its sessions."""
        fingers: dict[str, list[Capture]] = {}
        for capture in captures:
            fingers.setdefault(capture.finger, []).append(capture)
        spread = [each for own in fingers.values() for each in own[:: -(-len(own) // _MOST_OF_A_FINGER)]]
        return cls(tuple(spread[:_MOST_CAPTURES]), geometry)

    def people(self) -> int:
        """How many of its people have a genuine pair."""
        counts = Counter((capture.person, capture.finger) for capture in self.captures)
        return len({person for (person, _), count in counts.items() if count > 1})

    def measured_fmr(self) -> float:
        """The least rate that its impostor pairs can measure."""
        sizes = Counter(capture.finger for capture in self.captures).values()
        pairs = comb(sum(sizes), 2) - sum(comb(size, 2) for size in sizes)
        return _LEAST_ERRORS / max(min(pairs, _PER_FINGER_PAIR * comb(len(sizes), 2)), 1)

    def can_tell(self) -> bool:
        fingers = len({capture.finger for capture in self.captures})
        return (
            self.people() >= LEAST_PEOPLE
            and fingers >= LEAST_FINGERS
            and self.measured_fmr() <= _RATES[-1] / 2
        )


@dataclass(frozen=True)
class Scores:
    """Of all pairs of a panel. A pair with a refused capture is NaN."""

    genuine: Floats
    impostor: Floats
    people: Ints
    """The person of each genuine pair."""

    def eer(self) -> float:
        eer = rates(self.genuine, self.impostor).eer
        return 1.0 if eer is None else eer

    def scored(self) -> Doubles:
        """The impostors' scores as Fisher's z, in which their tail has no end."""
        return _fisher(self.impostor[~np.isnan(self.impostor)])

    def risks(self) -> Doubles:
        """Each person's false non-matches, counted softly, so that near misses tell where errors are rare."""
        impostor = self.scored()
        margins = (_fisher(self.genuine) - impostor.mean()) / (impostor.std() + 1e-9)
        errors = 1 / (1 + (margins.clip(0) / _NEAR_MISS) ** 3)
        return np.asarray(np.bincount(self.people, np.nan_to_num(errors, nan=1)), float)


def score(matcher: ModelMatcher, panel: Panel) -> dict[str, Scores]:
    """By the matcher's own scoring, and by its embedding's cosine, under their names."""
    found, count = extract_all(panel.captures, matcher, panel.geometry), len(panel.captures)
    places = np.flatnonzero(found.acquired)
    own, cosine = np.full((2, count, count), np.nan, np.float32)
    if len(places):
        embeddings = matcher.embeddings_in(found.templates)
        cosine[np.ix_(places, places)] = cosines(embeddings, embeddings)
        for block in score_blocks(matcher, found.templates):
            own[np.ix_(places[block.rows], places[block.columns])] = block.scores
    fingers = np.unique([capture.finger for capture in panel.captures], return_inverse=True)[1]
    people = np.unique([capture.person for capture in panel.captures], return_inverse=True)[1]
    first, second = np.triu_indices(count, 1)
    same = fingers[first] == fingers[second]
    pairs = {"cosine": cosine[first, second], matcher.scoring[0]: own[first, second]}
    return {name: Scores(each[same], each[~same], people[first[same]]) for name, each in pairs.items()}


def is_better(before: Sequence[Scores], after: Sequence[Scores]) -> bool:
    """No panel's EER is higher, and the risk is lower in nine of ten resamples of the people."""
    both = list(zip(before, after, strict=True))
    if any(len(each.scored()) < len(each.impostor) / 4 for each in (*before, *after)):
        return False  # most captures are refused, so there is no threshold to trust
    if any(new.eer() > old.eer() for old, new in both):
        return False
    gains = np.concatenate([old.risks() - new.risks() for old, new in both])
    resampled = np.random.default_rng(0).choice(gains, (_RESAMPLES, len(gains))).sum(1)
    return bool(np.mean(resampled > 0) >= _CONFIDENCE)


def thresholds(old: Table, before: Sequence[Scores], after: Sequence[Scores], measured: float) -> Table:
    """At each rate, the strictest of what each panel needs and of the old threshold carried over.

    Below the measured rate, the last decade's slope goes on. The old threshold, which other sensors had a
    say in, is carried over at the same number of standard deviations above the impostors' mean.
    """
    fmrs = np.array([fmr for fmr, _ in old] or _RATES)
    needs = []
    for earlier, later in zip(before, after, strict=True):
        was, now = earlier.scored(), later.scored()
        last, previous = np.quantile(now, [1 - measured, 1 - 10 * measured], method="higher")
        seen = np.quantile(now, 1 - np.maximum(fmrs, measured), method="higher")
        needs.append(seen + (last - previous) * np.log10(measured / np.minimum(fmrs, measured)))
        if old:
            deviations = (_fisher(np.array([value for _, value in old])) - was.mean()) / (was.std() + 1e-9)
            needs.append(now.mean() + deviations * now.std())
    return tuple(zip(fmrs.tolist(), (np.tanh(np.max(needs, 0)) + 1e-6).tolist(), strict=True))


def _fisher(scores: Floats | Doubles) -> Doubles:
    return np.asarray(np.arctanh(np.clip(scores.astype(float), -0.9999, 0.9999)))
