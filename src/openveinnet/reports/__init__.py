"""An evaluation as a table on screen, as JSON and as a page."""

from openveinnet.reports.folder import REPORT_FILE, check_writable, write_reports
from openveinnet.reports.summary import print_summary

__all__ = ["REPORT_FILE", "check_writable", "print_summary", "write_reports"]
