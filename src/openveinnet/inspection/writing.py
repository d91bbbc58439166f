"""An inspection on screen and in a folder."""

import csv
import io
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from openveinnet.datasets.files import CONTACT_SHEET, INSPECTION_FILE
from openveinnet.evaluation.scorefiles.exports import text_id
from openveinnet.inspection.quality import Quality
from openveinnet.inspection.result import Inspection
from openveinnet.inspection.sheet import contact_sheets
from openveinnet.inspection.suspects import Suspect
from openveinnet.inspection.swaps import Swap
from openveinnet.reports.folder import check_writable, write_json
from openveinnet.reports.screen import print_lines, print_tables
from openveinnet.reports.tables import Table
from openveinnet.support.files import atomic_write, check_own

QUALITY_FILE = "quality.csv"

_LISTED = 10
_STARTS = {
    INSPECTION_FILE: rb'\{\s*"version": \d+,\s*"dataset": .*"layout": ',
    QUALITY_FILE: rb"capture.finger.width.height",
}


def check_inspectable(folder: Path) -> None:
    """Raise `InputError` if `write_inspection` could not write there, or would replace a user's file."""
    check_writable(folder)
    check_own(folder, _STARTS)
    if not (folder / INSPECTION_FILE).exists():  # which is written before its sheets
        check_own(folder, {path.name: b"(?!)" for path in _sheets_in(folder)})


def write_inspection(inspection: Inspection, folder: Path) -> None:
    """Write `inspection.json`, `quality.csv` and the contact sheets, replacing earlier ones."""
    check_inspectable(folder)
    write_json(folder / INSPECTION_FILE, inspection.to_dict())
    atomic_write(folder / QUALITY_FILE, _quality_csv(inspection))
    stale = _sheets_in(folder)
    for number, sheet in enumerate(contact_sheets(inspection), 1):
        path = folder / f"sheet-{number:03}.png"
        atomic_write(path, sheet)
        stale.discard(path)
    for path in stale:
        path.unlink()


def _sheets_in(folder: Path) -> set[Path]:
    return {path for path in folder.glob("sheet-*") if CONTACT_SHEET.fullmatch(path.name)}


def print_inspection(inspection: Inspection) -> None:
    """Show the counts, the quality and the first few of each kind of finding on standard output."""
    facts, dataset = inspection.to_dict(), inspection.dataset
    each = " to ".join(dict.fromkeys(map(str, facts["captures_per_finger"].values())))
    sizes = [f"{size} ({count:,})" for size, count in facts["sizes"].items()]
    people = (
        "not labelled, so fingers stand for people" if dataset.fingers_as_people else f"{facts['people']:,}"
    )
    heading = [
        f"{dataset.name}: layout {dataset.layout}, {inspection.geometry.pose} {inspection.geometry.kind}s",
        f"Captures: {facts['captures']:,} ({each} a finger). Fingers: {facts['fingers']:,}. "
        f"People: {people}. Sessions: {facts['sessions'] or 'not labelled'}",
        f"Sizes: {', '.join(sizes[:3])}{f' and {len(sizes) - 3} more' if sizes[3:] else ''}",
    ]
    rows = [
        [name, *(f"{figure(values):.5f}" for figure in (np.mean, np.min, np.max))]
        for name, values in inspection.qualities().items()
    ]
    print_tables([Table("Quality", ["", "mean", "lowest", "highest"], rows)], heading)
    for title, lines in _findings(inspection).items():
        more = (
            [f"  and {len(lines) - _LISTED:,} more; --out and --json name them all"]
            if lines[_LISTED:]
            else []
        )
        print_lines([f"{title}: {len(lines) or 'none'}", *(f"  {line}" for line in lines[:_LISTED]), *more])


def _findings(inspection: Inspection) -> dict[str, list[str]]:
    dataset = inspection.dataset
    names = {capture.path: name for capture, name in zip(dataset.captures, dataset.names(), strict=True)}
    line = partial(_suspect_line, names=names)
    told = {each for swap in inspection.swaps if swap.pairs[1:] for pair in swap.pairs for each in pair}
    suspects = []
    for suspect in inspection.suspects:
        if suspect.capture not in told:  # one line serves two captures of which either may be wrong
            suspects.append(suspect)
            told |= {suspect.instead} if suspect.instead else set()
    return {
        "Left out, as the name or place does not fit the layout": list(map(str, dataset.left_out)),
        "Failed to acquire": [f"{names[failure.path]}: {failure.reason}" for failure in inspection.failures],
        "Duplicates": [
            " = ".join(names[capture.path] for capture in group) for group in inspection.duplicates()
        ],
        "Probably mislabelled": [line(each) for each in suspects if each.resembles],
        "Probably swapped": [_swap_line(swap, names) for swap in inspection.swaps],
        "Probably one finger under two labels": [
            f"{' and '.join(twins.fingers)} score {twins.score:.3f}" for twins in inspection.twins
        ],
        "Unlike their own finger, and any other": [line(each) for each in suspects if not each.resembles],
    }


def _suspect_line(suspect: Suspect, names: Mapping[Path, str]) -> str:
    line = f"{names[suspect.capture.path]} scores {suspect.own_score:.3f} with its own finger"
    if suspect.resembles:
        line += f", but {suspect.score:.3f} with {names[suspect.resembles.path]}"
    return f"{line}; either it or {names[suspect.instead.path]} is wrong" if suspect.instead else line


def _swap_line(swap: Swap, names: Mapping[Path, str]) -> str:
    pairs = [f"{names[one.path]} and {names[other.path]}" for one, other in swap.pairs]
    if len(pairs) == 1:
        return pairs[0]
    fingers = " and ".join(capture.finger for capture in swap.pairs[0])
    return f"the fingers {fingers}; either pair may be the swap: {', or '.join(pairs)}"


def _quality_csv(inspection: Inspection) -> bytes:
    """Prefixed as in exported scores, so that a spreadsheet takes no name for a number or a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["capture", "finger", "width", "height", *Quality._fields])
    for capture, name in zip(inspection.dataset.captures, inspection.dataset.names(), strict=True):
        if picture := inspection.pictures.get(capture):
            ids = text_id("capture", name), text_id("finger", capture.finger)
            writer.writerow([*ids, *picture.size, *(f"{value:.6g}" for value in picture.quality)])
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")
