"""From the figures of single runs to means over seeds and tests between methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

from openveinnet.studies.tables.statistics import Estimate, estimate, holm, sign_flip, wilcoxon

Figure = tuple[str, str]
"""A protocol and a measure."""

FULL_EER: Figure = ("full", "eer")


@dataclass(frozen=True)
class Result:
    """One run's figures, as fractions. `seed` is None for a method that no seed changes."""

    method: str
    test: str
    seed: int | None
    figures: Mapping[Figure, float]
    images_seen: int | None = None
    failed_to_acquire: int | None = None

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Figures that could not be measured are left out."""
        figures: dict[Figure, float] = {}
        for protocol, rates in record["protocols"].items():
            tars = {f"tar_at_far_{far}": tar for far, tar in rates["tar_at_far"].items()}
            measures = {"eer": rates["eer"], "auc": rates["auc"], **tars}
            figures |= {(protocol, name): value for name, value in measures.items() if value is not None}
        counts = record["images_seen"], record["failed_to_acquire"]
        return cls(record["method"], record["test"]["name"], record["seed"], figures, *counts)


@dataclass(frozen=True)
class Difference:
    """A method's full-protocol EER less the reference's: positive where the reference is better."""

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
    measured = [result for result in results if FULL_EER in result.figures]
    references = [result for result in measured if result.method == reference]
    families: dict[bool, dict[str, list[float]]] = {True: {}, False: {}}
    for result in measured:
        for other in references if result.method != reference else ():
            if other.test == result.test and (other.seed == result.seed or None in (other.seed, result.seed)):
                gaps = families[result.seed is not None].setdefault(result.method, [])
                gaps.append(result.figures[FULL_EER] - other.figures[FULL_EER])
    found = []
    for seeded, family in families.items():
        plain = [sign_flip(gaps) for gaps in family.values()]
        for (method, gaps), p, adjusted in zip(family.items(), plain, holm(plain), strict=True):
            found.append(Difference(method, seeded, len(gaps), fmean(gaps), p, adjusted, wilcoxon(gaps)))
    return found
