"""Evaluations as tables on screen, as JSON and as a page."""

from openveinnet.evaluation.out_folder import REPORT_FILE
from openveinnet.reports.folder import (
    check_reportable,
    check_writable,
    write_comparison,
    write_reports,
    write_results,
)
from openveinnet.reports.screen import print_summary, print_tables
from openveinnet.reports.tables import Table

__all__ = [
    "REPORT_FILE",
    "Table",
    "check_reportable",
    "check_writable",
    "print_summary",
    "print_tables",
    "write_comparison",
    "write_reports",
    "write_results",
]
