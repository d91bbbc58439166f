"""Tell which format some score files have, or say why that cannot be told."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from openveinnet.datasets.delimited import find_header
from openveinnet.evaluation.scorefiles.columns import score_rows
from openveinnet.evaluation.scorefiles.labelled import find_labels
from openveinnet.evaluation.scorefiles.row_formats import BOB_COLUMNS
from openveinnet.support.errors import InputError

ScoreFormat = Literal["bob-csv", "bob-4col", "bob-5col", "labelled", "pyeer", "pyeer-hist"]

_IMPOSTOR_NAME = re.compile(r"impost|(?<![a-z])imp(?![a-z])|non.?mate", re.IGNORECASE)
_HOW_TO_SAVE = {
    b"MATLAB ": "a MATLAB file. In MATLAB, load it and save the two kinds of scores as text, with "
    "writematrix(genuine(:), 'genuine.txt') and writematrix(impostor(:), 'impostor.txt')",
    b"\x93NUMPY": "a NumPy file. Load it and save the two kinds of scores as text, with "
    "np.savetxt('genuine.txt', genuine.ravel()) and np.savetxt('impostor.txt', impostor.ravel())",
}


def check_is_text(path: Path) -> None:
    """Raise `InputError`, which says how to save it as text, for a binary file of MATLAB or NumPy."""
    with path.open("rb") as file:
        start = file.read(128)
    # A text file's title may start with the same word, and MATLAB's oldest format starts with no word.
    is_binary = b"\0" in start
    start = b"MATLAB " if path.suffix.lower() == ".mat" else start
    for mark, advice in _HOW_TO_SAVE.items():
        if is_binary and start.startswith(mark):
            raise InputError(f"{path} is {advice}; then run: openveinnet metrics genuine.txt impostor.txt")


def names_impostors(path: Path) -> bool:
    return bool(_IMPOSTOR_NAME.search(path.name))


def detect_format(paths: Sequence[Path]) -> ScoreFormat:
    # One of bob's two id columns is enough. If the other is misspelt, the reader then says so.
    if any(find_header(paths[0], [column]) for column in BOB_COLUMNS[:2]):
        return "bob-csv"
    named = len(paths) == 2 and any(map(names_impostors, paths))
    labels = [find_labels(path) for path in paths]
    for found in filter(None, labels):
        # If the score comes last, this may be a pyeer file, and what looks like a label may be an id.
        if found.is_sure and found.score < found.width - 1 and not all(labels):
            raise InputError(
                f"{found.path} has labels, and its score is not in the last column, but "
                f"{paths[labels.index(None)]} has no labels; give all files one form"
            )
        if found.is_sure and not named and not all(labels) and found.has_both_kinds():
            raise InputError(
                f"{found.path} labels both kinds of pair, but {paths[labels.index(None)]} has no labels; "
                "give all files one form, or say --format pyeer"
            )
        if found.is_sure and all(labels) and (found.score < found.width - 1 or not named):
            return "labelled"
    widths = {len(next(score_rows(path)[1])[1]) for path in paths}
    if widths in ({4}, {5}) and not named:
        form: ScoreFormat = "bob-4col" if widths == {4} else "bob-5col"
        if len(paths) == 2:
            raise InputError(
                f"two files of {min(widths)} columns may be bob's or pyeer's; "
                f"say --format {form} or --format pyeer"
            )
        return form
    if not named and all(found and found.has_both_kinds() for found in labels):
        if len(paths) == 2:
            raise InputError(
                f"the ones and zeros in {paths[0]} may be labels; say --format labelled or --format pyeer"
            )
        return "labelled"
    return "pyeer" if len(paths) == 2 else "bob-5col" if widths == {5} else "bob-4col"
