"""Find fonts for users' names in any script, where the font that Matplotlib brings would give empty boxes.

Matplotlib's fallback tries only the families that it is given, and draws the same box for every character
that they lack, so that two Chinese names look alike. This finds the families to give it, and spells out what
none of them has. Pillow, which letters the contact sheets, has no fallback at all.
"""

from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager, ft2font

from openveinnet.support.text import printable

BUNDLED = Path(matplotlib.get_data_path(), "fonts", "ttf")
USUAL_FONT = BUNDLED / "DejaVuSans.ttf"


def font_for(text: str, usual: Path = USUAL_FONT) -> Path | None:
    """The usual font or else an installed one that has every character of `text`, if there is one."""
    codes = set(map(ord, text))
    if codes <= _characters(usual):
        return usual
    return next((font for font in _installed() if codes <= _characters(font)), None)


def families_for(text: str) -> list[str]:
    """The installed families that Matplotlib must fall back on to draw `text`."""
    fonts = {font_for(character) for character in text} - {USUAL_FONT}
    return sorted(font_manager.get_font(font).family_name for font in fonts if font)


def drawable(text: str, form: str) -> str:
    """With escapes for the characters that no font here has. An SVG keeps them, for its viewer's fonts."""
    return "".join(
        c if form == "svg" or font_for(c) else c.encode("unicode_escape").decode() for c in printable(text)
    )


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
