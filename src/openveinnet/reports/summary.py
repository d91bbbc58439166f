"""The headline figures, worded once for the terminal and the page."""

from rich import box
from rich.console import Console
from rich.table import Table

from openveinnet.evaluation import Evaluation
from openveinnet.evaluation.metrics import FARS


def percent(rate: float | None) -> str:
    """Two decimals, or more where a rare event would otherwise look like none at all."""
    if rate is None:
        return "not measurable"
    decimals = 2
    while decimals < 8 and 0 < min(rate, 1 - rate) < 10 ** -(decimals + 1):
        decimals += 1
    return f"{rate:.{decimals}%}"


def counts(evaluation: Evaluation) -> str:
    return (
        f"{evaluation.captures:,} captures of {evaluation.fingers:,} fingers of {evaluation.people:,} "
        f"{'person' if evaluation.people == 1 else 'people'}; {len(evaluation.failures):,} failed to acquire"
    )


def headline(evaluation: Evaluation) -> dict[str, list[str]]:
    """Each figure's label, with its value under each protocol."""
    protocols = evaluation.protocols.values()
    rows = {
        "Genuine pairs": [f"{rates.genuine:,}" for rates in protocols],
        "Impostor pairs": [f"{rates.impostor:,}" for rates in protocols],
    }
    if evaluation.failures:
        rows["Genuine pairs without a score"] = [f"{rates.failed_genuine:,}" for rates in protocols]
        rows["Impostor pairs without a score"] = [f"{rates.failed_impostor:,}" for rates in protocols]
    rows["EER"] = [percent(rates.eer) for rates in protocols]
    rows["AUC"] = [percent(rates.auc) for rates in protocols]
    for far in FARS:
        rows[f"TAR at FAR {100 * far:g}%"] = [percent(rates.tar_at_far[far]) for rates in protocols]
    if evaluation.threshold is not None:
        rows[f"FMR at threshold {evaluation.threshold:.4f}"] = [percent(rates.fmr) for rates in protocols]
        rows[f"FNMR at threshold {evaluation.threshold:.4f}"] = [percent(rates.fnmr) for rates in protocols]
    return rows


def print_summary(evaluation: Evaluation) -> None:
    """Show the headline table on standard output."""
    console = Console(markup=False, emoji=False, highlight=False)
    geometry = evaluation.geometry
    table = Table("", box=box.SIMPLE_HEAD)
    for name in evaluation.protocols:
        table.add_column(name, justify="right")
    for label, values in headline(evaluation).items():
        table.add_row(label, *values, style="bold" if label == "EER" else None)
    console.print(f"{evaluation.dataset}: {counts(evaluation)}", soft_wrap=True)
    console.print(
        f"Layout: {evaluation.layout}, {geometry.pose} {geometry.kind}s. Matcher: {evaluation.matcher}",
        soft_wrap=True,
    )
    console.print(table)
