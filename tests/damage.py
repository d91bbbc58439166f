"""Spoil a text file in the ways that trouble its reader."""

from hypothesis import strategies as st

_MARKS = [*",;\t| \n\r\"'#./\\-−%\0\ufeff\u2028²٣", "", "..", "nan", "inf", "1e999", "score", "9" * 400]
_INSERTS = st.sampled_from([mark.encode() for mark in _MARKS]) | st.binary(max_size=3)


@st.composite
def damaged(draw, text):
    content = bytearray(text.encode())
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(content)))
        content[start : start + draw(st.sampled_from([0, 1, 2, 8, 99]))] = draw(_INSERTS)
    return bytes(content)
