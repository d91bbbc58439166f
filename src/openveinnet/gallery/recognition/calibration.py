"""Thresholds from captures of a site's own sensor, and how far they can be trusted."""

import math
from collections import Counter

import numpy as np

from openveinnet.capture import Geometry
from openveinnet.compute.arrays import Bytes, Floats, Ints
from openveinnet.datasets import Dataset, known_people
from openveinnet.evaluation.extraction import extract_all
from openveinnet.evaluation.protocols.pairs import score_blocks
from openveinnet.gallery.results import Calibration
from openveinnet.matchers import Matcher, ModelMatcher
from openveinnet.matchers.thresholds import Thresholds
from openveinnet.metrics import rates
from openveinnet.metrics.resampling import MIN_PEOPLE, Resampler
from openveinnet.support.errors import InputError
from openveinnet.support.progress import progress_bar

MAX_CAPTURES = 5000
MAX_FMR = 0.01

_LEAST_ERRORS = 10  # a rate counts as measured if this many false matches are expected at it
_PER_FINGER_PAIR = 16  # more comparisons of the same two fingers say little that is new
_TOP_RATE = 0.1
_DECADES = tuple(10.0**-power for power in range(12, 1, -1))


def check_dataset(dataset: Dataset, matcher: Matcher, fmr: float) -> None:
    """Refuses, before any capture is read, what cannot give a threshold to trust."""
    if not 0 < fmr <= MAX_FMR:
        raise InputError(f"the FMR to calibrate for must be above 0 and at most {MAX_FMR:g}, not {fmr:g}")
    if len(dataset.captures) > MAX_CAPTURES:
        raise InputError(
            f"{dataset.name} has {len(dataset.captures):,} captures and calibration takes {MAX_CAPTURES:,}; "
            "use fewer of each finger"
        )
    if people := known_people(dataset, matcher.trained_on):
        raise InputError(
            f"the model was trained on people in {dataset.name}, such as {people[0]}, so the threshold "
            "would be too lenient; calibrate on other people"
        )
    sizes = list(Counter(capture.finger for capture in dataset.captures).values())
    _least_measurable(sizes, fmr)
    if len(dataset.people) < MIN_PEOPLE:
        raise InputError(f"too few people to calibrate: {len(dataset.people)}, where it takes {MIN_PEOPLE}")
    if max(sizes) < 2:
        raise InputError(
            "too few captures to calibrate: some fingers need two, to show what a threshold costs"
        )


def measure(
    dataset: Dataset, matcher: ModelMatcher, geometry: Geometry, fmr: float, progress: bool
) -> tuple[Calibration, Thresholds]:
    count = len(dataset.captures)
    with progress_bar(f"Reading {count:,} captures", count, progress) as advance:
        extraction = extract_all(dataset.captures, matcher, geometry, lambda: advance(1))
    acquired = extraction.acquired
    people = np.unique([capture.person for capture in dataset.captures], return_inverse=True)[1]
    fingers = np.unique([capture.finger for capture in dataset.captures], return_inverse=True)[1]
    try:
        measured = _least_measurable(list(Counter(fingers[acquired].tolist()).values()), fmr)
    except InputError as error:
        failure = extraction.failures[0]
        raise InputError(
            f"{error}; {len(extraction.failures):,} captures could not be used, such as {failure.path}: "
            f"{failure.reason}"
        ) from error

    scores = _all_scores(matcher, extraction.templates, np.flatnonzero(acquired), count, progress)
    first, second = np.triu_indices(count, 1)
    pairs, same = scores[first, second], fingers[first] == fingers[second]
    genuine, impostor = pairs[same], pairs[~same]
    thresholds = fit_thresholds(impostor[~np.isnan(impostor)], fmr, measured, matcher.thresholds())
    threshold = thresholds.nearest(fmr)
    resampler = Resampler(len(dataset.people), genuine, threshold)
    resampler.add_pairs(people[first[~same]], people[second[~same]], impostor)
    found = resampler.with_intervals(rates(genuine, impostor, threshold), genuine, people[first[same]])
    assert found.intervals is not None and found.fnmr is not None
    return Calibration(
        fmr=fmr,
        threshold=threshold,
        fmr_interval=found.intervals.fmr,
        fnmr=found.fnmr,
        fnmr_interval=found.intervals.fnmr,
        measured_fmr=measured,
        people=len(dataset.people),
        fingers=len(dataset.fingers),
        failed_to_acquire=len(extraction.failures),
        genuine=found.genuine,
        impostor=found.impostor - found.failed_impostor,
    ), thresholds


def fit_thresholds(impostor: Floats, fmr: float, measured: float, known: Thresholds | None) -> Thresholds:
    """Down to `measured`, each threshold lets at most its rate of these scores through.

    Below it, each tenfold drop in the rate costs as much score as the last measured one did. Few pairs
    can make that far too little, so there no threshold is lower than the model's `known` one.
    """
    falling = np.sort(impostor)[::-1]

    def threshold(rate: float) -> float:
        return float(np.nextafter(falling[math.floor(rate * len(falling))], np.float32(np.inf)))

    steps = sorted({fmr, *np.geomspace(measured, _TOP_RATE, 24).tolist()})
    per_decade = threshold(measured) - threshold(10 * measured)
    if per_decade <= 0:
        raise InputError("the highest impostor scores are all equal; is one image filed under many fingers?")

    def extended(rate: float) -> float:
        own = threshold(measured) + per_decade * math.log10(measured / rate)
        return max(own, known.nearest(rate)) if known else own

    tail = [(rate, extended(rate)) for rate in _DECADES if rate < measured]
    return Thresholds((*tail, *((rate, threshold(rate)) for rate in steps)), measured, fmr)


def _least_measurable(sizes: list[int], fmr: float) -> float:
    """The smallest rate that fingers with these numbers of captures can measure, if it reaches `fmr`."""
    pairs = math.comb(sum(sizes), 2) - sum(math.comb(size, 2) for size in sizes)
    useful = min(pairs, _PER_FINGER_PAIR * math.comb(len(sizes), 2))
    if useful and (least := _LEAST_ERRORS / useful) <= fmr:
        return least
    needed = math.ceil(math.sqrt(2 * _LEAST_ERRORS / _PER_FINGER_PAIR) / math.sqrt(fmr)) + 1
    reach = f"they can measure an FMR of {1.05 * least:.2g} at best" if useful else ""
    raise InputError(
        f"too few captures to calibrate for an FMR of {fmr:g}: {sum(sizes):,} of {len(sizes):,} fingers, "
        f"where it takes about {needed:,} fingers with 4 captures each"
        + (f"; {reach}" if useful * MAX_FMR >= _LEAST_ERRORS else "")
    )


def _all_scores(matcher: Matcher, templates: Bytes, places: Ints, count: int, progress: bool) -> Floats:
    """(count, count), filled above the diagonal. A pair with a failed capture is NaN."""
    scores = np.full((count, count), np.nan, np.float32)
    pairs = math.comb(len(places), 2)
    with progress_bar(f"Scoring {pairs:,} pairs", pairs, progress) as advance:
        for block in score_blocks(matcher, templates):
            scores[np.ix_(places[block.rows], places[block.columns])] = block.scores
            advance(block.pairs)
    return scores
