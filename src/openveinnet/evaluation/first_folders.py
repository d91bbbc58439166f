"""The migration of a folder of results that the first release wrote. It has no ledger of its files."""

import re
from collections.abc import Iterator
from pathlib import Path

from openveinnet.support.files import starts_like

_STARTS = {
    "report.html": rb"<!doctype html>.* openveinnet</title>",
    "results.json": rb'\{\s*"version": 1,\s*"dataset": .*"layout": .*"geometry": ',
    "evaluation.json": rb'\{"version": 1, "dataset": .*"layout": .*"geometry": ',
    "scores.csv": rb"probe_template_id,probe_subject_id,probe_person,[\w,]*\n\"?capture:",
    "scores-4col.txt": rb"finger:\S+ finger:\S+ capture:",
    "genuine.txt": rb"capture:\S+ capture:",
    "impostor.txt": rb"capture:\S+ capture:",
    "embeddings.npz": rb"PK.{28}version\.npy.*embeddings\.npy",
}
_PLOT = re.compile(r"(?:det|roc|cmc|scores|tsne)(?:-\d+-[a-z0-9-]+)?\.(?:svg|pdf)")


def files_of_first_release(folder: Path) -> Iterator[str]:
    """The files in `folder` that it wrote, known by their names and by how they start."""
    names = [name for name, start in _STARTS.items() if starts_like(folder / name, start)]
    plots = (folder / "plots").glob("*") if "report.html" in names else ()
    yield from names
    yield from (f"plots/{plot.name}" for plot in plots if _PLOT.fullmatch(plot.name))
