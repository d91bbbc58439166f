"""Write pairs' scores as they stream past, in bob's and pyeer's formats."""

import csv
import io
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from openveinnet.compute.arrays import Bools, Floats, Ints
from openveinnet.datasets import Capture, Dataset
from openveinnet.datasets.protocol import Pairs
from openveinnet.evaluation.protocols.labels import GenuinePairs, Labels, runs
from openveinnet.evaluation.protocols.pairs import Block
from openveinnet.evaluation.scorefiles.exports import (
    ATTACKS_FILE,
    SCORE_FILES,
    UNSAFE_IN_CSV,
    Export,
    text_id,
)
from openveinnet.metrics import ScoreList
from openveinnet.support.files import draft_of

_HEADER = (
    "probe_template_id,probe_subject_id,probe_person,"
    "bio_ref_template_id,bio_ref_subject_id,bio_ref_person,score\n"
)
_UNSAFE_IN_COLUMNS = re.compile(r"[%;|,\"\x00-\x1f\x7f\s]")

log = logging.getLogger(__name__)

_Ids = Sequence[tuple[str, str, str]]
"""Each side's name, finger and person."""


@dataclass(frozen=True)
class _Sheet:
    """One format's open files. A line is the reference's and the probe's part, and the score."""

    genuine: TextIO
    impostor: TextIO
    line: str
    references: Sequence[str]
    probes: Sequence[str]
    holds_nan: bool

    def write(self, reference: int, scores: Sequence[tuple[int, str]], genuine: bool) -> None:
        line, known, names = self.line.format, self.references[reference], self.probes
        lines = (line(known, names[probe], text) for probe, text in scores if self.holds_nan or text != "nan")
        (self.genuine if genuine else self.impostor).write("".join(lines))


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
        # Nine digits are enough to read the same float32 back.
        pairs = [
            (probe, f"{score:.9g}") for probe, score in zip(probes.tolist(), scores.tolist(), strict=True)
        ]
        for sheet in self._sheets:
            sheet.write(reference, pairs, genuine)


@contextmanager
def writing_scores(
    export: Export, dataset: Dataset, labels: Labels, genuine: GenuinePairs
) -> Iterator[ScoreWriter]:
    """For all pairs of a dataset."""
    ids = [(name, c.finger, c.person) for name, c in zip(dataset.names(), dataset.captures, strict=True)]
    with _sheets(export, "", ids, complete=bool(labels.acquired.all())) as sheets:
        writer = ScoreWriter(sheets, labels)
        writer.add_genuine(genuine)
        yield writer
        writer.add_failures()


def write_listed(export: Export, suffix: str, dataset: Dataset, pairs: Pairs, found: ScoreList) -> None:
    """One group's pairs, in the order in which they are listed."""

    def name(capture: Capture) -> str:
        inside = dataset.folder and capture.path.is_relative_to(dataset.folder)
        return (capture.path.relative_to(dataset.folder or "") if inside else capture.path).as_posix()

    def rows(chosen: Bools) -> Iterator[tuple[int, int, str, bool]]:
        texts = (f"{score:.9g}" for score in found.scores[chosen])
        return zip(
            pairs.references[chosen], pairs.probes[chosen], texts, found.is_genuine[chosen], strict=True
        )

    ids = [("+".join(map(name, side.captures)), side.finger, side.person) for side in pairs.sides]
    if not pairs.is_attack.all():
        with _sheets(export, suffix, ids, complete=not np.isnan(found.real().scores).any()) as sheets:
            for reference, probe, text, genuine in rows(~pairs.is_attack):
                for sheet in sheets:
                    sheet.write(reference, [(probe, text)], genuine)
    if pairs.is_attack.any() and "bob-csv" in export.formats:
        cells = [_csv_cells(row) for row in _escaped(ids, UNSAFE_IN_CSV)]
        with _open(Path(export.folder, ATTACKS_FILE.format(suffix))) as file:
            file.write(_HEADER.replace(",score", ",probe_attack_type,score"))
            file.writelines(f"{cells[p]},{cells[r]},fake,{text}\n" for r, p, text, _ in rows(pairs.is_attack))


@contextmanager
def _sheets(export: Export, suffix: str, ids: _Ids, complete: bool) -> Iterator[list[_Sheet]]:
    formats = export.score_formats
    if "pyeer" in formats and not complete:
        log.warning("pyeer files cannot hold pairs without a score, so rates from them will be too good")
    with ExitStack() as stack:
        names = {name for kind in formats for name in SCORE_FILES[kind]}
        files = {name: stack.enter_context(_open(Path(export.folder, name.format(suffix)))) for name in names}
        yield [_sheet(kind, files, ids) for kind in formats]


@contextmanager
def _open(path: Path) -> Iterator[TextIO]:
    with (
        draft_of(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


def _sheet(kind: str, files: dict[str, TextIO], plain: _Ids) -> _Sheet:
    genuine, impostor = (files[name] for name in SCORE_FILES[kind])
    ids = _escaped(plain, UNSAFE_IN_CSV if kind == "bob-csv" else _UNSAFE_IN_COLUMNS)
    if kind == "bob-csv":
        genuine.write(_HEADER)
        cells = [_csv_cells(row) for row in ids]
        return _Sheet(genuine, impostor, "{1},{0},{2}\n", cells, cells, holds_nan=True)
    if kind == "bob-4col":
        claimed, real = [finger for _, finger, _ in ids], [f"{finger} {name}" for name, finger, _ in ids]
        return _Sheet(genuine, impostor, "{} {} {}\n", claimed, real, holds_nan=True)
    names = [name for name, _, _ in ids]
    return _Sheet(genuine, impostor, "{} {} {}\n", names, names, holds_nan=False)


def _escaped(ids: _Ids, unsafe: re.Pattern[str]) -> _Ids:
    return [
        (text_id("capture", name, unsafe), text_id("finger", finger, unsafe), text_id("person", person))
        for name, finger, person in ids
    ]


def _csv_cells(cells: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(cells)
    return line.getvalue()
