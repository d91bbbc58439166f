"""Tables that set several evaluations side by side."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

from openveinnet.evaluation import Evaluation
from openveinnet.evaluation.contrasts import (
    TRANSFERRED_FMR,
    Difference,
    are_paired,
    common_rates,
    eer_difference,
    paired_difference,
    same_pairs,
    transfer,
)
from openveinnet.metrics import FARS
from openveinnet.reports.summary import eer, estimate, gap, interval_note, percent, protocols, tar
from openveinnet.reports.tables import Table

MOST_PAIRED = 12  # methods; of more, only the first is paired with the others


@dataclass(frozen=True)
class LabelledEvaluation:
    """An evaluation, under the label of its method."""

    label: str
    evaluation: Evaluation


Methods = Sequence[LabelledEvaluation]


def labelled(evaluation: Evaluation, others: Sequence[Evaluation]) -> list[LabelledEvaluation]:
    """One name for each dataset and one label for each matcher, whatever they were called at the time.

    Score files do not say which dataset they are of, so they go beside the first one.
    """
    everything = [evaluation, *others]
    host = next((each for each in everything if each.geometry), evaluation)
    datasets = _names([each if each.geometry else host for each in everything], same_pairs, "dataset")
    labels = _names(everything, lambda one, other: one.matcher_digest == other.matcher_digest, "matcher")
    return [
        LabelledEvaluation(label, replace(each, dataset=dataset))
        for each, label, dataset in zip(everything, labels, datasets, strict=True)
    ]


def by_dataset(methods: Methods) -> list[list[LabelledEvaluation]]:
    """The first evaluation of each method on each dataset."""
    groups: list[list[LabelledEvaluation]] = []
    for method in methods:
        group = next(
            (group for group in groups if _go_together(group[0].evaluation, method.evaluation)), None
        )
        if group is None:
            groups.append([method])
        elif all(each.label != method.label for each in group):
            group.append(method)
    return groups


def methods_table(methods: Methods) -> Table:
    """The headline figures of several methods on one dataset."""
    evaluations = [method.evaluation for method in methods]
    found, common = [protocols(each) for each in evaluations], common_rates(evaluations)
    shared = [name for name in found[0] if all(name in each for each in found)]
    columns = {f"EER, {name}": [eer(each[name]) for each in found] for name in shared}
    columns = columns or {"EER": [eer(rates) for rates in common]}
    balanced = [point.eval for each in evaluations if (point := each.dev_eval.get("eer"))]
    if len(balanced) == len(methods):
        columns["HTER, eval"] = [estimate(each.rates["hter"], each.intervals["hter"]) for each in balanced]
    columns |= {f"TAR at FAR {100 * far:g}%": [tar(rates, far) for rates in common] for far in FARS[:2]}
    columns["Failed to acquire"] = [
        f"{len(each.failures):,}" if each.geometry else "" for each in evaluations
    ]
    note = f"TARs are of {common[0].genuine:,} genuine and {common[0].impostor:,} impostor pairs. "
    if len({(rates.genuine, rates.impostor) for rates in common}) > 1:
        columns["Pairs"] = [f"{rates.genuine:,} / {rates.impostor:,}" for rates in common]
        note = "The methods did not score the same pairs; the last column counts genuine / impostor pairs. "
    rows = list(zip((method.label for method in methods), *columns.values(), strict=True))
    return Table("Methods", ["Method", *columns], rows, note + interval_note(common))


def differences(methods: Methods) -> list[tuple[str, str, Difference]]:
    """Of each two methods on one dataset, with intervals that hold all together."""
    rates = common_rates([method.evaluation for method in methods])
    places = range(len(methods))
    couples = combinations(places, 2) if len(methods) <= MOST_PAIRED else ((0, other) for other in places[1:])
    paired = [(a, b) for a, b in couples if are_paired(methods[a].evaluation, methods[b].evaluation)]
    return [
        (methods[a].label, methods[b].label, difference)
        for a, b in paired
        if (difference := eer_difference(rates[a], rates[b], len(paired)))
    ]


def paired_table(methods: Methods) -> list[Table]:
    """One table, or none."""
    rows = [
        [f"{one} against {other}", gap(difference), _better(difference, one, other)]
        for one, other, difference in differences(methods)
    ]
    note = (
        "The first method's EER minus the second's, in points, with a 95% interval from the same resamples "
        "of people. That tells apart two matchers, not two ways of training."
    )
    if len(rows) > 1:
        note += f" The intervals are widened to hold all {len(rows)} together (Bonferroni)."
    if not all(method.evaluation.geometry for method in methods):
        note += " Score files are paired by their people's ids and their numbers of pairs."
    return [Table("Paired comparison", ["", "EER difference", "Better"], rows, note)] if rows else []


def transfer_table(methods: Methods) -> list[Table]:
    """What each dataset's thresholds give on each, for every matcher that met several: one table, or none."""
    matchers: dict[tuple[str, str], dict[str, Evaluation]] = {}
    for method in methods:
        datasets = matchers.setdefault((method.label, method.evaluation.matcher_digest), {})
        datasets.setdefault(method.evaluation.dataset, method.evaluation)
    rows = []
    for (label, _), datasets in matchers.items():
        for source in datasets.values() if len(datasets) > 1 else ():
            for target in datasets.values():
                if found := transfer(source, target):
                    cells = [
                        f"{percent(outcome.fmr)} / {percent(outcome.fnmr)}" if outcome else percent(None)
                        for outcome in (found.at_eer, found.at_fmr)
                    ]
                    rows.append([label, source.dataset, target.dataset, *cells])
    header = ["Method", "Set on", "Used on", "Set for the EER", f"Set for FMR {100 * TRANSFERRED_FMR:g}%"]
    note = "FMR / FRR on one dataset, at a threshold that was chosen on another, or on itself."
    return [Table("Thresholds on other datasets", header, rows, note)] if rows else []


def contrast_tables(evaluation: Evaluation, others: Sequence[Evaluation]) -> list[Table]:
    methods = labelled(evaluation, others)
    beside = by_dataset(methods)[0]
    return [*([methods_table(beside)] if beside[1:] else []), *paired_table(beside), *transfer_table(methods)]


def contrasts(evaluation: Evaluation, others: Sequence[Evaluation]) -> dict[str, Any]:
    """What `results.json` says of how the evaluation stands against the `others`."""
    against = [
        {
            "matcher": other.matcher,
            "dataset": other.dataset,
            "paired": (difference := paired_difference(evaluation, other)) and asdict(difference),
            "transferred": (moved := transfer(other, evaluation)) and asdict(moved),
        }
        for other in others
    ]
    each_pair = [
        {"first": one, "second": other, **asdict(difference)}
        for one, other, difference in differences(by_dataset(labelled(evaluation, others))[0])
    ]
    return {"against": against, "each_pair": each_pair} if against else {}


def _better(difference: Difference, first: str, second: str) -> str:
    low, high = difference.interval or (0, 0)
    return first if high < 0 else second if low > 0 else "cannot tell"


def _go_together(one: Evaluation, other: Evaluation) -> bool:
    return one.dataset == other.dataset and (not (one.geometry and other.geometry) or same_pairs(one, other))


def _names(
    evaluations: Iterable[Evaluation], alike: Callable[[Evaluation, Evaluation], bool], field: str
) -> list[str]:
    """For each, the name of the first that is like it, numbered if an unlike one has that name already."""
    firsts: dict[str, Evaluation] = {}
    names = []
    for each in evaluations:
        if (name := next((name for name, first in firsts.items() if alike(first, each)), None)) is None:
            name = getattr(each, field)
            firsts[name := f"{name} ({len(firsts) + 1})" if name in firsts else name] = each
        names.append(name)
    return names
