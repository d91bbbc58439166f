"""Read rows of text as programs and spreadsheets save them. Manifests, lists and score files share this."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from openveinnet.support.errors import InputError
from openveinnet.support.text import as_typed

SEPARATORS = ",;\t|"
HEADER_WITHIN = 20  # rows; a title or a note may come first
MAX_LINE = 65536  # characters
_CHUNK = 16 * MAX_LINE  # a piece without a line ending is the file's last, or too long a line
_SPREADSHEET_ERROR = re.compile(r"#n/a|#[a-z/0]+[!?]", re.IGNORECASE)

Rows = Iterator[tuple[int, list[str]]]


def read_rows(path: Path, separator: str) -> Rows:
    """The line number and the trimmed cells of each row that is not blank. Raises `InputError`."""
    reader = csv.reader(read_lines(path), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error


def read_fields(path: Path, separator: str) -> Rows:
    """For a file with no header: rows without comments or padding. A space stands for any white space."""
    spaced = ((line, text.split()) for line, text in enumerate(read_lines(path), 1))
    for line, row in spaced if separator == " " else read_rows(path, separator):
        while row and not row[-1]:
            row.pop()
        if row and (not row[0].startswith("#") or _SPREADSHEET_ERROR.fullmatch(row[0])):
            yield line, row


def find_header(path: Path, columns: Collection[str]) -> tuple[list[str], str, Rows] | None:
    """The first row that names all `columns`, in lower case; its separator; and the rows below, as wide."""
    for separator in SEPARATORS:
        rows = read_rows(path, separator)
        for _, row in islice(rows, HEADER_WITHIN):
            header = _names(row)
            if all(column in header for column in columns):
                return header, separator, _below(header, rows, path)
    return None


def check_unique(header: list[str], columns: Collection[str], path: Path) -> None:
    for column in columns:
        if header.count(column) > 1:
            raise InputError(f"{path} has two columns named {column}")


def loosely(label: str) -> str:
    """What two spellings of one label share. Taken as two fingers, they would distort every rate."""
    visible = "".join(filter(str.isprintable, as_typed(unicodedata.normalize("NFKC", label))))
    return "/".join(" ".join(part.split()).strip(" .,;") for part in visible.casefold().split("/"))


def read_lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            while line := file.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise InputError(f"{path} has a line above the limit of {MAX_LINE:,} characters")
                yield line
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; a spreadsheet saves that as 'CSV UTF-8'") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def count_lines(path: Path, most: int) -> int:
    """Counts without parsing, and only until there are more than `most`, so that a refusal is quick."""
    lines = 0
    try:
        # Latin-1 takes any bytes, and text mode any line ending. `read_lines` judges the encoding.
        with path.open(encoding="latin-1") as file:
            while lines <= most and (found := file.read(_CHUNK).count("\n")):
                lines += found
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    return lines


def column_name(cell: str) -> str:
    return "_".join(cell.lstrip("\ufeff").casefold().replace("-", " ").split())


def _names(row: list[str]) -> list[str]:
    return list(map(column_name, row))


def _below(header: list[str], rows: Rows, path: Path) -> Rows:
    width, last = len(header), header[-1]
    for line, row in rows:
        if len(row) != width:
            if any(row[width:]):
                raise InputError(
                    f"{path}, line {line}: more cells than columns; quote cells with a separator"
                )
            row = (row + [""] * width)[:width]
        if len(row[-1]) != len(last) or _names(row) != header:  # files that were joined repeat the header
            yield line, row
