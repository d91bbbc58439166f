"""What a report shows beside the figures: an evaluation's origin and its failures."""

from collections import Counter

from openveinnet.evaluation import Evaluation
from openveinnet.reports.tables import Table

_FAILURES_LISTED = 500


def provenance_table(evaluation: Evaluation) -> Table:
    origin = evaluation.provenance
    rows = [["openveinnet", origin.version if origin else "not recorded"]]
    if origin and origin.command:
        rows.append(["Command", origin.command])
    rows.append(["Matcher", evaluation.matcher])
    if origin and (identity := origin.identity):
        versions = f"crop {identity.crop_version}, {identity.scoring} scoring {identity.scoring_version}"
        rows.append(
            ["First model" if evaluation.fusion else "Model", f"SHA-256 {identity.weights}; {versions}"]
        )
    if evaluation.content_digest:
        rows.append(
            ["Dataset's digest" if evaluation.geometry else "Scores' digest", evaluation.content_digest]
        )
    else:
        rows.append(["Dataset's digest", f"{evaluation.dataset_digest}, of its names and a few files"])
    if evaluation.protocol_digest:
        rows.append(["Listed pairs' digest", evaluation.protocol_digest])
    return Table("Origin", [], rows)


def failures_table(evaluation: Evaluation, named: bool) -> Table:
    failures = evaluation.failures
    if named:
        header, rows = ["Capture", "Reason"], [[str(failure.path), failure.reason] for failure in failures]
    else:
        reasons = Counter(failure.reason for failure in failures).most_common()
        header, rows = ["Reason", "Captures"], [[reason, f"{count:,}"] for reason, count in reasons]
    note = "Their genuine pairs count in EER, TAR and FRR as rejections. FMR and FNMR leave their pairs out."
    if len(rows) > _FAILURES_LISTED:
        note += f" These are the first {_FAILURES_LISTED} of {len(rows):,}; results.json names them all."
    note = note if rows else "None: every capture gave a template."
    return Table("Failures to acquire", header, rows[:_FAILURES_LISTED], note)
