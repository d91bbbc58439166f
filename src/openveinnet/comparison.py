"""Decide whether two captures show the same finger."""

import logging
import os
from dataclasses import dataclass

from openveinnet.capture import ImageSource, Kind, Pose, read_capture
from openveinnet.matchers import Matcher, load_matcher
from openveinnet.support.errors import CaptureRefusedError, InputError

_UNLIKE_SHAPES = 1.3  # ready-made crops of one sensor vary a little

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """A score, higher for more alike, and the decision. Without a threshold there is no decision."""

    match: bool | None
    score: float
    threshold: float | None
    qualities: tuple[float | None, ...] = ()
    """Of the probe and the reference: higher is less likely to cause an error. None if it cannot be told."""

    def __bool__(self) -> bool:
        """True for a match only, so that `if compare(a, b):` cannot open a door by mistake."""
        return self.match is True

    def __str__(self) -> str:
        if self.match is None:
            return f"score {self.score:.4f} (no decision: this matcher has no threshold)"
        decision = "match" if self.match else "no match"
        return f"{decision}: score {self.score:.4f}, threshold {self.threshold:.4f}"


def compare(
    probe: ImageSource,
    reference: ImageSource,
    matcher: Matcher | str | os.PathLike[str] = "default",
    *,
    fmr: float | None = None,
    kind: Kind | None = None,
    pose: Pose | None = None,
) -> Comparison:
    """Compare two captures of one sensor, each a path, a file's bytes or an array. Their order is free.

    `fmr` picks the threshold; `kind` and `pose` override the detected geometry. For many calls, load the
    matcher once with `load_matcher`. Raises `InputError` and `CaptureRefusedError`.
    """
    images = read_capture(probe), read_capture(reference)
    if not isinstance(matcher, Matcher):
        matcher = load_matcher(os.fspath(matcher))
    threshold = matcher.threshold(fmr)
    if threshold is None and fmr is not None:
        raise InputError(f"{matcher.name} has no threshold, so an FMR (--fmr) would change nothing")
    narrow, wide = sorted(image.shape[1] / image.shape[0] for image in images)
    if wide > _UNLIKE_SHAPES * narrow:
        log.warning("the captures differ in shape; both must be from one sensor, cut and turned the same way")
    geometry = matcher.detect_geometry(images, kind=kind, pose=pose)
    templates = []
    for role, source, image in zip(("probe", "reference"), (probe, reference), images, strict=True):
        try:
            templates.append(matcher.extract(image, geometry)[None])
        except CaptureRefusedError as error:
            name = source if isinstance(source, str | os.PathLike) else f"the {role}"
            raise error.naming(name) from error
    score = float(matcher.compare(*templates)[0, 0])
    qualities = tuple(matcher.capture_quality(template[0]) for template in templates)
    return Comparison(None if threshold is None else score >= threshold, score, threshold, qualities)
