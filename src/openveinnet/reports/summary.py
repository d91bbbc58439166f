"""One evaluation's figures, worded once for the terminal and the page."""

from collections.abc import Iterable, Mapping

from openveinnet.datasets.protocol import DEV, EVAL, LISTED
from openveinnet.evaluation import Evaluation, Rates
from openveinnet.evaluation.contrasts import Difference, eer_difference
from openveinnet.metrics import FARS, Interval
from openveinnet.metrics.operating_points import OperatingPoint
from openveinnet.metrics.resampling import MIN_PEOPLE
from openveinnet.reports.tables import Table

FINGERS_AS_PEOPLE = "Fingers stand for people here, so the intervals are too narrow if a person gave several."

_RANKS = (1, 5, 10)
_UNSCORED = "without a score"
_ERRORS = {"fmr": "FMR", "fnmr_scored": "FNMR", "fnmr": "FRR", "hter": "HTER", "iapar": "IAPAR"}
_AT_THRESHOLD = ("fmr", "fnmr_scored", "fnmr")
_FRR_NOTE = "FRR counts genuine pairs without a score as rejected, and FNMR leaves them out."


def percent(rate: float | None) -> str:
    """Two decimals, or more where a rare event would otherwise look like none at all."""
    if rate is None:
        return "not measurable"
    return f"{rate:.{_decimals(rate)}%}"


def _decimals(rate: float) -> int:
    decimals = 2
    while decimals < 7 and 1e-12 < min(rate, 1 - rate) < 10 ** -(decimals + 1):
        decimals += 1
    return decimals


def estimate(rate: float | None, interval: Interval | None) -> str:
    """A rate, and on a second line its interval, whose outer end has no more decimals than the rest."""
    if rate is None or interval is None:
        return percent(rate)
    most = max(_decimals(rate), _decimals(max(interval, key=lambda end: min(end, 1 - end))))
    low, high = (f"{100 * end:.{min(_decimals(end), most)}f}" for end in interval)
    return f"{percent(rate)}\n({low}–{high})"


def eer(rates: Rates) -> str:
    return estimate(rates.eer, rates.intervals.eer if rates.intervals else None)


def tar(rates: Rates, far: float) -> str:
    return estimate(rates.tar_at_far[far], rates.intervals.tar_at_far[far] if rates.intervals else None)


def error(rates: Rates, name: str) -> str:
    return estimate(getattr(rates, name), getattr(rates.intervals, name, None))


def gap(difference: Difference | None) -> str:
    """A difference in points, and on a second line its interval."""
    if difference is None:
        return percent(None)
    reach = difference.interval and "\n({:+.2f} to {:+.2f})".format(
        *(100 * end for end in difference.interval)
    )
    return f"{100 * difference.eer:+.2f}{reach or ''}".replace("-", "−")


def description(evaluation: Evaluation) -> str:
    """What was measured, in whole sentences."""
    people = f" of {evaluation.people:,} {'person' if evaluation.people == 1 else 'people'}"
    people = people if evaluation.people and not evaluation.fingers_as_people else ""
    fingers = f" of {evaluation.fingers:,} fingers" if evaluation.fingers else ""
    if geometry := evaluation.geometry:
        text = f"{evaluation.captures:,} captures{fingers}{people}. "
        text += f"Layout: {evaluation.layout}, {geometry.pose} {geometry.kind}s."
        advice = "A manifest can name them."
    else:
        rates = evaluation.protocols[evaluation.headline]
        text = f"Scores from files{fingers}{people}, with {rates.genuine:,} genuine "
        text += f"and {rates.impostor:,} impostor pairs."
        advice = "A bob CSV can name them, in the columns probe_person and bio_ref_person."
    unknown = f" The people are not known, so fingers stand for people. {advice}"
    return text + unknown * evaluation.fingers_as_people


def protocols(evaluation: Evaluation) -> dict[str, Rates]:
    """Every protocol, and the sessions apart, by the names that tables and plots give them."""
    return _of_all_pairs(evaluation) | _of_listed_pairs(evaluation)


def _of_all_pairs(evaluation: Evaluation) -> dict[str, Rates]:
    found = {name: rates for name, rates in evaluation.protocols.items() if name not in (LISTED, DEV, EVAL)}
    return found | {f"{name} session": rates for name, rates in evaluation.sessions.items()}


def _of_listed_pairs(evaluation: Evaluation) -> dict[str, Rates]:
    fingers = f", {evaluation.fused_fingers} fingers" * (evaluation.fused_fingers > 1)
    return {
        name + fingers: rates for name, rates in evaluation.protocols.items() if name in (LISTED, DEV, EVAL)
    }


def tables(evaluation: Evaluation) -> list[Table]:
    """A table for each thing that the evaluation measured."""
    every, listed = _of_all_pairs(evaluation), _of_listed_pairs(evaluation)
    return [
        *([_rates_table(evaluation, every, "Verification")] if every else []),
        *([_rates_table(evaluation, listed, "Listed pairs" if every else "Verification")] if listed else []),
        *_dev_eval_table(evaluation.dev_eval),
        *_fusion_table(evaluation),
        *(_subgroup_table(evaluation, column) for column in evaluation.by),
        *_attack_table(evaluation),
        *_identification_table(evaluation),
    ]


def _rates_table(evaluation: Evaluation, columns: Mapping[str, Rates], title: str) -> Table:
    threshold = evaluation.threshold
    cells = [_figures(rates, threshold) for rates in columns.values()]
    rows = [[label, *(column[label] for column in cells)] for label in cells[0]]
    rows = [row for row in rows if not (row[0].endswith(_UNSCORED) and set(row[1:]) == {"0"})]
    failed = threshold is not None and any(rates.failed_genuine for rates in columns.values())
    note = interval_note(columns.values(), [evaluation]) + f" {_FRR_NOTE}" * failed
    return Table(title, ["", *columns], rows, note)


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
        figures |= {
            f"{_ERRORS[name]} at threshold {threshold:.4f}": error(rates, name) for name in _AT_THRESHOLD
        }
    return figures


def interval_note(measured: Iterable[Rates], evaluations: Iterable[Evaluation]) -> str:
    if not any(rates.intervals for rates in measured):
        return f"Intervals need at least {MIN_PEOPLE} known people."
    doubt = any(evaluation.fingers_as_people for evaluation in evaluations)
    return "In brackets: 95% intervals from resampling people." + f" {FINGERS_AS_PEOPLE}" * doubt


def _identification_table(evaluation: Evaluation) -> list[Table]:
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


def _dev_eval_table(points: Mapping[str, OperatingPoint | None]) -> list[Table]:
    columns = {}
    for name, point in points.items():
        cells = {"Threshold": f"{point.threshold:.4f}"} if point else {}
        for group, errors in ((DEV, point.dev), (EVAL, point.eval)) if point else ():
            for key, label in _ERRORS.items():
                if key in errors.rates:
                    cells[f"{label}, {group}"] = estimate(errors.rates[key], errors.intervals[key])
        columns["for the EER" if name == "eer" else f"for FMR {100 * float(name):g}%"] = cells
    labels = max(columns.values(), key=len, default={})
    rows = [[label, *(cells.get(label, percent(None)) for cells in columns.values())] for label in labels]
    note = f"Each threshold is set on dev alone. HTER is the mean of FMR and FNMR. {_FRR_NOTE}"
    return [Table("Thresholds set on dev", ["", *columns], rows, note)] if rows else []


def _fusion_table(evaluation: Evaluation) -> list[Table]:
    if not (fusion := evaluation.fusion):
        return []
    fused, among = evaluation.protocols[EVAL], len(fusion.matchers)
    rows = [
        [each.name, f"{each.weight:.4g}", eer(each.rates), gap(eer_difference(fused, each.rates, among))]
        for each in fusion.matchers
    ]
    note = (
        f"The fused score is {fusion.bias:.4g} plus each score times its weight, fitted on dev alone. "
        "Differences are in points, and their intervals hold all together."
    )
    header = ["", "Weight", "EER, eval", "Fused minus this"]
    return [Table("Fusion", header, [*rows, ["fused", "", eer(fused), ""]], note)]


def _subgroup_table(evaluation: Evaluation, column: str) -> Table:
    threshold, values = evaluation.fixed_threshold, evaluation.by[column]
    errors = () if threshold is None else _AT_THRESHOLD
    rows = [
        [
            value,
            f"{rates.genuine:,}",
            f"{rates.impostor:,}",
            eer(rates),
            *(error(rates, name) for name in errors),
        ]
        for value, rates in values.items()
    ]
    note = f"The {evaluation.headline} pairs whose both sides have the value"
    note += "." if threshold is None else f", at the one threshold {threshold:.4f}."
    header = ["", "Genuine", "Impostor", "EER", *(_ERRORS[name] for name in errors)]
    return Table(f"By {column}", header, rows, f"{note} {interval_note(values.values(), [evaluation])}")


def _attack_table(evaluation: Evaluation) -> list[Table]:
    if not (attacks := evaluation.attacks):
        return []
    rows = [["Pairs with a fake", f"{attacks.pairs:,}"], [f"Of these, {_UNSCORED}", f"{attacks.failed:,}"]]
    for label, found in ("threshold", attacks.at_threshold), ("the EER's threshold", attacks.at_eer):
        if found:
            rows.append([f"IAPAR at {label} {found.threshold:.4f}", estimate(found.iapar, found.interval)])
    note = "IAPAR is the share of these pairs that is accepted. They count in no other figure."
    return [Table("Attacks", ["", "fakes"], rows, note)]
