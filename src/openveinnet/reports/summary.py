"""One evaluation's figures, worded once for the terminal and the page."""

from collections.abc import Iterable, Mapping

from openveinnet.evaluation import Evaluation, Rates
from openveinnet.metrics import FARS, Interval
from openveinnet.metrics.resampling import MIN_PEOPLE
from openveinnet.reports.tables import Table

_RANKS = (1, 5, 10)
_UNSCORED = "without a score"


def percent(rate: float | None) -> str:
    """Two decimals, or more where a rare event would otherwise look like none at all."""
    if rate is None:
        return "not measurable"
    decimals = 2
    while decimals < 7 and 1e-12 < min(rate, 1 - rate) < 10 ** -(decimals + 1):
        decimals += 1
    return f"{rate:.{decimals}%}"


def estimate(rate: float | None, interval: Interval | None) -> str:
    """A rate, and on a second line its interval."""
    if interval is None:
        return percent(rate)
    return f"{percent(rate)}\n({percent(interval[0])[:-1]}–{percent(interval[1])[:-1]})"


def eer(rates: Rates) -> str:
    return estimate(rates.eer, rates.intervals.eer if rates.intervals else None)


def tar(rates: Rates, far: float) -> str:
    return estimate(rates.tar_at_far[far], rates.intervals.tar_at_far[far] if rates.intervals else None)


def counts(evaluation: Evaluation) -> str:
    return (
        f"{evaluation.captures:,} captures of {evaluation.fingers:,} fingers of {evaluation.people:,} "
        f"{'person' if evaluation.people == 1 else 'people'}"
    )


def layout(evaluation: Evaluation) -> str:
    return f"Layout: {evaluation.layout}, {evaluation.geometry.pose} {evaluation.geometry.kind}s"


def protocols(evaluation: Evaluation) -> dict[str, Rates]:
    """Both protocols, and the sessions apart."""
    return evaluation.protocols | {f"{name} session": rates for name, rates in evaluation.sessions.items()}


def rates_table(columns: Mapping[str, Rates], threshold: float | None) -> Table:
    cells = [_figures(rates, threshold) for rates in columns.values()]
    rows = [[label, *(column[label] for column in cells)] for label in cells[0]]
    rows = [row for row in rows if not (row[0].endswith(_UNSCORED) and set(row[1:]) == {"0"})]
    return Table("Verification", ["", *columns], rows, interval_note(columns.values()))


def _figures(rates: Rates, threshold: float | None) -> dict[str, str]:
    spans = rates.intervals
    figures = {
        "Genuine pairs": f"{rates.genuine:,}",
        "Impostor pairs": f"{rates.impostor:,}",
        f"Genuine pairs {_UNSCORED}": f"{rates.failed_genuine:,}",
        f"Impostor pairs {_UNSCORED}": f"{rates.failed_impostor:,}",
        "EER": eer(rates),
        "AUC": estimate(rates.auc, spans.auc if spans else None),
        **{f"TAR at FAR {100 * far:g}%": tar(rates, far) for far in FARS},
    }
    if threshold is not None:
        figures[f"FMR at threshold {threshold:.4f}"] = estimate(rates.fmr, spans.fmr if spans else None)
        figures[f"FNMR at threshold {threshold:.4f}"] = estimate(rates.fnmr, spans.fnmr if spans else None)
    return figures


def interval_note(measured: Iterable[Rates]) -> str:
    if not any(rates.intervals for rates in measured):
        return f"Intervals need at least {MIN_PEOPLE} known people."
    return "In brackets: 95% intervals from resampling people."


def identification_table(evaluation: Evaluation) -> list[Table]:
    """One table, or none if nobody could be enrolled."""
    if not (found := evaluation.identification):
        return []
    rows = [
        [f"FNIR at FPIR {100 * fpir:g}%", estimate(fnir, found.intervals[fpir])]
        for fpir, fnir in found.fnir_at_fpir.items()
    ]
    rows += [[f"Found within rank {n}", percent(found.cmc[n - 1])] for n in _RANKS if n <= len(found.cmc)]
    note = (
        f"{found.enrolled:,} fingers are enrolled, by one capture each. {found.mated:,} searches are for "
        f"these, and {found.non_mated:,} are by strangers."
    )
    return [Table("Identification", ["", "open set"], rows, note)]
