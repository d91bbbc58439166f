"""Read a column of numbers that a spreadsheet may have written with decimal commas."""

import math
import re
from pathlib import Path

from openveinnet.support.errors import InputError

_NUMBER = re.compile(r"[+-]?(?:(?:\d+([.,])\d*|([.,])\d+|\d+)(?:e[+-]?\d+)?|nan)", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.replace("−", "-")))


class Numerals:
    """The numbers of one file. A comma is a decimal mark, unless it might as well mark thousands."""

    def __init__(self, path: Path, separator: str) -> None:
        self._path = path
        # A point can only group thousands if the separator is one that goes with decimal commas.
        self._doubtful = ".," if separator == ";" else ","
        self._first: dict[str, tuple[int, str]] = {}
        self._surely_decimal = self._unmarked = False

    def read(self, text: str, line: int) -> float:
        if not (match := _NUMBER.fullmatch(text.replace("−", "-"))):
            found = f"{text[:40]!r} is not a plain number" if text else "is empty"
            raise InputError(
                f"{self._path}, line {line}: the score {found}; write nan for a pair without one"
            )
        number = float(match[0].replace(",", "."))
        if math.isinf(number):
            raise InputError(f"{self._path}, line {line}: the score {text[:40]} is too large")
        if mark := match[1] or match[2]:
            self._first.setdefault(mark, (line, text))
            self._surely_decimal = self._surely_decimal or not _THOUSANDS.fullmatch(match[0])
        elif abs(number) >= 10:
            self._unmarked = True
        return number

    def check(self) -> None:
        """Raise `InputError` if the numbers read so far could mean something else."""
        if len(self._first) > 1:
            one, other = (f"{text} on line {line}" for line, text in self._first.values())
            raise InputError(
                f"{self._path} mixes points and commas, as in {one} and {other}; use points only"
            )
        for mark, (line, text) in self._first.items():
            if mark in self._doubtful and self._unmarked and not self._surely_decimal:
                raise InputError(
                    f"{self._path}, line {line}: the mark in {text} may stand for decimals or for thousands; "
                    "save the scores without a thousands separator, or with more decimals"
                )
