"""Tell, before a study trains, whether its runs could ever answer its question."""

import math
from collections.abc import Sequence

from openveinnet.metrics.resampling import MIN_PEOPLE
from openveinnet.studies.definition.study import loosely
from openveinnet.studies.plan.runs import Run
from openveinnet.studies.plan.schedule import Schedule
from openveinnet.studies.tables.results import FULL_EER, Result, differences

_SIGNIFICANT = 0.05


def design_warning(planned: Schedule) -> str | None:
    """A study that states claims is judged by their intervals, and any other by its tests between methods."""
    if not any(run.train for run in planned.runs):
        return None
    if not planned.claims:
        return _why_never_significant(planned.runs, planned.reference)
    compared = {loosely(name) for claim in planned.claims for name in claim.methods()}
    reason = _why_no_interval([run for run in planned.runs if loosely(run.method.label) in compared])
    return reason and f"this study's claims will get no verdict: {reason}"


def _why_no_interval(runs: Sequence[Run]) -> str | None:
    tests = {(run.test.name, run.test.sha256): run.test for run in runs}.values()
    if any(test.pairs for test in tests):
        return "they are judged on all pairs of a test set, which a listed protocol does not measure"
    if len(tests) > len({test.name for test in tests}):
        return "every seed must be tested on the same captures"
    for test in tests:
        if (people := len(test.load(check=False).people)) < MIN_PEOPLE:
            return f"an interval needs {MIN_PEOPLE} people to test on, and {test.name} has {people}"
    if len({run.seed for run in runs} - {None}) == 1:
        return "one seed gives no interval; give the study more seeds"
    return None


def _why_never_significant(runs: Sequence[Run], reference: str) -> str | None:
    """Supposes that the reference wins every pair of runs."""
    swept = [
        Result(run.method.label, run.test.name, run.seed, {FULL_EER: float(run.method.label != reference)})
        for run in runs
    ]
    best = differences(swept, reference)
    # Between two methods without seeds, no number of seeds would help.
    seeded_pairs = len({(run.test.name, run.seed) for run in runs if run.seed is not None})
    if not (
        hopeless := [each for each in best if each.holm_p >= _SIGNIFICANT and each.pairs >= seeded_pairs]
    ):
        return None
    worst = max(hopeless, key=lambda each: each.holm_p)
    family = max(sum(other.seeded == each.seeded for other in best) for each in hopeless)
    pairs = math.floor(math.log2(2 * family / _SIGNIFICANT)) + 1
    seeds = math.ceil(pairs / len({run.test.name for run in runs}))
    return (
        f"this study cannot reach significance: {worst.pairs} pairs of runs never give a Holm p below "
        f"{worst.holm_p:.3g}; use --seeds {seeds}, or more test sets"
    )
