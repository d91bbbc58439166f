"""Tables that set several evaluations side by side."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate, combinations, pairwise, product
from statistics import fmean
from typing import Any

from openveinnet.evaluation import Evaluation
from openveinnet.evaluation.contrasts import (
    TRANSFERRED_FMR,
    Difference,
    Outcome,
    are_paired,
    common_rates,
    difference_over_runs,
    paired_difference,
    same_pairs,
    transfer,
)
from openveinnet.metrics import FARS, Interval, Rates
from openveinnet.reports.summary import FINGERS_AS_PEOPLE, estimate, gap, interval_note, percent, protocols
from openveinnet.reports.tables import Table

MOST_PAIRED = 12  # methods; of more, only the first is paired with the others

_Figure = tuple[float | None, Interval | None]


@dataclass(frozen=True)
class LabelledEvaluation:
    """An evaluation, under the label of its method."""

    label: str
    evaluation: Evaluation
    further_runs: tuple[Evaluation, ...] = ()
    """The method's runs with other seeds, on the same dataset."""

    @property
    def runs(self) -> tuple[Evaluation, ...]:
        return self.evaluation, *self.further_runs


Methods = Sequence[LabelledEvaluation]


def labelled(evaluation: Evaluation, others: Sequence[Evaluation]) -> list[LabelledEvaluation]:
    """One name for each dataset and one label for each matcher, whatever they were called at the time."""
    everything = [evaluation, *others]
    datasets = _names(everything, lambda a, b: same_pairs(a, b) or not (a.geometry or b.geometry), "dataset")
    labels = _names(everything, lambda a, b: a.matcher_digest == b.matcher_digest, "matcher")
    return [
        LabelledEvaluation(label, replace(each, dataset=dataset))
        for each, label, dataset in zip(everything, labels, datasets, strict=True)
    ]


def with_runs(label: str, evaluations: Iterable[Evaluation]) -> list[LabelledEvaluation]:
    """One for each dataset that a method was measured on."""
    runs: dict[str, list[Evaluation]] = {}
    for evaluation in evaluations:
        runs.setdefault(evaluation.dataset, []).append(evaluation)
    return [LabelledEvaluation(label, first, tuple(further)) for first, *further in runs.values()]


def by_dataset(methods: Methods) -> list[list[LabelledEvaluation]]:
    """The methods that are shown together. Score files name no dataset, so they join the first group."""
    groups: list[list[LabelledEvaluation]] = []
    for method in methods:
        group = next((group for group in groups if all(_go_together(each, method) for each in group)), None)
        if group is None:
            groups.append([method])
        elif all(each.label != method.label for each in group):
            group.append(method)
    return groups


def methods_table(methods: Methods) -> Table:
    """The headline figures of several methods on one dataset."""
    runs = [run for method in methods for run in method.runs]
    found, common = [protocols(run) for run in runs], common_rates(runs)
    shared = [name for name in found[0] if all(name in each for each in found)]
    figures = {f"EER, {name}": [_eer(each[name]) for each in found] for name in shared}
    figures = figures or {"EER": [_eer(rates) for rates in common]}
    balanced = [point.eval for run in runs if (point := run.dev_eval.get("eer"))]
    if len(balanced) == len(runs):
        figures["HTER, eval"] = [(each.rates["hter"], each.intervals["hter"]) for each in balanced]
    figures |= {f"TAR at FAR {100 * far:g}%": [_tar(rates, far) for rates in common] for far in FARS[:2]}

    spans = [slice(*ends) for ends in pairwise([0, *accumulate(len(method.runs) for method in methods)])]
    columns = {name: [_over_runs(column[span]) for span in spans] for name, column in figures.items()}
    columns["Failed to acquire"] = [
        f"{round(fmean(len(run.failures) for run in method.runs)):,}" if method.evaluation.geometry else ""
        for method in methods
    ]
    firsts = [common[span.start] for span in spans]
    note = f"TARs are of {firsts[0].genuine:,} genuine and {firsts[0].impostor:,} impostor pairs. "
    if len({(rates.genuine, rates.impostor) for rates in firsts}) > 1:
        columns["Genuine pairs"] = [f"{rates.genuine:,}" for rates in firsts]
        columns["Impostor pairs"] = [f"{rates.impostor:,}" for rates in firsts]
        note = "The methods did not score the same pairs. "
    if len(runs) > len(methods):
        columns["Runs"] = [str(len(method.runs)) for method in methods]
        note += "A method of several runs has their means, without intervals. "
    rows = list(zip((method.label for method in methods), *columns.values(), strict=True))
    return Table("Methods", ["Method", *columns], rows, note + interval_note(common, runs))


def differences(methods: Methods) -> list[tuple[str, str, Difference]]:
    """The difference between each two methods on one dataset. All their intervals hold at once."""
    many = len(methods) > MOST_PAIRED
    couples = [(methods[0], other) for other in methods[1:]] if many else list(combinations(methods, 2))
    paired = [(one, other) for one, other in couples if are_paired(one.evaluation, other.evaluation)]
    return [
        (one.label, other.label, difference)
        for one, other in paired
        if (difference := difference_over_runs(one.runs, other.runs, len(paired)))
    ]


def paired_table(methods: Methods) -> list[Table]:
    """The table of those differences, in a list that is empty if no two methods can be paired."""
    rows = [
        [f"{one} against {other}", gap(difference), _better(difference, one, other)]
        for one, other, difference in differences(methods)
    ]
    note = (
        "The first method's EER minus the second's, in points, with a 95% interval from the same resamples "
    )
    if (most := max(len(method.runs) for method in methods)) > 1:
        note += (
            f"of people. It is the mean over all seeds, {most} at most, and the interval covers their spread."
        )
    else:
        note += "of people. That tells apart two matchers, not two ways of training."
    if len(rows) > 1:
        note += f" The intervals are widened to hold all {len(rows)} together (Bonferroni)."
    if not all(method.evaluation.geometry for method in methods):
        note += " Score files are paired by their people's ids and their numbers of pairs."
    if any(method.evaluation.fingers_as_people for method in methods):
        note += f" {FINGERS_AS_PEOPLE}"
    return [Table("Paired comparison", ["", "EER difference", "Better"], rows, note)] if rows else []


def transfer_table(methods: Methods) -> list[Table]:
    """What each dataset's thresholds give on each, for every matcher that met several: one table, or none."""
    matchers: dict[tuple[str, str], tuple[str, dict[str, Evaluation]]] = {}
    for method in methods:
        for number, run in enumerate(method.runs, 1):
            name = f"{method.label}, run {number}" if method.further_runs else method.label
            _, datasets = matchers.setdefault((method.label, run.matcher_digest), (name, {}))
            datasets.setdefault(run.dataset, run)
    rows = [
        [name, source.dataset, target.dataset, *_errors(found.at_eer), *_errors(found.at_fmr)]
        for name, datasets in matchers.values()
        for source, target in product(datasets.values(), repeat=2)
        if len(datasets) > 1 and (found := transfer(source, target))
    ]
    targets = "the EER", f"FMR {100 * TRANSFERRED_FMR:g}%"
    header = [f"{error}, set for {target}" for target in targets for error in ("FMR", "FRR")]
    note = "The errors on one dataset, at a threshold that was chosen on another, or on itself."
    table = Table("Thresholds on other datasets", ["Method", "Set on", "Used on", *header], rows, note)
    return [table] if rows else []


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


def _eer(rates: Rates) -> _Figure:
    return rates.eer, rates.intervals.eer if rates.intervals else None


def _tar(rates: Rates, far: float) -> _Figure:
    return rates.tar_at_far[far], rates.intervals.tar_at_far[far] if rates.intervals else None


def _over_runs(figures: Sequence[_Figure]) -> str:
    if len(figures) == 1:
        return estimate(*figures[0])
    rates = [rate for rate, _ in figures if rate is not None]
    return percent(fmean(rates) if len(rates) == len(figures) else None)


def _errors(outcome: Outcome | None) -> list[str]:
    return [percent(outcome.fmr), percent(outcome.fnmr)] if outcome else [percent(None)] * 2


def _go_together(first: LabelledEvaluation, second: LabelledEvaluation) -> bool:
    one, other = first.evaluation, second.evaluation
    return not (one.geometry and other.geometry) or (one.dataset == other.dataset and same_pairs(one, other))


def _names(
    evaluations: Iterable[Evaluation], alike: Callable[[Evaluation, Evaluation], bool], field: str
) -> list[str]:
    """A name for each evaluation. Those that are `alike` share one, and a taken name gets a number."""
    firsts: dict[str, Evaluation] = {}
    names = []
    for each in evaluations:
        if (name := next((name for name, first in firsts.items() if alike(first, each)), None)) is None:
            name = getattr(each, field)
            firsts[name := f"{name} ({len(firsts) + 1})" if name in firsts else name] = each
        names.append(name)
    return names
