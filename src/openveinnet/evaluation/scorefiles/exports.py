"""What an evaluation can export for other tools, and the file of embeddings."""

import io
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import quote

import numpy as np

from openveinnet.compute.arrays import Bytes, Floats
from openveinnet.datasets import Dataset
from openveinnet.datasets.protocol import LISTED
from openveinnet.evaluation.extraction import Extraction
from openveinnet.evaluation.out_folder import check_replaceable
from openveinnet.evaluation.scorefiles.pooling import MAX_LINES
from openveinnet.matchers import Matcher, ModelMatcher
from openveinnet.support.errors import InputError
from openveinnet.support.files import atomic_write

ExportFormat = Literal["bob-csv", "bob-4col", "pyeer", "embeddings"]

EMBEDDINGS_FILE = "embeddings.npz"
EMBEDDINGS_VERSION = 1
SCORE_FILES = {  # where genuine and impostor scores go, with room for a group's name
    "bob-csv": ("scores{}.csv", "scores{}.csv"),
    "bob-4col": ("scores-4col{}.txt", "scores-4col{}.txt"),
    "pyeer": ("genuine{}.txt", "impostor{}.txt"),
}
ATTACKS_FILE = "scores-attacks{}.csv"  # in their own file, as other tools would take them for genuine

UNSAFE_IN_CSV = re.compile(r"[%;|\x00-\x1f\x7f]|[^\S ]| $")  # a spreadsheet might start a cell after these


@dataclass(frozen=True)
class Export:
    """What to write into `folder` while evaluating."""

    folder: str | os.PathLike[str]
    formats: Collection[ExportFormat]

    def __post_init__(self) -> None:
        object.__setattr__(self, "folder", Path(self.folder))
        if isinstance(self.formats, str):
            object.__setattr__(self, "formats", re.split(r"[,\s]+", self.formats))
        for name in self.formats:
            if name not in get_args(ExportFormat):
                raise InputError(f"cannot export {name!r}; choose from {', '.join(get_args(ExportFormat))}")

    @property
    def score_formats(self) -> list[str]:
        return [name for name in SCORE_FILES if name in self.formats]

    def check(self, dataset: Dataset, matcher: Matcher, pairs: Mapping[str, int]) -> None:
        """Raise `InputError` before a long run. `pairs` counts those of each group, by its suffix."""
        if "embeddings" in self.formats and not isinstance(matcher, ModelMatcher):
            raise InputError(f"{matcher.name} has no embeddings to export; only trained models do")
        if (most := max(pairs.values())) > MAX_LINES and self.score_formats:
            raise InputError(f"{dataset.name} has {most:,} pairs; a score file holds at most {MAX_LINES:,}")
        names = [name for kind in self.score_formats for name in SCORE_FILES[kind]]
        names += [ATTACKS_FILE] * bool(dataset.fakes and "bob-csv" in self.formats)
        names += [EMBEDDINGS_FILE] * ("embeddings" in self.formats)
        check_replaceable(Path(self.folder), {name.format(suffix) for name in names for suffix in pairs})


def group_suffix(group: str, beside_all_pairs: bool) -> str:
    """What a group adds to its files' names."""
    return "" if group == LISTED and not beside_all_pairs else f"-{group}"


def text_id(kind: str, label: str, unsafe: re.Pattern[str] = UNSAFE_IN_CSV) -> str:
    """A prefix keeps an id text: bob would read `01` as a number, and a spreadsheet `=1+1` as a formula."""
    return f"{kind}:{unsafe.sub(lambda match: quote(match[0], safe=''), label)}"


def unit_embeddings(matcher: Matcher, templates: Bytes) -> Floats | None:
    if (quantised := matcher.embeddings_in(templates)) is None:
        return None
    embeddings = quantised.view(np.int8).astype(np.float32)
    return np.asarray(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True))


def write_embeddings(export: Export, dataset: Dataset, matcher: Matcher, extraction: Extraction) -> None:
    """If they are asked for: one row for each capture that has a template."""
    if (
        "embeddings" not in export.formats
        or (embeddings := unit_embeddings(matcher, extraction.templates)) is None
    ):
        return
    sources, names = np.flatnonzero(extraction.acquired), dataset.names()
    captures = [dataset.captures[source] for source in sources]
    file = io.BytesIO()
    np.savez(
        file,
        version=EMBEDDINGS_VERSION,
        embeddings=embeddings,
        paths=np.array([names[source] for source in sources], str),
        fingers=np.array([capture.finger for capture in captures], str),
        people=np.array([capture.person for capture in captures], str),
        sessions=np.array([capture.session or "" for capture in captures], str),
    )
    atomic_write(Path(export.folder, EMBEDDINGS_FILE), file.getvalue())
