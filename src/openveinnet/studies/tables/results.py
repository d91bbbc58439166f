"""From the figures of single runs to means over seeds and tests between methods."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from openveinnet.evaluation.record import load_evaluation
from openveinnet.metrics import FARS
from openveinnet.studies.plan.run_record import read_record
from openveinnet.studies.plan.runs import Run
from openveinnet.studies.tables.statistics import Estimate, estimate, holm, sign_flip, wilcoxon

Figure = tuple[str, str]
"""A protocol and a measure."""

FULL_EER: Figure = ("full", "eer")
MEASURES = {
    "eer": "EER",
    "auc": "AUC",
    **{f"tar_at_far_{far}": f"TAR at FAR {100 * far:g}%" for far in FARS},
    "hter": "HTER",
    "fmr": "FMR",
    "fnmr": "FNMR",
}
"""The last three are those at the threshold of the development group's EER."""


@dataclass(frozen=True)
class Result:
    """One run's figures, as fractions. `seed` is None for a method that no seed changes."""

    method: str
    test: str
    seed: int | None
    figures: Mapping[Figure, float]
    images_seen: int | None = None
    failed_to_acquire: int | None = None
    training_error: float | None = None
    converged: bool | None = None
    key: str = ""
    dataset_digest: str = ""
    people: int | None = None
    """How many people, or groups of them, the resamples draw from."""
    resampled_eers: tuple[float, ...] = ()
    """The full protocol's EER in resamples of the people, which are the same for every run on a test set."""

    @classmethod
    def of(cls, run: Run) -> Self | None:
        """None unless the run is finished. Figures that could not be measured are left out."""
        if not (record := read_record(run.folder)):
            return None
        figures: dict[Figure, float] = {}
        balanced = record.get("dev_eval", {}).get("eer") or {}
        for protocol, rates in record["protocols"].items():
            tars = {f"tar_at_far_{far}": tar for far, tar in rates["tar_at_far"].items()}
            measures = rates | tars | balanced.get(protocol, {})
            figures |= {
                (protocol, name): measures[name] for name in MEASURES if measures.get(name) is not None
            }
        full = load_evaluation(run.folder).protocols.get("full")
        intervals = full.intervals if full else None
        resampled = intervals.resampled_eers if intervals else ()
        return cls(
            run.method.label,
            run.test.name,
            run.seed,
            figures,
            images_seen=record["images_seen"],
            failed_to_acquire=record["failed_to_acquire"],
            training_error=record.get("training_error"),
            converged=record.get("converged"),
            key=run.key,
            dataset_digest=run.test.sha256[:12],
            people=intervals.groups if intervals else None,
            resampled_eers=tuple(math.nan if eer is None else eer for eer in resampled),
        )


def headline(results: Sequence[Result]) -> Figure:
    """The figure by which methods are ranked and tested: the first of these that all the runs have."""
    choices = FULL_EER, ("eval", "hter"), ("listed", "eer")
    measured = [result.figures for result in results if result.figures]
    return next((each for each in choices if all(each in figures for figures in measured)), FULL_EER)


@dataclass(frozen=True)
class Difference:
    """A method's headline figure less the reference's: positive where the reference is better."""

    method: str
    seeded: bool
    """Methods with seeds are one family for Holm's correction, and those without are another."""
    pairs: int
    mean: float
    sign_flip_p: float
    holm_p: float
    wilcoxon_p: float


def summarise(results: Sequence[Result]) -> dict[tuple[str, str], dict[Figure, Estimate]]:
    """Every figure over the seeds, by method and test set."""
    values: dict[tuple[str, str], dict[Figure, list[float]]] = {}
    for result in results:
        cell = values.setdefault((result.method, result.test), {})
        for figure, value in result.figures.items():
            cell.setdefault(figure, []).append(value)
    return {key: {figure: estimate(rates) for figure, rates in cell.items()} for key, cell in values.items()}


def differences(results: Sequence[Result], reference: str) -> list[Difference]:
    """Each other method against the reference, paired by test set and seed.

    A run without a seed pairs with every seed of the other method, and once if neither has seeds.
    """
    figure = headline(results)
    measured = [result for result in results if figure in result.figures]
    references = [result for result in measured if result.method == reference]
    families: dict[bool, dict[str, list[float]]] = {True: {}, False: {}}
    for result in measured:
        for other in references if result.method != reference else ():
            if other.test == result.test and (other.seed == result.seed or None in (other.seed, result.seed)):
                gaps = families[result.seed is not None].setdefault(result.method, [])
                gaps.append(result.figures[figure] - other.figures[figure])
    found = []
    for seeded, family in families.items():
        plain = [sign_flip(gaps) for gaps in family.values()]
        for (method, gaps), p, adjusted in zip(family.items(), plain, holm(plain), strict=True):
            found.append(Difference(method, seeded, len(gaps), fmean(gaps), p, adjusted, wilcoxon(gaps)))
    return found
