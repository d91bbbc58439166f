"""What an evaluation can export for other tools, and the file of embeddings."""

import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from math import comb
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import numpy as np

from openveinnet.arrays import Floats
from openveinnet.datasets import Dataset
from openveinnet.errors import InputError
from openveinnet.evaluation.protocols.labels import Labels
from openveinnet.evaluation.scorefiles.reading import MAX_LINES
from openveinnet.files import atomic_write
from openveinnet.matchers import Matcher, ModelMatcher

ExportFormat = Literal["bob-csv", "bob-4col", "pyeer", "embeddings"]

EMBEDDINGS_FILE = "embeddings.npz"
EMBEDDINGS_VERSION = 1
SCORE_FILES = {  # where genuine and impostor scores go
    "bob-csv": ("scores.csv", "scores.csv"),
    "bob-4col": ("scores-4col.txt", "scores-4col.txt"),
    "pyeer": ("genuine.txt", "impostor.txt"),
}

UNSAFE_IN_CSV = re.compile(r"[%;|\x00-\x1f\x7f]|[^\S ]| $")  # a spreadsheet might start a cell after these


@dataclass(frozen=True)
class Export:
    """What to write into `folder` while evaluating."""

    folder: Path
    formats: Collection[ExportFormat]

    @property
    def score_formats(self) -> list[str]:
        return [name for name in SCORE_FILES if name in self.formats]

    def check(self, dataset: Dataset, matcher: Matcher) -> None:
        """Raise `InputError` before a long run rather than after it."""
        if "embeddings" in self.formats and not isinstance(matcher, ModelMatcher):
            raise InputError(f"{matcher.name} has no embeddings to export; only trained models do")
        pairs = comb(len(dataset.captures), 2)
        if pairs > MAX_LINES and self.score_formats:
            raise InputError(f"{dataset.name} has {pairs:,} pairs; a score file holds at most {MAX_LINES:,}")


def text_id(kind: str, label: str, unsafe: re.Pattern[str] = UNSAFE_IN_CSV) -> str:
    """A prefix keeps an id text: bob would read `01` as a number, and a spreadsheet `=1+1` as a formula."""
    return f"{kind}:{unsafe.sub(lambda match: quote(match[0], safe=''), label)}"


def write_embeddings(folder: Path, dataset: Dataset, labels: Labels, embeddings: Floats) -> None:
    """One row for each capture that has a template."""
    captures, names = [dataset.captures[source] for source in labels.sources], dataset.names()
    file = io.BytesIO()
    np.savez(
        file,
        version=EMBEDDINGS_VERSION,
        embeddings=embeddings,
        paths=np.array([names[source] for source in labels.sources], str),
        fingers=np.array([capture.finger for capture in captures], str),
        people=np.array([capture.person for capture in captures], str),
        sessions=np.array([capture.session or "" for capture in captures], str),
    )
    atomic_write(folder / EMBEDDINGS_FILE, file.getvalue())
