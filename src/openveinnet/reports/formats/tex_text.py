"""Any text as LaTeX that pdfLaTeX sets without a further package, and how wide it comes out."""

import re
import unicodedata

NON_LATIN = r"\providecommand{\nonlatin}[2]{\ifdefined\Umathcode#1\else#2\fi}"
"""pdfLaTeX stops at a character that it has no font for, so it gets a code. XeLaTeX gets the character."""

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon"
_MATH = dict(zip("αβγδεζηθικλμνξπρστυφχψω", f"{_GREEK} phi chi psi omega".split(), strict=True))
_MATH |= {"Δ": "Delta", "±": "pm", "×": "times", "≤": "le", "≥": "ge", "†": "dagger", "‡": "ddagger"}
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # these would join the `\\` before them
    **{character: f"$\\{name}$" for character, name in _MATH.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "–": "--",
    "−": "$-$",
}
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ALSO_LATIN = "ßæÆøØłŁœŒı‘’“”—…"  # noqa: RUF001
_HYPHEN_FOR_MINUS = re.compile(r"(?<![^\s(])-(?=\d)|(?<=\de)-(?=\d+\b)")

# Upper bounds in em, for Computer Modern at 8 pt. The Times of most journals is narrower.
_EMS = {"ilfj.,:;!'[]| ": 0.36, "()rst-": 0.42, "0123456789–/acegoz": 0.54, "bdhknpquvxy": 0.6, "MWÆŒ—…": 1.4}
_EM_OF = {character: em for characters, em in _EMS.items() for character in characters}
_OTHER_EM = 0.89
POINT_SIZE = 8


def escaped(text: str) -> str:
    text = _HYPHEN_FOR_MINUS.sub("−", unicodedata.normalize("NFC", text))
    return "".join(map(_escape, re.findall("--|.", text)))


def width(text: str) -> float:
    """In points, at `POINT_SIZE`."""
    shown = "".join(character if _is_known(character) else _code(character) for character in text)
    return POINT_SIZE * sum(_EM_OF.get(character, _OTHER_EM) for character in shown)


def _escape(piece: str) -> str:
    if piece == "--":  # which TeX would join into a dash
        return "-{}-{}"
    return _ESCAPES.get(piece, piece) if _is_known(piece) else rf"\nonlatin{{{piece}}}{{{_code(piece)}}}"


def _is_known(character: str) -> bool:
    if character.isascii() or character in _ESCAPES or character in _ALSO_LATIN:
        return True
    return character < "\u0180" and unicodedata.normalize("NFD", character)[-1] in _ACCENTS


def _code(character: str) -> str:
    return f"(U+{ord(character):04X})"
