"""Recognise a capture of a published dataset by the end of its path."""

import re
from dataclasses import dataclass, field
from pathlib import Path

# Matched against a lower-case path without its suffix. The group `crop` marks a ready-made crop, and
# `fake` a printed copy. Folders between the telling names are free, as archives unpack in many ways.
_PATTERNS = {
    "mmcbnu": r"(?:(?P<crop>rois?)/(?:[^/]+/)?)?"
    r"(?P<person>\d+)/(?P<finger>[lr]_(?:fore|middle|ring))/(?P<shot>\d+)",
    "fv-usm": r"(?:(?P<session>[12])(?:st|nd)[_ ]session/)?(?:raw_data/|(?P<crop>extractedvein/vein))"
    r"(?P<person>\d+)_(?P<finger>\d)/(?P<shot>\d+)",
    "polyu": r"(?P<person>\d+)_(?P<shot>\d+)_(?P<finger>f[12])_(?P<session>\d)",
    "vera": r"(?:(?P<crop>cropped)/)?(?:(?:bf|(?P<fake>pa))/)?"
    r"(?P<person>\d{3})(?:-(?P<sex>[fm]))?/(?P=person)_(?P<finger>[lr])_(?P<shot>\d)",
    "sdumla": r"(?P<person>\d+)/(?P<finger>(?:left|right)/(?:index|middle|ring))_(?P<shot>\d+)",
    "utfvp": r"(?P<person>\d{4})_(?P<finger>\d)_(?P<shot>[1-4])_\d+-\d+",
}
_EXPRESSIONS = {layout: re.compile(f"/{pattern}$") for layout, pattern in _PATTERNS.items()}
LAYOUTS = tuple(_PATTERNS)


@dataclass(frozen=True)
class Entry:
    """What a path says about its capture."""

    layout: str
    person: str
    finger: str
    session: str | None
    shot: str
    is_crop: bool
    is_fake: bool
    sex: str | None = field(compare=False)


def recognise(path: Path) -> Entry | None:
    """Read an absolute path, so that a dataset's subfolder is recognised as well as the whole."""
    text = path.with_suffix("").as_posix().lower()
    for layout, expression in _EXPRESSIONS.items():
        if match := expression.search(text):
            names = match.groupdict()
            session = names.get("session")
            if layout == "utfvp":
                session = "1" if names["shot"] in "12" else "2"
            return Entry(
                layout=layout,
                person=names["person"],
                finger=f"{names['person']}_{names['finger'].replace('/', '_')}",
                session=session,
                shot=names["shot"],
                is_crop=bool(names.get("crop")),
                is_fake=bool(names.get("fake")),
                sex=names.get("sex"),
            )
    return None
