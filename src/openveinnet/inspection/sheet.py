"""Contact sheets: every crop of a dataset, finger by finger, with the doubtful ones marked."""

import io
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from openveinnet.datasets import Capture
from openveinnet.inspection.result import Inspection
from openveinnet.reports.lettering import BUNDLED, USUAL_FONT, drawable, font_for
from openveinnet.support.text import printable

CROP_SIZE = (48, 120)

_COLUMNS, _ROWS = 12, 20
_GAP, _CAPTION = 6, 18
_CELL = (CROP_SIZE[1] + _GAP, CROP_SIZE[0] + _CAPTION + _GAP)
_COLOURS = {
    "mislabelled?": "#c2283c",
    "unmatched": "#a0459b",
    "two labels?": "#00795a",
    "duplicate": "#0a66b7",
    "failed": "#b35400",
}
_BOLD = BUNDLED / "DejaVuSans-Bold.ttf"


def contact_sheets(inspection: Inspection) -> Iterator[bytes]:
    """PNG files. A finger's name stands under its first crop, and file names under the others."""
    twins = {finger for each in inspection.twins for finger in each.fingers}
    faults = {c.path: "two labels?" for c in inspection.dataset.captures if c.finger in twins}
    faults |= {capture.path: "duplicate" for group in inspection.duplicates() for capture in group}
    faults |= {s.capture.path: "mislabelled?" if s.resembles else "unmatched" for s in inspection.suspects}
    faults |= {failure.path: "failed" for failure in inspection.failures}
    bold = _font(_BOLD)
    csv_rows = {capture: row for row, capture in enumerate(inspection.pictures, 2)}
    rows = _rows(inspection.dataset.captures)
    for start in range(0, len(rows), _ROWS):
        page = rows[start : start + _ROWS]
        sheet = Image.new(
            "RGB", (_GAP + _CELL[0] * max(map(len, page)), _GAP + _CELL[1] * len(page)), "white"
        )
        draw = ImageDraw.Draw(sheet)
        for down, row in enumerate(page):
            for across, capture in enumerate(row):
                left, top = _GAP + across * _CELL[0], _GAP + down * _CELL[1]
                if (picture := inspection.pictures.get(capture)) and picture.crop is not None:
                    sheet.paste(Image.fromarray(picture.crop), (left, top))
                if fault := faults.get(capture.path):
                    box = (left - 2, top - 2, left + CROP_SIZE[1] + 1, top + CROP_SIZE[0] + 1)
                    draw.rectangle(box, outline=_COLOURS[fault], width=3)
                    draw.rectangle((left, top, left + bold.getlength(fault) + 6, top + 14), _COLOURS[fault])
                    draw.text((left + 3, top), fault, "white", bold)
                leads = not across or row[across - 1].finger != capture.finger
                name, usual, ink = (
                    (capture.finger, _BOLD, "#1c2430")
                    if leads
                    else (capture.path.name, USUAL_FONT, "#596575")
                )
                text, font = _caption(printable(name), usual, csv_rows.get(capture))
                draw.text((left, top + CROP_SIZE[0] + 2), _fitted(text, font), ink, font)
        file = io.BytesIO()
        sheet.save(file, "PNG", compress_level=3)
        yield file.getvalue()


def _rows(captures: Sequence[Capture]) -> list[list[Capture]]:
    """A finger starts a new row unless all of it fits in the present one."""
    rows: list[list[Capture]] = []
    for _, group in groupby(captures, lambda capture: capture.finger):
        finger = list(group)
        if rows and len(rows[-1]) + len(finger) <= _COLUMNS:
            rows[-1] += finger
        else:
            rows += (finger[start : start + _COLUMNS] for start in range(0, len(finger), _COLUMNS))
    return rows


def _caption(name: str, usual: Path, csv_row: int | None) -> tuple[str, ImageFont.FreeTypeFont]:
    """The name in a font that can draw it, or else its row in quality.csv. Escapes seldom fit."""
    if path := font_for(name, usual):
        return name, _font(path)
    return f"CSV row {csv_row}" if csv_row else drawable(name, "png"), _font(usual)


@cache
def _font(path: Path) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, 11)


def _fitted(text: str, font: ImageFont.FreeTypeFont) -> str:
    """The end of the text, where names differ, if all of it is wider than a crop."""
    endings = (text, *("…" + text[-length:] for length in range(30, 0, -1)))
    return next((ending for ending in endings if font.getlength(ending) <= CROP_SIZE[1]), "…")
