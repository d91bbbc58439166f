"""What an inspection found."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from openveinnet.capture import Geometry
from openveinnet.compute.arrays import Bytes
from openveinnet.datasets import Capture, Dataset
from openveinnet.evaluation.extraction import Failure
from openveinnet.inspection.quality import Quality
from openveinnet.inspection.suspects import Suspect
from openveinnet.inspection.swaps import Swap
from openveinnet.inspection.twins import Twins

INSPECTION_VERSION = 1


@dataclass(frozen=True)
class Picture:
    """A capture that could be read."""

    size: tuple[int, int]
    """Width and height."""
    quality: Quality
    digest: bytes = field(repr=False)
    """Of the pixels, so that it is the same in any lossless format."""
    crop: Bytes | None = field(repr=False)


@dataclass(frozen=True)
class Inspection:
    """`pictures` has an entry for each capture that could be read, even if the matcher refused it."""

    dataset: Dataset
    geometry: Geometry
    matcher: str
    pictures: dict[Capture, Picture] = field(repr=False)
    failures: tuple[Failure, ...]
    suspects: tuple[Suspect, ...]
    swaps: tuple[Swap, ...]
    twins: tuple[Twins, ...]

    def qualities(self) -> dict[str, list[float]]:
        """Each measure's values over the readable captures."""
        rows = [picture.quality for picture in self.pictures.values()]
        return {name: [getattr(row, name) for row in rows] for name in Quality._fields}

    def duplicates(self) -> list[list[Capture]]:
        """Groups of captures with the same pixels."""
        groups: dict[tuple[tuple[int, int], bytes], list[Capture]] = {}
        for capture, picture in self.pictures.items():
            groups.setdefault((picture.size, picture.digest), []).append(capture)
        return [group for group in groups.values() if len(group) > 1]

    def to_dict(self) -> dict[str, Any]:
        """The contents of `inspection.json`."""
        captures = self.dataset.captures
        each = Counter(capture.finger for capture in captures).values()
        sizes = Counter(picture.size for picture in self.pictures.values()).most_common()
        return {
            "version": INSPECTION_VERSION,
            "dataset": self.dataset.name,
            "layout": self.dataset.layout,
            "geometry": self.geometry.to_dict(),
            "matcher": self.matcher,
            "captures": len(captures),
            "fingers": len(each),
            "people": len(self.dataset.people),
            "sessions": len({capture.session for capture in captures} - {None}) or None,
            "captures_per_finger": {"least": min(each), "most": max(each)},
            "sizes": {f"{width}×{height}": count for (width, height), count in sizes},
            "quality": {name: float(np.mean(values)) for name, values in self.qualities().items()},
            "left_out": [str(path) for path in self.dataset.left_out],
            "failed_to_acquire": len(self.failures),
            "failures": [{"path": str(failure.path), "reason": failure.reason} for failure in self.failures],
            "duplicates": [[str(capture.path) for capture in group] for group in self.duplicates()],
            "mislabelled": [_suspect(suspect) for suspect in self.suspects if suspect.resembles],
            "unmatched": [_suspect(suspect) for suspect in self.suspects if not suspect.resembles],
            "swapped": [list(map(_capture, pair)) for swap in self.swaps for pair in swap.pairs],
            "either_swapped": [
                [list(map(_capture, pair)) for pair in swap.pairs] for swap in self.swaps if swap.pairs[1:]
            ],
            "same_finger": [{"fingers": list(twins.fingers), "score": twins.score} for twins in self.twins],
            "images": [
                _capture(capture) | picture.quality._asdict() for capture, picture in self.pictures.items()
            ],
        }


def _capture(capture: Capture) -> dict[str, Any]:
    return {"path": str(capture.path), "finger": capture.finger}


def _suspect(suspect: Suspect) -> dict[str, Any]:
    entry = _capture(suspect.capture) | {"own_score": suspect.own_score}
    if suspect.resembles:
        entry["resembles"] = _capture(suspect.resembles) | {"score": suspect.score}
    if suspect.instead:
        entry["or_instead"] = _capture(suspect.instead)
    return entry
