"""What all matchers that run a trained model share."""

from typing import ClassVar

import numpy as np

from openveinnet.arrays import Bytes, Floats
from openveinnet.capture import Crop, Geometry, check_quality
from openveinnet.capture.quality import NO_FINGER
from openveinnet.errors import CaptureRefusedError
from openveinnet.matchers.base import DEFAULT_FMR, Matcher
from openveinnet.matchers.model import Model

LEVELS = 127

_FRAME_DOUBT = 20  # an outline that misses the finger crops the housing, which is alike in every capture


def quantise(values: Floats) -> Bytes:
    """Values as signed bytes, scaled to fill their range. Scores ignore the scale."""
    peak = np.abs(values).max()
    if not 0 < peak < np.inf:
        raise CaptureRefusedError("the model finds nothing to describe in this capture; take it again")
    levels: Floats = np.rint(values / peak * LEVELS)
    return levels.astype(np.int8).view(np.uint8)


class ModelMatcher(Matcher):
    """A model and a way of scoring. Its templates begin with the quantised embedding."""

    scoring: ClassVar[tuple[str, int]]
    """Name and version, as model files and galleries record them."""

    def __init__(self, model: Model, name: str) -> None:
        self.name = name
        self.model = model
        self.trained_on = model.info.trained_on

    def describe(self, crop: Crop, geometry: Geometry) -> tuple[Floats, Floats | None]:
        """The embedding and the map of a crop, unless its quality or the model's judgement refuses it."""
        check_quality(crop)
        embedding, features = self.model.run(crop.pixels)
        doubt = _FRAME_DOUBT if geometry.kind == "frame" else 1
        if np.linalg.norm(embedding) < self.model.info.least_odds * doubt:
            raise CaptureRefusedError(NO_FINGER)
        return embedding, features

    def embeddings(self, templates: Bytes) -> Bytes:
        """The embeddings of stacked templates, as `cosines` takes them."""
        return templates[:, : self.model.embedding_size]

    def threshold(self, fmr: float | None = None) -> float | None:
        return self.model.threshold(self.scoring[0], DEFAULT_FMR if fmr is None else fmr)
