"""The rules, group and card that a manifest's columns give each person."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any, cast

from openveinnet.datasets import Dataset
from openveinnet.datasets.delimited import SEPARATORS
from openveinnet.gallery.errors import doubt
from openveinnet.gallery.names import clean_card
from openveinnet.gallery.profiles import Changes
from openveinnet.gallery.rules import as_day
from openveinnet.support.errors import InputError

_TITLES = {
    "group": "group",
    "card": "card cardnumber cardno cardid badge",
    "disabled": "disabled",
    "first_day": "firstday validfrom startdate",
    "last_day": "lastday validuntil validto enddate expires expiry expirydate expirationdate",
    "doors": "doors door",
    "hours": "hours",
}
_FIELDS = {title: name for name, titles in _TITLES.items() for title in titles.split()}
_DOUBTFUL = _FIELDS | dict.fromkeys(["active", "enabled", "status", "blocked", "suspended"], "disabled")
"""Titles that may mean a rule. Sites use the added ones in too many ways to guess what a cell means."""
_TRUTHS = dict.fromkeys(["yes", "y", "true", "1", "x"], True) | dict.fromkeys(
    ["no", "n", "false", "0"], False
)
_HEADER_CHARACTERS = 8192
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00)?$")  # which spreadsheets add to a day
_DAYS = "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"


@dataclass(frozen=True)
class Listed:
    people: dict[str, Changes] = field(default_factory=dict)
    """By name, of those for whom any cell is filled in."""
    ignored: tuple[str, ...] = ()
    """The columns that mean nothing to a gallery."""


def listed_in(dataset: Dataset, *, force: bool = False) -> Listed:
    """A person's cells may be filled in on one of their rows, or alike on several.

    Unless `force` is set, no rule is merely ignored: a column that looks like a misspelt one is refused, and
    so is a folder that holds a sheet with rules.
    """
    if dataset.layout != "manifest":
        if dataset.folder and not force and (sheet := _sheet_with_rules(dataset.folder)):
            raise doubt(f"the rules in {sheet} would be ignored; import that file, and not its folder")
        return Listed()
    columns: dict[str, str] = {}
    for column in dataset.columns:
        title = _title(column)
        if name := _FIELDS.get(title):
            if columns.setdefault(name, column) != column:
                raise InputError(f"the manifest has two columns for {name}; keep one")
        elif not force and (meant := get_close_matches(title, _DOUBTFUL, 1, 0.8)):
            raise doubt(
                f"the manifest's column {column!r} would be ignored; did you mean {_DOUBTFUL[meant[0]]}?"
            )
    people: dict[str, dict[str, Any]] = {}
    for name, column in columns.items():
        for capture in dataset.captures:
            if cell := dataset.columns[column].get(capture.path):
                try:
                    value = _read(name, cell)
                    if people.setdefault(capture.person, {}).setdefault(name, value) != value:
                        raise InputError(f"it is {cell!r} on one row, and something else on another")
                except InputError as error:
                    raise InputError(f"the manifest's {column} of {capture.person}: {error}") from error
    ignored = tuple(column for column in dataset.columns if column not in columns.values())
    return Listed(cast(dict[str, Changes], people), ignored)


def _title(column: str) -> str:
    return re.sub(r"[\W\d_]", "", column).lower()


def _sheet_with_rules(folder: Path) -> Path | None:
    """Even one that could not be read as a manifest, as its author meant its rules to hold."""
    for sheet in sorted(folder.glob("*.[cCtT][sS][vV]")):
        with suppress(OSError), sheet.open(encoding="utf-8", errors="ignore") as file:
            for line in file.read(_HEADER_CHARACTERS).splitlines():
                titles = set(map(_title, re.split(f"[{SEPARATORS}]", line)))
                if "person" in titles and titles & _DOUBTFUL.keys():
                    return sheet
    return None


def _read(name: str, cell: str) -> object:
    match name:
        case "card":  # a spreadsheet may add a decimal, or an apostrophe that keeps the leading zeros
            return clean_card(re.sub(r"^'|[.,]0$", "", cell))
        case "disabled":
            if (truth := _TRUTHS.get(cell.lower().removesuffix(".0"))) is None:
                raise InputError(f"write yes or no, not {cell[:40]!r}")
            return truth
        case "first_day" | "last_day":
            return str(_day(_MIDNIGHT.sub("", cell)))
        case "doors" | "hours":  # days are listed with commas, so those end a span only after its time
            entries = re.split(r"[,;|]" if name == "doors" else r"[;|]|(?<=\d),", cell)
            if not (found := [entry.strip() for entry in entries if entry.strip()]):
                raise InputError(f"{cell!r} names none; leave the cell empty")
            return found
    return cell


def _day(cell: str) -> date | None:
    """Spreadsheets save days in their country's form. Such a day is taken if it has only one reading."""
    readings = set()
    for form in _DAYS:
        with suppress(ValueError):
            readings.add(datetime.strptime(cell, form).date())
    return readings.pop() if len(readings) == 1 else as_day(cell)
