"""The page of an evaluation's worst pairs and failed captures.

It is kept apart from the report because reports get sent to people, and captures are biometric data.
"""

import shlex
from functools import cache
from pathlib import Path

from openveinnet.capture import Geometry
from openveinnet.evaluation import Evaluation
from openveinnet.evaluation.out_folder import REPORT_FILE
from openveinnet.evaluation.protocols.worst import ScoredPair
from openveinnet.reports.evidence import failures_table
from openveinnet.reports.html import data_uri, render
from openveinnet.reports.pictures import thumbnails
from openveinnet.reports.side_by_side import Methods


def captures_page(title: str, methods: Methods) -> str | None:
    """None if no method has captures to show, as with score files."""

    @cache
    def pictures(path: Path, geometry: Geometry, crop_version: int) -> list[str]:
        return [data_uri(jpeg, "jpeg") for jpeg in thumbnails(path, geometry, crop_version)]

    shown = [
        {
            "label": method.label,
            "evaluation": evaluation,
            "threshold": _deciding_threshold(evaluation),
            "crop_version": _crop_version(evaluation),
            "caveats": _caveats(evaluation),
            "failures": failures_table(evaluation, named=True),
        }
        for method in methods
        if (evaluation := method.evaluation).worst_pairs
    ]
    if not shown:
        return None
    values = {"methods": shown, "pictures": pictures, "explain": explain_commands, "report": REPORT_FILE}
    return render("captures.html", title=title, **values)


def explain_commands(evaluation: Evaluation, pair: ScoredPair) -> list[str]:
    """The `explain` commands for a pair: one for each matcher that the command line can name."""
    origin, geometry = evaluation.provenance, evaluation.geometry
    assert geometry
    names = (origin.option, *origin.fused_options) if origin else (evaluation.matcher,)
    command = ["openveinnet", "explain", str(pair.first.path), str(pair.second.path)]
    options = ["--kind", geometry.kind, "--pose", geometry.pose]
    options += ["--fmr", f"{origin.fmr:g}"] if origin and origin.fmr else []
    return [shlex.join([*command, "--matcher", name, *options]) for name in names if name]


def _caveats(evaluation: Evaluation) -> list[str]:
    """Why `explain` may give another score than the page shows."""
    found = []
    if evaluation.fusion:
        found.append("These scores are fused. Each command explains one matcher, and gives its own score.")
    if evaluation.fused_fingers > 1 and "full" not in evaluation.protocols:
        found.append(f"A score is the mean over {evaluation.fused_fingers} fingers, of which one is shown.")
    if evaluation.geometry and evaluation.geometry.scale:
        found.append(
            "A command takes the sensor's scale from its two captures, so its score may differ a little."
        )
    return found


def _deciding_threshold(evaluation: Evaluation) -> tuple[float, str] | None:
    """The threshold by which the worst pairs are judged, and whose it is."""
    if evaluation.threshold is not None:
        return evaluation.threshold, "the matcher's"
    if evaluation.fixed_threshold is not None and "full" not in evaluation.protocols:
        return evaluation.fixed_threshold, "that of the EER on dev"
    curve = evaluation.protocols.get("full", evaluation.protocols[evaluation.headline]).curve
    return (curve.eer_threshold(), "that of the EER, as the matcher has none") if curve else None


def _crop_version(evaluation: Evaluation) -> int:
    origin = evaluation.provenance
    return (origin.identity or origin).crop_version if origin else 1
