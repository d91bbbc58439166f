"""Draw users' names in any script, where the font that Matplotlib brings would give empty boxes."""

from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager, ft2font

BUNDLED = Path(matplotlib.get_data_path(), "fonts", "ttf")
USUAL_FONT = BUNDLED / "DejaVuSans.ttf"


def font_for(text: str, usual: Path = USUAL_FONT) -> Path | None:
    """The usual font or else an installed one that has every character of `text`, if there is one."""
    codes = set(map(ord, text))
    if codes <= _characters(usual):
        return usual
    return next((font for font in _installed() if codes <= _characters(font)), None)


def spelled_out(text: str) -> str:
    """With escapes, as `printable` gives them, for the characters that the usual font lacks."""
    known = _characters(USUAL_FONT)
    return "".join(c if ord(c) in known else c.encode("unicode_escape").decode() for c in text)


@cache
def _installed() -> list[Path]:
    """Upright fonts of normal weight first. A font of last resort draws a box for everything."""
    fonts = sorted(
        font_manager.fontManager.ttflist, key=lambda f: (f.style != "normal", f.weight != 400, f.fname)
    )
    paths = (Path(font.fname) for font in fonts if "lastresort" not in font.name.lower().replace(" ", ""))
    return [path for path in dict.fromkeys(paths) if path.parent != BUNDLED]


@cache
def _characters(font: Path) -> frozenset[int]:
    try:
        return frozenset(ft2font.FT2Font(str(font)).get_charmap())
    except (OSError, RuntimeError):  # Matplotlib's list outlives the fonts
        return frozenset()
