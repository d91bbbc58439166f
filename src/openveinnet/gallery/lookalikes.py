"""Refuse a new name that cannot be told from another by eye. Stored names stay as they are."""

import re
import unicodedata
from collections.abc import Iterable

from sqlalchemy import bindparam, select, update

from openveinnet.gallery.errors import ConflictError
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import people
from openveinnet.support.errors import InputError
from openveinnet.support.text import as_typed

_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")
# Besides the format characters: fillers, variation selectors and the blank of Braille.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_JOINERS, _VIRAMA = "\u200c\u200d", 9
# Cyrillic and Greek letters that common fonts draw just as Latin ones. Unicode's confusable skeletons know
# rarer letters too, but they would refuse real names. ICU 77's are equal for Marnie and Mamie, for Arne and
# Ame, and for the staff numbers B0 and BO. They also miss doubled spaces, and ICU's wheel unpacks to 50 MB.
_TWINS = str.maketrans(
    "аеорсухіјѕАВЕКМНОРСТХІЈЅοΑΒΕΖΗΙΚΜΝΟΡΤΥΧ",  # noqa: RUF001
    "aeopcyxijsABEKMHOPCTXIJSoABEZHIKMNOPTYX",
)


def appearance(name: str) -> str:
    """The same for names that look the same. A joiner counts where it shapes the letters beside it."""
    shown = ""
    for character in _BLANK.sub("", unicodedata.normalize("NFKD", name)):
        shapes = (
            character in _JOINERS
            and shown
            and (unicodedata.bidirectional(shown[-1]) == "AL" or unicodedata.combining(shown[-1]) == _VIRAMA)
        )
        if shapes or unicodedata.category(character) != "Cf":
            shown += character
    return " ".join(word.rstrip("\u200c") for word in as_typed(shown).translate(_TWINS).split())


def check_new(text: str, others: Iterable[str], what: str) -> None:
    if _REORDERING.search(text):
        raise InputError(f"{what} must not hold characters that change the direction of its text")
    if not (seen := appearance(text)):
        raise InputError(f"{what} needs a character that can be seen")
    for other in others:
        if other != text and appearance(other) == seen:
            message = f"{text!r} looks just like {other!r}; use that, or one that looks different"
            raise ConflictError(message, code="lookalike")


def check_new_name(records: Records, name: str, renaming: str | None = None) -> None:
    """Appearances are stored when they are first needed, so that a large gallery is not read each time."""
    unknown = records.connection.scalars(select(people.c.name).where(people.c.appearance.is_(None))).all()
    if unknown:
        fill = update(people).where(people.c.name == bindparam("who")).values(appearance=bindparam("seen"))
        records.connection.execute(fill, [{"who": who, "seen": appearance(who)} for who in unknown])
    alike = records.connection.scalars(select(people.c.name).where(people.c.appearance == appearance(name)))
    check_new(name, [other for other in alike if other != renaming], "a name")
