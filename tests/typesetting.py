"""Compile LaTeX tables as a researcher would: in a two-column paper that loads only booktabs."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

_FAULTS = r"^(?:Overfull \\[hv]box|LaTeX Warning: Float too large|Missing character).*"


def typeset(tables, folder):
    """Compile the `.tex` files in `tables` into `folder/paper.pdf`, and give that path.

    The test fails if anything sticks out of its column or page, and is skipped where TeX is not installed.
    """
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex and booktabs, from Debian's texlive-latex-recommended")
    body = [f"Some text.\n{Path(table).read_text('utf-8')}\\clearpage" for table in tables]
    assert body, "there is no table to compile"
    lines = [r"\documentclass[twocolumn]{article}", r"\usepackage{booktabs}", r"\begin{document}"]
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "paper.tex").write_text("\n".join([*lines, *body, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    status = subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode
    log = Path(folder, "paper.log").read_text("utf-8", errors="replace")
    assert status == 0, log[-1500:]
    assert not re.findall(_FAULTS, log, re.MULTILINE)
    return Path(folder, "paper.pdf")
