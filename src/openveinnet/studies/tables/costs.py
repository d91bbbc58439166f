"""What each of a study's methods costs to run. Nothing is trained: weights do not change the cost."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from openveinnet.evaluation.cost import matcher_cost, network_cost
from openveinnet.matchers import Matcher, ModelMatcher
from openveinnet.reports import Table
from openveinnet.reports.formats import latex, markdown, spreadsheet
from openveinnet.studies.definition.imported import import_method
from openveinnet.studies.definition.methods import Method
from openveinnet.support.errors import CaptureRefusedError
from openveinnet.support.files import atomic_write, check_own

COSTS_FILE = "costs.md"
COSTS_VERSION = 1

_SECONDS = 1.0
_STARTS = {
    COSTS_FILE: rb"#.*## Cost of each method",
    "costs.tex": rb".*\\caption\{Cost of each method",
    "costs.csv": rb"method.parameters",
    "costs.json": rb'\{\s*"version": \d+,\s*"costs": ',
}
_COLUMNS = {
    "parameters": ("Parameters", "{:,}", 1),
    "flops": ("GFLOPs", "{:,.3f}", 1e-9),
    "network_ms": ("Network, ms", "{:,.2f}", 1),
    "latency_ms": ("Latency, ms", "{:,.2f}", 1),
    "images_per_second": ("Images/s", "{:,.1f}", 1),
    "pairs_per_second": ("Pairs/s", "{:,.0f}", 1),
}
_NOTE = (
    "Medians on this machine's CPU, one image at a time. Latency and images a second are from a decoded "
    "665 by 250 frame to its template, the network included. A dash does not apply or cannot be measured."
)

log = logging.getLogger(__name__)


def write_costs(methods: Sequence[Method], out: Path) -> tuple[dict[str, Any], Table]:
    """Write `costs.md`, `.tex`, `.csv` and `.json` into `out`. Gives the JSON and the table."""
    costs = [{"method": method.label, **dict.fromkeys(_COLUMNS), **_measure(method)} for method in methods]
    rows = [
        [
            each["method"],
            *(
                "–" if each[key] is None else form.format(each[key] * unit)
                for key, (_, form, unit) in _COLUMNS.items()
            ),
        ]
        for each in costs
    ]
    table = Table(
        "Cost of each method", ["Method", *(title for title, _, _ in _COLUMNS.values())], rows, _NOTE
    )
    content, keys = {"version": COSTS_VERSION, "costs": costs}, ["method", *_COLUMNS]
    files = {
        COSTS_FILE: markdown("Costs", [table]),
        "costs.tex": latex([table]),
        "costs.csv": spreadsheet(keys, ([each[key] for key in keys] for each in costs)),
        "costs.json": json.dumps(content, indent=2),
    }
    check_own(out, _STARTS)
    for name, text in files.items():
        atomic_write(out / name, text.encode())
    return content, table


def _measure(method: Method) -> dict[str, Any]:
    log.info("Timing %s", method.label)
    if not (matcher := _matcher(method)):
        return {}
    try:
        cost = asdict(matcher_cost(matcher, _SECONDS))
    except CaptureRefusedError as error:
        log.warning("%s refuses the frame that is timed: %s", method.label, error)
        return {}
    model = matcher.model if isinstance(matcher, ModelMatcher) else None
    cost["network_ms"] = network_cost(model.data, _SECONDS).latency_ms if model else None
    if method.recipe and not model:
        from openveinnet.training.matchers import network_counts
        from openveinnet.training.recipe import stored_recipe

        cost |= network_counts(stored_recipe(method.recipe))
    return {key: cost[key] for key in _COLUMNS}


def _matcher(method: Method) -> Matcher | None:
    """None for embeddings from elsewhere, a fusion, and a function that must train to give a matcher."""
    if method.recipe:
        from openveinnet.training.matchers import untrained_matcher
        from openveinnet.training.recipe import stored_recipe

        return untrained_matcher(stored_recipe(method.recipe))
    if method.kind == "python":
        imported = import_method(method.source)
        return None if imported.learns else imported.matcher()
    return method.matcher() if method.kind == "matcher" else None
