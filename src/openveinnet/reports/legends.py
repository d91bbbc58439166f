"""How a plot names and draws each method: the same in every plot, and never alike for two."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from openveinnet.reports.figures import COLOURS
from openveinnet.reports.lettering import drawable

_LINE_LENGTH = 40
_MOST_LINES = 4
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))
MARKERS = "os^Dvp<"


@dataclass(frozen=True)
class Look:
    name: str
    """It may take several lines."""
    number: int

    @property
    def lines(self) -> int:
        return self.name.count("\n") + 1

    @property
    def style(self) -> dict[str, Any]:
        """For Matplotlib's `plot`. Dashes and markers tell curves apart in a print without colour."""
        return {
            "color": COLOURS[self.number % len(COLOURS)],
            "linestyle": _DASHES[self.number % len(_DASHES)],
            "marker": MARKERS[self.number % len(MARKERS)],
            "markersize": 4,
        }


def looks_of(labels: Iterable[str], form: str) -> dict[str, Look]:
    """For a file of the format `form`. Names that would still read alike, once shortened, are numbered."""
    names = {label: _wrapped(drawable(label, form)) for label in labels}
    uses = Counter(names.values())
    return {
        label: Look(name if uses[name] == 1 else f"{name}\n(no. {number + 1})", number)
        for number, (label, name) in enumerate(names.items())
    }


def length(text: str) -> float:
    """Counted in small letters, of which a capital takes up more than one, and a Chinese character two."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1.25 if c.isupper() else 1 for c in text)


def _wrapped(name: str) -> str:
    """A line ends after a space, a slash or the like if it can. A name that is too long loses its middle."""
    lines = [""]
    for character in name:
        line = lines[-1]
        if length(line + character) > _LINE_LENGTH:
            end = max(line.rfind(mark, len(line) // 2) for mark in " /\\-_,") + 1 or len(line)
            end -= line[end - 1] == "\\"  # an escape stays whole
            lines[-1:] = line[:end], line[end:]
        lines[-1] += character
    if len(lines) > _MOST_LINES:
        lines[1 : 1 - _MOST_LINES] = []
        lines[0] += "…"
    return "\n".join(lines)
