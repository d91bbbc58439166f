"""What all of the package's Matplotlib figures share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from openveinnet.reports.lettering import families_for

COLOURS = (
    *("#0a66b7", "#d55e00", "#009e73", "#a0459b", "#b8860b"),
    *("#3fa9d9", "#c2283c", "#55606e", "#7a9a01", "#7b4f2c"),
)

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 10,
    "axes.edgecolor": "#8792a2",
    "grid.color": "#e3e7ed",
    "legend.framealpha": 0.9,
    "legend.edgecolor": "#e3e7ed",
    "lines.linewidth": 1.5,
    "text.parse_math": False,  # a name may hold dollar signs
    "text.usetex": False,
    "svg.fonttype": "none",  # text stays text, in whatever script the viewer has a font for
    "svg.hashsalt": "openveinnet",
    "pdf.fonttype": 42,
}
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def house_style(names: str = "") -> Iterator[None]:
    """Make and save figures inside this. `names` is any text of the user's that they show."""
    fonts: dict[Any, Any] = {"font.family": ["sans-serif", *families_for(names)]}
    with matplotlib.rc_context(_STYLE | fonts), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def encode(figure: Figure, form: str, dpi: int = 150) -> bytes:
    """The figure as a file of the format `svg`, `pdf` or `png`. The same figure gives the same bytes."""
    file = io.BytesIO()
    figure.savefig(file, format=form, dpi=dpi, metadata=_UNDATED.get(form))
    return file.getvalue()
