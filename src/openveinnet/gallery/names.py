"""One spelling for each name, however it was typed."""

import re
import unicodedata

from openveinnet.support.errors import InputError
from openveinnet.support.text import as_typed

MAX_NAME_LENGTH = 100
MAX_CARD_DIGITS = 40

_UNPRINTABLE = {"Cc", "Cs", "Zl", "Zp"}
# Letters that people search and sort under others, and that Unicode does not take apart.
_PLAIN = str.maketrans("øłđðħ\u0131", "olddhi") | str.maketrans({"æ": "ae", "œ": "oe", "þ": "th"})
_APOSTROPHES = dict.fromkeys(map(ord, "\u02bb\u02bc\u00b4\u2032"), "'")


def folded(name: str) -> str:
    """For searching and sorting: without letter case, accents, invisible marks or curly quotes."""
    if name.isascii():
        return name.lower()
    letters = (
        unicodedata.normalize("NFKD", as_typed(name.translate(_APOSTROPHES))).casefold().translate(_PLAIN)
    )
    return "".join(c for c in letters if not unicodedata.combining(c) and unicodedata.category(c) != "Cf")


def clean_name(text: str, what: str = "a name") -> str:
    """In composed form, as macOS may decompose accents, and without outer spaces. Letter case counts."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be a string, not {type(text).__name__}")
    name = unicodedata.normalize("NFC", text.strip()[: 8 * MAX_NAME_LENGTH])
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"{what} needs 1 to {MAX_NAME_LENGTH} characters")
    if any(unicodedata.category(character) in _UNPRINTABLE for character in name):
        raise InputError(f"{what} must be one line of valid text, without control characters")
    return name


def clean_card(text: str) -> str:
    """Without leading zeros, which some readers send and spreadsheets drop."""
    if not isinstance(text, str):
        raise InputError(f"a card's number must be a string, not {type(text).__name__}")
    if not re.fullmatch(
        rf"[0-9]{{1,{MAX_CARD_DIGITS}}}", digits := "".join(unicodedata.normalize("NFKC", text).split())
    ):
        raise InputError(f"a card's number is 1 to {MAX_CARD_DIGITS} decimal digits, not {text[:60]!r}")
    return str(int(digits))


def clean_label(finger: str | None) -> str | None:
    return None if finger is None else clean_name(finger, "a finger's label")
