"""What all matchers that run a trained model share."""

from typing import ClassVar

import numpy as np

from openveinnet.arrays import Bytes, Floats
from openveinnet.capture import Crop, Cropper, Geometry, cropper
from openveinnet.capture.refusals import NO_FINGER
from openveinnet.errors import CaptureRefusedError
from openveinnet.matchers.base import DEFAULT_FMR, Matcher
from openveinnet.matchers.identity import Identity, Scoring
from openveinnet.matchers.model import Model

LEVELS = 127


def quantise(values: Floats) -> Bytes:
    """Values as signed bytes, scaled to fill their range. Scores ignore the scale."""
    peak = np.abs(values).max()
    if not 0 < peak < np.inf:
        raise CaptureRefusedError("the model finds nothing to describe in this capture; take it again")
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

    def finger_cropper(self) -> Cropper:
        return cropper(self.model.info.crop_version)

    def model_identity(self) -> Identity:
        return Identity(self.model.digest, self.model.info.crop_version, *self.scoring)

    def underlying_model(self) -> Model:
        return self.model

    def describe(self, crop: Crop, geometry: Geometry) -> tuple[Floats, Floats | None]:
        """The embedding and the map of a crop, unless its quality or the model's judgement refuses it."""
        self.finger_cropper().check_quality(crop)
        embedding, features = self.model.run(crop.pixels)
        doubt = self.finger_cropper().frame_doubt if geometry.kind == "frame" else 1
        if np.linalg.norm(embedding) < self.model.info.least_odds * doubt:
            raise CaptureRefusedError(NO_FINGER)
        return embedding, features

    def embeddings_in(self, templates: Bytes) -> Bytes:
        return templates[:, : self.model.embedding_size]

    def threshold(self, fmr: float | None = None) -> float | None:
        return self.model.threshold(self.scoring[0], DEFAULT_FMR if fmr is None else fmr)
