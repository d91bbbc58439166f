"""Tables that set several evaluations side by side."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from openveinnet.evaluation import Evaluation
from openveinnet.evaluation.contrasts import TRANSFERRED_FMR, Difference, paired_difference, transfer
from openveinnet.metrics import FARS
from openveinnet.reports.summary import eer, interval_note, percent, protocols, tar
from openveinnet.reports.tables import Table


@dataclass(frozen=True)
class LabelledEvaluation:
    """An evaluation, under the label of its method."""

    label: str
    evaluation: Evaluation


def labelled(evaluation: Evaluation, others: Sequence[Evaluation]) -> list[LabelledEvaluation]:
    """One name for each dataset and one label for each matcher, whatever they were called at the time."""
    everything = [evaluation, *others]
    datasets = _distinct([(each.dataset_digest, each.dataset) for each in everything])
    labels = _distinct([(each.matcher_digest, each.matcher) for each in everything])
    return [
        LabelledEvaluation(labels[e.matcher_digest], replace(e, dataset=datasets[e.dataset_digest]))
        for e in everything
    ]


def by_dataset(runs: Sequence[LabelledEvaluation]) -> list[list[LabelledEvaluation]]:
    """The first run of each method on each dataset."""
    groups: dict[tuple[str, str], dict[str, LabelledEvaluation]] = {}
    for run in runs:
        methods = groups.setdefault((run.evaluation.dataset, run.evaluation.dataset_digest), {})
        methods.setdefault(run.label, run)
    return [list(methods.values()) for methods in groups.values()]


def methods_table(runs: Sequence[LabelledEvaluation]) -> Table:
    """The headline figures of several methods on one dataset."""
    names, full = list(protocols(runs[0].evaluation)), [run.evaluation.protocols["full"] for run in runs]
    rows = [
        [
            run.label,
            *(eer(found[name]) if name in (found := protocols(run.evaluation)) else "" for name in names),
            *(tar(rates, far) for far in FARS[:2]),
            f"{len(run.evaluation.failures):,}",
        ]
        for run, rates in zip(runs, full, strict=True)
    ]
    header = ["Method", *(f"EER, {name}" for name in names), *(f"TAR at FAR {100 * f:g}%" for f in FARS[:2])]
    note = f"The full protocol has {full[0].genuine:,} genuine and {full[0].impostor:,} impostor pairs. "
    return Table("Methods", [*header, "Failed to acquire"], rows, note + interval_note(full))


def paired_table(runs: Sequence[LabelledEvaluation]) -> list[Table]:
    """The first method against each other one on one dataset: one table, or none."""
    first, *others = runs
    rows = [
        [other.label, f"{100 * difference.eer:+.2f}", *_verdict(difference, first.label, other.label)]
        for other in others
        if (difference := paired_difference(first.evaluation, other.evaluation))
    ]
    header = [f"{first.label} against", "EER difference", "95% interval", "Better"]
    note = (
        f"The full protocol's EER of {first.label} minus the other's, in points. Both are measured on the "
        "same resamples of people. That tells apart these two matchers, not two ways of training."
    )
    return [Table("Paired comparison", header, rows, note)] if rows else []


def transfer_table(runs: Sequence[LabelledEvaluation]) -> list[Table]:
    """What each dataset's thresholds give on each, for every matcher that met several: one table, or none."""
    matchers: dict[tuple[str, str], dict[str, Evaluation]] = {}
    for run in runs:
        datasets = matchers.setdefault((run.label, run.evaluation.matcher_digest), {})
        datasets.setdefault(run.evaluation.dataset, run.evaluation)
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
    note = "FMR / FNMR on one dataset, at a threshold that was chosen on another, or on itself."
    return [Table("Thresholds on other datasets", header, rows, note)] if rows else []


def contrast_tables(evaluation: Evaluation, others: Sequence[Evaluation]) -> list[Table]:
    runs = labelled(evaluation, others)
    return [*paired_table(by_dataset(runs)[0]), *transfer_table(runs)]


def results(evaluation: Evaluation, others: Sequence[Evaluation] = ()) -> dict[str, Any]:
    """The contents of `results.json`, with how the evaluation stands against each of the `others`."""
    against = [
        {
            "matcher": other.matcher,
            "dataset": other.dataset,
            "paired": (difference := paired_difference(evaluation, other)) and asdict(difference),
            "transferred": (moved := transfer(other, evaluation)) and asdict(moved),
        }
        for other in others
    ]
    return evaluation.to_dict() | ({"against": against} if against else {})


def _verdict(difference: Difference, first: str, other: str) -> tuple[str, str]:
    if difference.interval is None:
        return percent(None), "cannot tell"
    low, high = difference.interval
    return (
        f"{100 * low:+.2f} to {100 * high:+.2f}",
        first if high < 0 else other if low > 0 else "cannot tell",
    )


def _distinct(named: Sequence[tuple[str, str]]) -> dict[str, str]:
    """The first name of each digest, numbered if another digest has it already."""
    names: dict[str, str] = {}
    for digest, name in named:
        names.setdefault(digest, f"{name} ({len(names) + 1})" if name in names.values() else name)
    return names
