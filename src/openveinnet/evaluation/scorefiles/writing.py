"""Write every pair's score as it streams past, in bob's and pyeer's formats."""

import csv
import io
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import numpy as np

from openveinnet.arrays import Floats, Ints
from openveinnet.datasets import Dataset
from openveinnet.evaluation.protocols.labels import GenuinePairs, Labels, runs
from openveinnet.evaluation.protocols.pairs import Block
from openveinnet.evaluation.scorefiles.exports import SCORE_FILES, UNSAFE_IN_CSV, Export, text_id

_HEADER = (
    "probe_template_id,probe_subject_id,probe_person,"
    "bio_ref_template_id,bio_ref_subject_id,bio_ref_person,score\n"
)
_UNSAFE_IN_COLUMNS = re.compile(r"[%;|,\"\x00-\x1f\x7f\s]")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Sheet:
    """One format's open files. A line is the reference's and the probe's part, and the score."""

    genuine: TextIO
    impostor: TextIO
    line: str
    references: Sequence[str]
    probes: Sequence[str]
    holds_nan: bool


class ScoreWriter:
    """Takes the blocks of `impostor_blocks`. The earlier capture of a pair is its reference."""

    def __init__(self, sheets: Sequence[_Sheet], labels: Labels) -> None:
        self._sheets, self._labels = sheets, labels

    def add(self, block: Block) -> None:
        fingers, sources = self._labels.fingers, self._labels.sources
        probes = sources[block.columns]
        for reference, scores in zip(sources[block.rows], block.scores, strict=True):
            later = fingers[probes] > fingers[reference]
            self._write(reference, probes[later], scores[later], genuine=False)

    def add_genuine(self, genuine: GenuinePairs) -> None:
        starts = runs(genuine.first)
        rows = (np.split(column, starts[1:]) for column in (genuine.second, genuine.scores))
        for reference, probes, scores in zip(genuine.first[starts], *rows, strict=True):
            self._write(reference, probes, scores, genuine=True)

    def add_failures(self) -> None:
        """The impostor pairs that lack a template."""
        fingers, failed = self._labels.fingers, ~self._labels.acquired
        for reference in range(len(fingers) if failed.any() else 0):
            probes = np.flatnonzero((fingers > fingers[reference]) & (failed | failed[reference]))
            self._write(reference, probes, np.full(len(probes), np.nan, np.float32), genuine=False)

    def _write(self, reference: int, probes: Ints, scores: Floats, *, genuine: bool) -> None:
        # Nine digits give back the very float32.
        pairs = [
            (probe, f"{score:.9g}") for probe, score in zip(probes.tolist(), scores.tolist(), strict=True)
        ]
        for sheet in self._sheets:
            line, known, names = sheet.line.format, sheet.references[reference], sheet.probes
            lines = (
                line(known, names[probe], text) for probe, text in pairs if sheet.holds_nan or text != "nan"
            )
            (sheet.genuine if genuine else sheet.impostor).write("".join(lines))


@contextmanager
def writing_scores(
    export: Export, dataset: Dataset, labels: Labels, genuine: GenuinePairs
) -> Iterator[ScoreWriter]:
    """The files replace earlier ones only once they are whole."""
    formats = export.score_formats
    names = {name for kind in formats for name in SCORE_FILES[kind]}
    if "pyeer" in formats and not labels.acquired.all():
        log.warning("pyeer files cannot hold pairs without a score, so rates from them will be too good")
    export.folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".scores-", export.folder) as draft:
        with ExitStack() as stack:
            files = {name: stack.enter_context(_open(Path(draft, name))) for name in names}
            writer = ScoreWriter([_sheet(kind, files, dataset) for kind in formats], labels)
            writer.add_genuine(genuine)
            yield writer
            writer.add_failures()
            for file in files.values():
                file.flush()
                os.fsync(file.fileno())
        for name in names:
            Path(draft, name).replace(export.folder / name)


def _open(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def _sheet(kind: str, files: dict[str, TextIO], dataset: Dataset) -> _Sheet:
    genuine, impostor = (files[name] for name in SCORE_FILES[kind])
    unsafe = UNSAFE_IN_CSV if kind == "bob-csv" else _UNSAFE_IN_COLUMNS
    ids = [
        [text_id("capture", name, unsafe), text_id("finger", c.finger, unsafe), text_id("person", c.person)]
        for name, c in zip(dataset.names(), dataset.captures, strict=True)
    ]
    if kind == "bob-csv":
        genuine.write(_HEADER)
        cells = [_csv_cells(row) for row in ids]
        return _Sheet(genuine, impostor, "{1},{0},{2}\n", cells, cells, holds_nan=True)
    if kind == "bob-4col":
        claimed, real = [finger for _, finger, _ in ids], [f"{finger} {name}" for name, finger, _ in ids]
        return _Sheet(genuine, impostor, "{} {} {}\n", claimed, real, holds_nan=True)
    names = [name for name, _, _ in ids]
    return _Sheet(genuine, impostor, "{} {} {}\n", names, names, holds_nan=False)


def _csv_cells(cells: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(cells)
    return line.getvalue()
