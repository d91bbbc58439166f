"""Tables as Markdown, LaTeX and CSV. Names of methods and datasets stay text in each."""

from openveinnet.reports.formats.plain import markdown, spreadsheet
from openveinnet.reports.formats.tex import latex

__all__ = ["latex", "markdown", "spreadsheet"]
