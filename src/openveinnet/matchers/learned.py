"""What all matchers that run a trained model share."""

import logging
import math
from functools import cache
from typing import ClassVar

import numpy as np

from openveinnet.capture import Crop, Geometry, cropper
from openveinnet.capture.refusals import refusal
from openveinnet.compute.arrays import Bytes, Floats
from openveinnet.matchers.base import Matcher
from openveinnet.matchers.identity import Identity, Scoring
from openveinnet.matchers.model import Model
from openveinnet.matchers.thresholds import DEFAULT_FMR, Thresholds

LEVELS = 127

log = logging.getLogger(__name__)


def quantise(values: Floats) -> Bytes:
    """Values as signed bytes, scaled to fill their range. Scores ignore the scale."""
    peak = np.abs(values).max()
    if not 0 < peak < np.inf:
        raise refusal("no_features")
    levels: Floats = np.rint(values / peak * LEVELS)
    return levels.astype(np.int8).view(np.uint8)


class ModelMatcher(Matcher):
    """A model and a way of scoring. Its templates begin with the quantised embedding."""

    scoring: ClassVar[Scoring]
    """Name and version, as model files and galleries record them."""

    def __init__(self, model: Model, name: str) -> None:
        self.name = name
        self.model = model
        self.trained_on = model.info.trained_on
        self.crop_version = model.info.crop_version

    @property
    def identity(self) -> Identity:
        return Identity(self.model.digest, self.crop_version, *self.scoring)

    def crop(self, image: Floats, geometry: Geometry) -> Crop:
        return cropper(self.crop_version).crop(image, geometry, self.model.info.size)

    def describe(self, crop: Crop, geometry: Geometry) -> tuple[Floats, Floats | None]:
        """The embedding and the map of a crop, unless its quality or the model's judgement refuses it."""
        version = cropper(self.crop_version)
        version.check_quality(crop)
        embedding, features = self.model.run(crop.pixels)
        if np.linalg.norm(embedding) < self.model.info.least_odds * version.doubt(crop, geometry):
            raise refusal("no_finger")
        return embedding, features

    def warm_up(self, pairs: float = math.inf) -> None:
        """Load the scoring's compiled code now, if that pays for this many pairs, so that none waits."""

    def embeddings_in(self, templates: Bytes) -> Bytes:
        return templates[:, : self.model.embedding_size]

    def thresholds(self) -> Thresholds | None:
        """None if the model has not been calibrated for this scoring."""
        (name, version), info = self.scoring, self.model.info
        other_version = name == info.scoring and version != info.scoring_version
        table = info.thresholds.get(f"{name} {version}" if other_version else name)
        return Thresholds(table, info.measured_fmr) if table else None

    def threshold(self, fmr: float | None = None) -> float | None:
        if (thresholds := self.thresholds()) is None:
            return None
        threshold, extrapolated = thresholds.for_pair(DEFAULT_FMR if fmr is None else fmr)
        if extrapolated:
            _warn_once(f"thresholds for an FMR below {thresholds.measured_fmr:g} are extrapolated")
        return threshold


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
